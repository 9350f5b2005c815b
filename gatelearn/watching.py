"""Looking on while models work: progress, a waveform, or a check against the golden model."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Watch:
    progress: Callable[[int], object] = lambda done: None
    waveform: Path | None = None
    check: bool = False
    # Closes the simulation that writes the waveform, when the block ends.
    closing: ExitStack = field(default_factory=ExitStack)


_current: ContextVar[Watch] = ContextVar("watch")
_UNWATCHED = Watch()


def current() -> Watch:
    return _current.get(_UNWATCHED)


@contextmanager
def watch(
    *,
    progress: Callable[[int], object] = lambda done: None,
    waveform: str | os.PathLike[str] | None = None,
    check: bool = False,
) -> Iterator[None]:
    """Within the block, every model does these as it learns or recognises.

    progress: is called with the number of lessons or vectors just done.
    waveform: a VCD file for the simulation to write.
    check: raise `Mismatch` unless the golden model gives the same answers and learnt state.
    """
    watching = Watch(progress, None if waveform is None else Path(waveform), check)
    with watching.closing:
        watching.closing.callback(_current.reset, _current.set(watching))
        yield
