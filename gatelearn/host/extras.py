"""Packages that only some commands need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional package, so that its absence names the remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {error.name}; in gatelearn's folder, run: pip install '.[{extra}]'"
        ) from error
