"""Estimates of an array's size, and the shapes worth estimating."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from ..config import Area
from ..lib.memory import LUT_RAM_DEPTH, SPRAM_BITS, SPRAM_DEPTH, SPRAMS, ram_area, total_area
from ..lib.pipeline import ceil_div
from ..protocol import WORD_BITS
from .datapath import result_cycle
from .distance import FEW_BITS
from .geometry import MAX_QUERIES, Geometry

# LUTs on iCE40 and on ECP5 for each thing that `_counts` counts, fitted to packed netlists.
LUTS = {
    "control": (1135, 650),
    "index bit": (48, 22),
    "record bit": (8.1, 8),
    "stored bit": (1.4, 0.77),
    "query bit": (1, 0),
    "waiting bit": (2, 0.6),
    "judged bit": (6.2, 4.7),
    "turn bit": (3, 2),
    "summed bit": (3.7, 2.1),
    "compared bit": (9, 3),
    "squared bit": (1.4, 1.1),
    "root bit": (4.3, 2.7),
    "delay": (4, 0),
}
MAX_SHAPE_ROWS = 64
# A wider row is cheaper, but spans so many RAM blocks that it may not route.
MAX_SHAPE_BITS = 224
# An iCE40's block writes single bits only in its widest mode.
MASKED_DEPTH = 256


def estimate(geometry: Geometry, places: int) -> Area:
    family, rows, queries = geometry.family, geometry.rows, geometry.queries
    counts = _counts(geometry, places).items()
    logic = Area(round(sum(LUTS[name][family != "ice40"] * count for name, count in counts)), 0)
    if family != "ice40" and places > 1:
        logic = total_area(logic, ram_area(family, queries * geometry.match.size, places))

    width, depth = geometry.beat_bits - geometry.spram_bits, geometry.beats * geometry.slots
    sprams = ceil_div(geometry.spram_bits, SPRAM_BITS)
    prototypes = ram_area(family, width, depth)._replace(sprams=sprams)
    turns = geometry.turns
    records = ram_area(family, geometry.record.size, turns * geometry.slots, turns * LUT_RAM_DEPTH)
    memories = [prototypes] * rows + [records] * (rows // turns) + [_buffers(geometry)] * queries
    return total_area(logic, *memories)


def _counts(geometry: Geometry, places: int) -> dict[str, float]:
    rows, queries, bits, norm = geometry.rows, geometry.queries, geometry.bits, geometry.norm
    meters, distance_bits = rows * queries, geometry.distance_bits
    judges = rows // geometry.turns
    lanes = meters * geometry.lanes
    stages = ceil_div(distance_bits, geometry.beats) * (norm == "l2")
    waiting = places if geometry.family == "ice40" else 1
    return {
        "control": 1,
        "index bit": geometry.index_bits,
        "record bit": judges * geometry.record.size,
        "stored bit": rows * geometry.beat_bits,
        "query bit": meters * geometry.beat_bits,
        "waiting bit": waiting * queries * geometry.match.size,
        "judged bit": judges * queries * (distance_bits + geometry.category_bits),
        "turn bit": (rows - judges) * queries * distance_bits,
        "summed bit": lanes * (bits + (1.5 if bits > FEW_BITS else 1)) * (norm != "lsup"),
        "compared bit": lanes * bits * (norm in ("lsup", "both")),
        "squared bit": lanes * bits**2 * (norm == "l2"),
        "root bit": meters * stages * distance_bits,
        "delay": ceil_div(result_cycle(geometry), geometry.beats),
    }


def _buffers(geometry: Geometry) -> Area:
    """One query's copy of them. Lanes that are written apart cannot share a write enable."""
    family, bits, depth = geometry.family, geometry.stored_bits, geometry.buffers * geometry.beats
    together = 1 if geometry.rewrites else min(geometry.granule, geometry.lanes)
    parts, width = ceil_div(geometry.lanes, together), together * bits
    if family == "ice40" and depth > MASKED_DEPTH:
        return total_area(*[ram_area(family, width, depth)] * parts)
    grain = 1 if family == "ice40" else 4 if depth <= LUT_RAM_DEPTH else 9
    grains = min(parts * ceil_div(width, grain), geometry.lanes * ceil_div(bits, grain))
    return ram_area(family, grain * grains, depth)


def shapes(geometry: Geometry) -> Iterator[dict[str, Any]]:
    """The fewest rows for each number of slots, by the fewest lanes for each number of beats."""
    length, neurons = geometry.length, geometry.neurons
    all_rows = {ceil_div(neurons, ceil_div(neurons, r)) for r in range(1, MAX_SHAPE_ROWS + 1)}
    most, word = MAX_SHAPE_BITS // geometry.stored_bits, WORD_BITS // geometry.bits
    all_lanes = {ceil_div(length, ceil_div(length, n)) for n in range(1, most + 1)}
    # Lanes for whole words load a word a clock.
    all_lanes |= {lanes + -lanes % word for lanes in all_lanes if lanes + word <= length}
    grid = list(product(sorted(all_rows), sorted(each for each in all_lanes if each <= most)))
    # Sharing a read among many queries pays only if it is wide, and not where the input is slower.
    # Lessons gain nothing from it, so the rows must stay well ahead.
    many = range(3, 1 + min(MAX_QUERIES, word))
    for choices in [(1,)] if geometry.tapped else [(1, 2), many]:
        for rows, lanes in grid:
            depth = ceil_div(neurons, rows) * ceil_div(length, lanes)
            may_use_spram = geometry.family == "ice40" and depth <= SPRAM_DEPTH and rows <= SPRAMS
            for queries, spram in product(choices, (False, True)[: 1 + may_use_spram]):
                wide = lanes >= min(word, length) and depth > (queries - 1) * geometry.vector_words
                if queries <= 2 or (wide and rows > 1.5 * queries):
                    yield {"rows": rows, "lanes": lanes, "queries": queries, "spram": spram}
