"""The `gatelearn` program: it gathers the commands, and turns a mistake into one line."""

import atexit
import gc
import pkgutil
import sys
import warnings
from importlib import import_module

import typer

from . import commands

app = typer.Typer(
    help="FPGA classifiers that learn on the chip. Start with: gatelearn demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))


def main() -> None:
    # Searching the imported libraries for garbage would be a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"gatelearn: warning: {message}\n"
    try:
        app()
    except OSError as error:
        named = error.filename and error.strerror
        sys.exit(f"gatelearn: {f'{error.filename}: {error.strerror}' if named else error}")
    except (ValueError, RuntimeError, ImportError) as error:
        sys.exit(f"gatelearn: {' '.join(str(error).splitlines())}")
