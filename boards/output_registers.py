"""Moves the flip-flops behind each ECP5 block RAM into the RAM, which Yosys cannot do.

A read takes 5.8 ns to leave a block, and 1 ns to leave the block's own output register.
"""

from .netlist import Cell, Netlist, ends_of_nets

PLAIN_FLIP_FLOP = {"CLKMUX": "CLK", "CEMUX": "1", "LSRMUX": "LSR", "REGSET": "RESET"}
PLAIN_RAM = {"REGMODE_A": "NOREG", "REGMODE_B": "NOREG"}
WIDEST = 36


def absorb(top: Netlist) -> None:
    """A block takes all its registers, or none."""
    cells: dict[str, Cell] = top["cells"]
    count = ends_of_nets(top)
    flip_flop_on = {
        cell["connections"]["DI"][0]: name
        for name, cell in cells.items()
        if cell["type"] == "TRELLIS_FF" and _has(cell, PLAIN_FLIP_FLOP)
    }

    for ram in [cell for cell in cells.values() if cell["type"] == "DP16KD"]:
        pins = ram["connections"]
        used = {
            pin: net for pin in pins if pin.startswith("DO") for net in pins[pin] if count[net] > 1
        }
        if _has(ram, PLAIN_RAM) and all(
            count[net] == 2 and net in flip_flop_on and _in_step(cells[flip_flop_on[net]], ram, pin)
            for pin, net in used.items()
        ):
            for pin, net in used.items():
                pins[pin] = cells.pop(flip_flop_on[net])["connections"]["Q"]
            pins["OCEA"] = pins["OCEB"] = ["1"]
            ram["parameters"] |= {"REGMODE_A": "OUTREG", "REGMODE_B": "OUTREG"}


def _has(cell: Cell, settings: dict[str, str]) -> bool:
    # Yosys pads a word that looks like a number with a space.
    return all(cell["parameters"][name].strip() == value for name, value in settings.items())


def _in_step(flip_flop: Cell, ram: Cell, pin: str) -> bool:
    """Whether it shares a clock with the port that reads on `pin`, and neither is ever reset.

    The other port does not matter, and in a single-port RAM it has no clock at all.
    """
    # At its widest, port B reads through the pins of both.
    port = "B" if int(ram["parameters"]["DATA_WIDTH_B"], 2) == WIDEST else pin.removeprefix("DO")[0]
    pins = flip_flop["connections"] | ram["connections"]
    same_clock = pins["CLK"] == pins[f"CLK{port}"] and _has(ram, {f"CLK{port}MUX": f"CLK{port}"})
    return same_clock and pins["LSR"] == pins[f"RST{port}"] == ["0"]
