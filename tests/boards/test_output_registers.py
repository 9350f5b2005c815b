"""Which block RAMs take their registers. `make netlists` shows that the cores still work."""

import json

import pytest
from amaranth import Module, Signal
from amaranth.back import rtlil

from gatelearn.boards import output_registers
from gatelearn.boards.design import BEFORE_SYNTHESIS
from gatelearn.hdl.lib.memory import ram
from gatelearn.host import yowasp

# What follows each RAM's read, and whether the RAM may take its register.
CASES = {
    "plain": True,
    "narrow": True,
    "single port": True,
    "single port, enabled": False,
    "enabled": False,
    "reset": False,
    "starts at one": False,
    "one bit also read early": False,
    "one bit also at a port": False,
}


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    m, folder = Module(), tmp_path_factory.mktemp("rams")
    ports = address, write, enable = Signal(11), Signal(), Signal()
    for number, case in enumerate(CASES):
        width, depth = (9, 2048) if case.startswith(("narrow", "single")) else (30, 512)
        m.submodules[f"ram{number}"] = memory = ram("ecp5", width, depth)
        reader, writer = memory.read_port(), memory.write_port()
        held = Signal(
            width, name=f"held{number}", reset_less=case != "reset", init=case == "starts at one"
        )
        given, early = Signal(width, name=f"given{number}"), Signal(name=f"early{number}")
        m.d.comb += reader.addr.eq(address), writer.addr.eq(~address)
        if case.startswith("single"):
            m.d.comb += writer.addr.eq(address), reader.en.eq(~write)
        m.d.comb += writer.data.eq(given), writer.en.eq(write)
        with m.If(enable if case.endswith("enabled") else 1):
            m.d.sync += held.eq(reader.data)
        if case.startswith("one bit"):
            m.d.comb += early.eq(reader.data[20] & (enable if "early" in case else 1))
        ports += given, held, early
    (folder / "top.il").write_text(rtlil.convert(m, ports=ports))
    script = f"read_rtlil top.il; {BEFORE_SYNTHESIS}; synth_ecp5 -noiopad -json top.json"
    yowasp.run("yosys", ["-q", "-p", script], folder)
    top = json.loads((folder / "top.json").read_text())["modules"]["top"]
    output_registers.absorb(top)
    return top


@pytest.mark.parametrize(("number", "case"), list(enumerate(CASES)), ids=CASES)
def test_only_plain_registers_move(top, number, case):
    (block,) = (
        cell
        for name, cell in top["cells"].items()
        if name.startswith(f"ram{number}.") and cell["type"] == "DP16KD"
    )
    assert (block["connections"]["CLKA"] != block["connections"]["CLKB"]) == ("single" in case)
    modes = {block["parameters"][f"REGMODE_{port}"] for port in "AB"}
    assert modes == {"OUTREG" if CASES[case] else "NOREG"}

    def driven_by(drivers, prefix):
        pins = (item for cell in drivers for item in cell["connections"].items())
        return {net for pin, nets in pins if pin.startswith(prefix) for net in nets}

    held = set(top["ports"][f"held{number}"]["bits"])
    flip_flops = [cell for cell in top["cells"].values() if cell["type"] == "TRELLIS_FF"]
    assert (held <= driven_by([block], "DO")) == CASES[case]
    assert held.isdisjoint(driven_by(flip_flops, "Q")) == CASES[case]
