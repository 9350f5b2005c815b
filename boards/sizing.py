"""What fits a board, and in which shape, from estimates alone."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from gatelearn.hdl.config import Area, CoreConfig
from gatelearn.hdl.lib.memory import total_area
from gatelearn.hdl.lib.pipeline import ceil_div
from gatelearn.hdl.serial import wire

from .catalog import Board

Config = TypeVar("Config", bound=CoreConfig)

SHAPE = ("rows", "lanes")
RESOURCES = ("LUTs", "RAM blocks", "SPRAMs", "DSP blocks")
# A shape this close to the fastest is as good, since a smaller one clocks better.
NEAR = 1.05
# Quicker lessons are worth this much more area.
SPARE = 1.1
# Shapes come smallest first, and the rest add speed but next to no room.
SMALL_SHAPES = 64
# The store is slow logic, so it is counted against the part's size and not against its budget.
STORE_LUTS = 450
# In a part that is fuller than this, the placer may search for ever.
CROWDED = 0.92


class TooLarge(ValueError):
    """No shape of a core fits the board."""


@lru_cache(maxsize=2**15)  # boards of one family ask about the same shapes
def area(config: CoreConfig) -> Area:
    """The core with the serial link, the reset and the LEDs."""
    core, buffer = config.area(), wire.buffer_bytes(config)
    if config.family != "ecp5":
        link = Area(710, ceil_div(buffer, 512))
    elif buffer > wire.LUT_BYTES:
        link = Area(700, ceil_div(buffer, 2048))
    else:
        link = Area(700 + buffer * 5 // 4, 0)
    return total_area(core, link)


def whole_area(board: Board, config: CoreConfig) -> Area:
    """All that a bitstream holds: that, and the store."""
    return total_area(area(config), Area(STORE_LUTS * board.flash, 0))


def fitting(
    board: Board,
    config: Config,
    fixed: Mapping[str, Any] = {},
    *,
    luts: int | None = None,
    baked: bool = False,
) -> dict[Config, Area]:
    """The shapes of `config` that fit `board`, with its `fixed` fields kept. There is always one.

    They take at most `luts` LUTs: by default the board's budget, or all if the shape is fixed.
    If others fit, they leave out cores that crowd the part.
    """
    room = _room(board, fixed, luts, baked)
    areas = {shape: area(shape) for shape in _shapes(board, config, fixed)}
    fit = {shape: needed for shape, needed in areas.items() if _excess(needed, room) <= 1}
    if not fit:
        check_fits(board, min(areas.values(), key=lambda needed: _excess(needed, room)), room)
    most = CROWDED * board.device.size.luts - STORE_LUTS * board.flash
    roomy = {shape: needed for shape, needed in fit.items() if needed.luts <= most}
    return roomy or fit


def fastest(
    board: Board,
    config: Config,
    fixed: Mapping[str, Any] = {},
    *,
    luts: int | None = None,
    baked: bool = False,
) -> Config:
    """Of the `fitting` shapes, that which answers soonest."""
    areas = fitting(board, config, fixed, luts=luts, baked=baked)
    cycles = {shape: shape.cycles_per_match for shape in areas}
    enough = NEAR * min(cycles.values())
    near = [shape for shape in areas if cycles[shape] <= enough]
    least = min(areas[shape].luts for shape in near)
    small = [shape for shape in near if areas[shape].luts <= SPARE * least]
    enough = NEAR * min(shape.cycles_per_learn for shape in small)
    quick = [shape for shape in small if shape.cycles_per_learn <= enough]
    return min(quick, key=lambda shape: (areas[shape].luts, areas[shape].sprams))


def capacity(
    board: Board,
    sized: Callable[[int], CoreConfig],
    most: int,
    fixed: Mapping[str, Any] = {},
    *,
    luts: int | None = None,
    baked: bool = False,
) -> int:
    """A size up to `most` at which `fastest` accepts `sized(size)`, and near the largest; or 0."""
    room = _room(board, fixed, luts, baked)

    def too_large(size: int) -> bool:
        try:
            shapes = _shapes(board, sized(size), fixed, SMALL_SHAPES)
            return all(_excess(area(shape), room) > 1 for shape in shapes)
        except ValueError:  # past a limit of the core's own
            return True

    return bisect_left(range(1, most + 1), True, key=too_large)


def check_fits(board: Board, needed: Area, room: Area | None = None) -> None:
    room = room or board.device.size
    short = [each for each in zip(RESOURCES, needed, room, strict=True) if each[1] > each[2]]
    if short:
        names, needs, rooms = zip(*short, strict=True)
        wants, has = (_listed(zip(side, names, strict=True)) for side in (needs, rooms))
        raise TooLarge(f"the core needs about {wants}, and {board.name} has room for {has}")


def shape_of(config: CoreConfig) -> str:
    """Rows x lanes x queries."""
    return " x ".join(str(getattr(config, name, 1)) for name in (*SHAPE, "queries"))


def vectors_of(config: CoreConfig) -> str:
    plain = "bytes" if config.bits == 8 else f"components of {config.bits} bits"
    made = "scaled" if config.diagonal else "projected"
    return f"{config.length:,} {plain}" + f", {made} from {config.inputs:,} inputs" * bool(
        config.inputs
    )


def title(config: CoreConfig) -> str:
    size = f"{getattr(config, config.unit):,} {config.unit} by {vectors_of(config)}"
    return f"{config.model} of {size}, in {shape_of(config)} (rows x lanes x queries)"


def describe(size: Area) -> str:
    """LUTs and RAM blocks always, and the rest if there are any."""
    return _listed(
        [each for at, each in enumerate(zip(size, RESOURCES, strict=True)) if each[0] or at < 2]
    )


def _listed(amounts: Iterable[tuple[int, str]]) -> str:
    *first, last = (f"{count:,} {name.removesuffix('s' * (count == 1))}" for count, name in amounts)
    return f"{', '.join(first)} and {last}" if first else last


def _room(board: Board, fixed: Mapping[str, Any], luts: int | None, baked: bool) -> Area:
    size = board.device.size
    if luts is None:
        luts = size.luts if set(SHAPE) <= set(fixed) else board.device.lut_budget
    # Only a record in the flash can fill an SPRAM.
    sprams = 0 if baked and not board.flash else size.sprams
    return Area(min(luts, size.luts - STORE_LUTS * board.flash), size.ram_blocks, sprams, size.dsps)


def _shapes(
    board: Board, config: Config, fixed: Mapping[str, Any], limit: int | None = None
) -> Iterator[Config]:
    config = replace(config, **{**fixed, "family": board.device.family})
    yield config
    yield from _other_shapes(config, tuple(fixed.items()), limit)


@lru_cache(maxsize=128)
def _other_shapes(config: Any, fixed: Iterable[tuple[str, Any]], limit: int | None) -> list[Any]:
    shapes = []
    for shape in islice(config.shapes(), limit):
        with suppress(ValueError):  # not every shape goes with what is fixed
            changes = {name: value for name, value in fixed if getattr(shape, name) != value}
            shapes.append(replace(shape, **changes) if changes else shape)
    return shapes


def _excess(needed: Area, room: Area) -> float:
    """The worst ratio of what is needed to what there is."""
    return max(need / max(have, 1e-3) for need, have in zip(needed, room, strict=True))
