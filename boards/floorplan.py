"""Pins the RAM blocks of a large ECP5 array in a grid, which the rest of the placement follows.

Left alone, the placer makes each row a blob, and every query must cross from blob to blob. Here a
row is a narrow column, with its lanes in order and its judge at the end, so the queries take short
steps side by side.
"""

import re
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .catalog import Die
from .netlist import Cell

LUTS = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
IN_A_ROW = re.compile(r"datapath\.(row|judge)\d+\.")
RAM = re.compile(r"datapath\.(?P<owner>vectors|row|judge)(?P<row>\d*)\..*\.(?P<block>\d+)$")
# Of the die's height.
JUDGES = 1 / 4
# Rows that fill less of the part than this have room enough wherever they lie.
LEAST_SHARE = 1 / 4
# A row of fewer blocks, with its records, is mostly judge, and routes badly as a column.
LEAST_BLOCKS = 5


def pin_rams(cells: dict[str, Cell], die: Die, luts: int) -> bool:
    """Of a part with so many `luts`. Returns whether there was an array that needed it."""
    sizes = {name: LUTS.get(cell["type"], 0) for name, cell in cells.items()}
    in_rows = sum(size for name, size in sizes.items() if IN_A_ROW.search(name))
    ideal = _ideal_places([name for name, cell in cells.items() if cell["type"] == "DP16KD"])
    blocks = sum(".row0." in name or ".judge0." in name for name in ideal)
    if in_rows < LEAST_SHARE * luts or blocks < LEAST_BLOCKS:
        return False
    # The rest of the logic has its share of the width, before the first row.
    places = np.array(list(ideal.values()))
    places[:, 0] = 1 - (1 - places[:, 0]) * in_rows / sum(sizes.values())
    grid = product(die.columns, range(4), die.lines)
    sites = {f"X{x + 2 * n}/Y{y}/EBR{n}": (x + 2 * n, y) for x, n, y in grid}
    strain = cdist(places * (die.width, die.height), list(sites.values()), "sqeuclidean")
    for name, site in zip(ideal, linear_sum_assignment(strain)[1], strict=True):
        cells[name]["attributes"]["BEL"] = list(sites)[site]
    return True


def _ideal_places(rams: list[str]) -> dict[str, tuple[float, float]]:
    """As shares of the rows' width and height. Yosys numbers a memory's blocks from its bit 0."""
    blocks = {name: found for name in rams if (found := RAM.search(name))}
    rows = 1 + max((int(found["row"] or 0) for found in blocks.values()), default=0)
    in_order = sorted(blocks.values(), key=lambda found: int(found["block"]))
    counts = {found["owner"]: 1 + int(found["block"]) for found in in_order}

    def place(found: re.Match[str]) -> tuple[float, float]:
        across = (int(found["block"]) + 0.5) / counts[found["owner"]]
        height = 1 - JUDGES / 2 if found["owner"] == "judge" else (1 - JUDGES) * across
        return (int(found["row"] or -1) + 0.5) / rows, height

    return {name: place(found) for name, found in blocks.items()}
