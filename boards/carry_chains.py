"""Leaves the ends of ECP5 carry chains open where nothing depends on them.

nextpnr spends two LUTs on each end that is connected, and Yosys connects them all.
"""

from .netlist import Cell, Netlist, ends_of_nets

CONSTANTS, OPEN = ("0", "1"), "x"


def open_ends(top: Netlist) -> None:
    count = ends_of_nets(top)
    for cell in top["cells"].values():
        if cell["type"] == "CCU2C":
            pins = cell["connections"]
            if count[pins["COUT"][0]] == 1:
                pins["COUT"] = [OPEN]
            fixed = all(pins[pin][0] in CONSTANTS for pin in ("CIN", "C0", "D0"))
            if fixed and count[pins["S0"][0]] == 1:
                _start_afresh(cell)


def _start_afresh(cell: Cell) -> None:
    """Have the first half make its carry from A and B alone, as nextpnr's own first cells do."""
    pins, parameters = cell["connections"], cell["parameters"]
    carry, c, d = (int(pins[pin][0]) for pin in ("CIN", "C0", "D0"))
    table = int(parameters["INIT0"], 2)
    passes = table >> 4 * c + 8 * d
    makes = table if parameters["INJECT1_0"] == "NO" else 0
    carries = makes | passes if carry else makes & ~passes
    parameters |= {"INIT0": f"{carries % 16:016b}", "INJECT1_0": "NO"}
    pins |= {"C0": ["1"], "D0": ["1"], "CIN": [OPEN]}
