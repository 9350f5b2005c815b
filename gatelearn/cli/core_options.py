"""The options of every command that makes a core."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from gatelearn.cores import Wanted

SIZES = ("neurons", "length", "classes", "rows", "lanes")


@dataclass(frozen=True, kw_only=True)
class CoreOptions:
    model: Annotated[str | None, Option(help="zisc (the default), ecf, lvq, darn or ntuple.")] = (
        None
    )
    source: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="A saved model, which the core wakes up knowing."),
    ] = None
    neurons: Annotated[int | None, Option(help="Room for this many. [default: up to 1024]")] = None
    length: Annotated[int | None, Option(help="Bytes in a vector, 1 to 256. [default: 26]")] = None
    classes: Annotated[int | None, Option(help="Room for this many, in darn and ntuple.")] = None
    rows: Annotated[int | None, Option(help="Neurons, or classes, that work at once.")] = None
    lanes: Annotated[int | None, Option(help="Bytes, or cells, that a row reads a clock.")] = None
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter of the model or core; repeatable."),
    ] = None

    def given(self) -> dict[str, Any]:
        sizes = {name: getattr(self, name) for name in SIZES}
        return parse(self.settings) | {name: n for name, n in sizes.items() if n is not None}

    def wanted(self) -> "Wanted":
        from gatelearn.cores import Wanted

        return Wanted(self.model, self.source, self.given())


def parse(settings: list[str] | None) -> dict[str, Any]:
    parsed = {}
    for setting in settings or ():
        name, _, value = setting.partition("=")
        try:
            parsed[name] = json.loads(value)
        except ValueError:
            parsed[name] = value
    return parsed


def with_core_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread the command's keyword-only parameter `core: CoreOptions` into one option a field."""

    @wraps(command)
    def spread(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in fields(CoreOptions)}
        command(**arguments, core=CoreOptions(**given))

    parameters = list(inspect.signature(command).parameters.values())
    at = [parameter.name for parameter in parameters].index("core")
    parameters[at : at + 1] = inspect.signature(CoreOptions).parameters.values()
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
