"""A module of Yosys's JSON, as the steps between synthesis and placement see it."""

from collections import Counter
from typing import Any

Cell = dict[str, Any]
Netlist = dict[str, Any]


def ends_of_nets(top: Netlist) -> Counter[int | str]:
    """A net with one end is unused, and one with two has a single reader."""
    ends = [port["bits"] for port in top["ports"].values()]
    ends += [nets for cell in top["cells"].values() for nets in cell["connections"].values()]
    return Counter(net for nets in ends for net in nets)
