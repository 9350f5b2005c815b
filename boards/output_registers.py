"""Moves the flip-flops behind each ECP5 block RAM into the RAM, which Yosys cannot do.

A read takes 5.8 ns to leave a block, and 1 ns to leave its own output register.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

Cell = dict[str, Any]
Net = int | str  # a number, or a constant such as "0"

PLAIN_FLIP_FLOP = {"CLKMUX": "CLK", "CEMUX": "1", "LSRMUX": "LSR", "REGSET": "RESET"}
PLAIN_RAM = {"CLKAMUX": "CLKA", "CLKBMUX": "CLKB", "REGMODE_A": "NOREG", "REGMODE_B": "NOREG"}


def absorb(netlist: Path) -> int:
    """Rewrite module `top` of a Yosys JSON file. Returns how many blocks took their registers."""
    design = json.loads(netlist.read_bytes())
    top = design["modules"]["top"]
    cells: dict[str, Cell] = top["cells"]
    readers: dict[Net, list[tuple[str, str]]] = defaultdict(list)
    for name, cell in cells.items():
        for pin, nets in cell["connections"].items():
            for net in nets if cell["port_directions"][pin] != "output" else ():
                readers[net].append((name, pin))
    at_ports = {net for port in top["ports"].values() for net in port["bits"]}

    def register_behind(ram: Cell, net: Net) -> str | None:
        (name, pin), *others = readers[net] or [("", "")]
        alone = pin == "DI" and not others and net not in at_ports
        return name if alone and _is_plain(cells[name], ram) else None

    absorbed = 0
    for ram in [cell for cell in cells.values() if cell["type"] == "DP16KD"]:
        pins = ram["connections"]
        registers = {
            pin: register_behind(ram, net)
            for pin in pins
            if pin.startswith("DO")
            for net in pins[pin]
            if readers[net] or net in at_ports
        }
        if registers and None not in registers.values():
            for pin, name in registers.items():
                pins[pin] = cells.pop(str(name))["connections"]["Q"]
            pins["OCEA"] = pins["OCEB"] = ["1"]
            ram["parameters"] |= {"REGMODE_A": "OUTREG", "REGMODE_B": "OUTREG"}
            absorbed += 1
    netlist.write_text(json.dumps(design))
    return absorbed


def _has(cell: Cell, settings: dict[str, str]) -> bool:
    # Yosys pads a word that looks like a number with a space.
    return all(cell["parameters"][name].strip() == value for name, value in settings.items())


def _is_plain(register: Cell, ram: Cell) -> bool:
    """Whether it is a flip-flop that does just what the RAM's own register would."""
    pins, ram_pins = register["connections"], ram["connections"]
    return (
        register["type"] == "TRELLIS_FF"
        and _has(register, PLAIN_FLIP_FLOP)
        and _has(ram, PLAIN_RAM)
        and pins["CLK"] == ram_pins["CLKA"] == ram_pins["CLKB"]
        and pins["LSR"] == ram_pins["RSTA"] == ram_pins["RSTB"] == ["0"]
    )
