"""Estimates of a weightless core's size."""

from collections.abc import Iterable

from ..config import Area
from ..memory import ram_area
from ..pipeline import ceil_div
from .config import WeightlessConfig
from .parts import LUT_RAM_DEPTH

# LUTs for each of the things that `_counts` counts, fitted to builds and rounded up.
LUTS = {
    "ice40": {
        "core": 900,
        "bit": 1,
        "comparator": 30,
        "counter": 8,
        "entry": 3,
        "answer": 4,
        "cell": 20,
        "word": 3,
        "class": 10,
    },
    "ecp5": {
        "core": 900,
        "bit": 1,
        "comparator": 14,
        "counter": 5,
        "entry": 2,
        "answer": 3,
        "cell": 10,
        "word": 2,
        "class": 10,
    },
}


def estimate(config: WeightlessConfig, span: int = 0) -> Area:
    """`span` is the counters in a word of the later layers, if there are any."""
    cost = LUTS["ice40" if config.family == "ice40" else "ecp5"]
    logic = sum(cost[name] * count for name, count in _counts(config, span).items())
    parts = [Area(round(logic), 0), *_memories(config, span)]
    return Area(*map(sum, zip(*parts, strict=True)))


def _counts(config: WeightlessConfig, span: int) -> dict[str, int]:
    later_cells = config.rows * len(config.layers[1:])
    # On iCE40 a register takes a logic cell even if it needs no LUT.
    code = (
        config.vector_words * config.phases * config.comparators if config.family == "ice40" else 0
    )
    return {
        "core": 1,
        "bit": config.beats * config.lanes * config.cell_inputs + code,
        "comparator": config.comparators if config.encoding == "thermometer" else 0,
        "counter": config.lanes * config.counter_row.size,
        "entry": config.entry_bits,
        "answer": config.answer.size,
        "cell": later_cells * (config.cell_inputs + config.counter_bits),
        "word": later_cells * span * config.counter_bits,
        "class": config.classes + config.owed_window.size * config.counter_bits // 4,
    }


def _memories(config: WeightlessConfig, span: int) -> Iterable[Area]:
    def area(width: int, depth: int) -> Area:
        return ram_area(config.family, width, depth, LUT_RAM_DEPTH)

    first, *later = config.layer_windows
    yield from [area(config.counter_row.size, first.size)] * config.lanes
    if config.encoding == "thermometer":
        yield area(8 * config.comparators, config.vector_words * config.phases)
    for window in later:
        depth = window.size // span
        # A counter is written alone, so it shares no write enable with the next.
        grain = 1 if config.family == "ice40" else 4 if depth <= LUT_RAM_DEPTH else 9
        width = span * grain * ceil_div(config.counter_bits, grain)
        yield from [area(width, depth)] * config.rows
