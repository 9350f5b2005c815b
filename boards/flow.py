"""From a top to a bitstream that meets timing: which seeds to try, and which clock to set."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from amaranth import Elaboratable

from gatelearn.hdl.config import Area, check_range
from gatelearn.hdl.lib.dial import FASTEST, SLOWEST

from .catalog import Board
from .design import LOGS, Design, Missed, Placement
from .pll import Pll
from .routing import Stalled
from .timing import Timing, default_clock_mhz

# By default the placer cares too much for the length of wires, and too little for the slowest.
FOR_SPEED = ("--placer-heap-timingweight", "30", "--placer-heap-critexp", "3")
MAX_CLOCKS = 6
# Of a clock that was asked for. An iCE40's moves more from one seed to the next.
NEAR_MISS = {"ice40": 0.9, "ecp5": 0.95}
# The seeds that are tried after a near miss, or a placement that is of no use.
TRIES = 3
# What a chosen clock keeps in hand: for jitter, and for a new placement that may come out worse.
SAME_PLACEMENT, NEW_PLACEMENT = 0.99, 0.97


class Options(TypedDict, total=False):
    clock_mhz: float | None
    seed: int
    seeds: int
    placer: str | None
    say: Callable[[str], None]


@dataclass(frozen=True)
class Build:
    """A bitstream in the cache, with its netlist and the tools' logs beside it."""

    bitstream: Path
    clock_mhz: float
    timing: Timing
    area: Area
    seed: int
    ports: Mapping[str, str]  # the package's pin for each port

    @property
    def folder(self) -> Path:
        return self.bitstream.parent

    @property
    def fmax_mhz(self) -> float:
        return self.timing.fmax_mhz

    @property
    def logs(self) -> list[Path]:
        return [self.folder / name for name in LOGS.values()]


def close_timing(
    board: Board,
    top_at: Callable[[Pll], Elaboratable],
    *,
    adjustable: bool,
    clock_mhz: float | None = None,
    seed: int = 1,
    seeds: int = 1,
    placer: str | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Build:
    """The best of `seeds` placements, at no more than `clock_mhz`.

    All that an `adjustable` top knows of its clock is in dials, so it is given the clock that its
    placement reached. Any other is elaborated and placed again if it misses its clock.
    """
    check_range("seed", seed, 0, 10**9)
    check_range("seeds", seeds, 1, 100)
    aim = default_clock_mhz(board.device) if clock_mhz is None else clock_mhz
    free = adjustable and clock_mhz is None
    with tempfile.TemporaryDirectory(prefix="gatelearn-") as scratch:
        for _ in range(MAX_CLOCKS):
            pll = board.pll(aim)
            design = Design(board, top_at(pll), pll, adjustable, Path(scratch))
            near = NEAR_MISS[board.device.family] * pll.mhz
            wanted = (0.0, 0.0) if free else (near, pll.mhz)
            best = _best(design, range(seed, seed + max(seeds, TRIES)), seeds, wanted, placer, say)
            reached = best.timing.fmax_mhz
            if free or reached < pll.mhz:
                chosen = board.pll(min(SAME_PLACEMENT * reached, FASTEST * pll.mhz))
            else:
                chosen = pll
            if chosen == pll or (adjustable and chosen.mhz >= SLOWEST * pll.mhz):
                bitstream = design.finish(best, chosen)
                return Build(bitstream, chosen.mhz, best.timing, best.area, best.seed, design.ports)
            aim = NEW_PLACEMENT * reached
            say(f"starting again for {board.pll(aim).mhz:.5g} MHz")
    raise RuntimeError(f"no placement met timing; see {best.folder}, and try a smaller core")


def _best(
    design: Design,
    seeds: Sequence[int],
    least: int,
    wanted: tuple[float, float],
    placer: str | None,
    say: Callable[[str], None],
) -> Placement:
    """Of `least` seeds, and of more while the best clock is a near miss: within `wanted`."""
    placed: list[Placement] = []
    chosen = ["--placer", placer] if placer else []
    weights: Sequence[str] = FOR_SPEED
    for tried, seed in enumerate(seeds, 1):
        say(f"placing and routing with seed {seed}")
        try:
            placed.append(placement := design.place(seed, [*chosen, *weights], say))
        except (Stalled, Missed) as error:
            say(failure := str(error))
            if isinstance(error, Stalled):
                weights = ()  # shorter wires leave more routes free
            continue
        say(f"that reached {placement.timing.fmax_mhz:.5g} MHz, by {placement.timing.timed_by}")
        near, enough = wanted
        if tried >= least and not near <= max(each.timing.fmax_mhz for each in placed) < enough:
            break
    if not placed:
        raise RuntimeError(f"no placement was of use: {failure}; try a smaller core, with --luts")
    return max(placed, key=lambda each: each.timing.fmax_mhz)
