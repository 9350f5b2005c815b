"""Opening the ends of carry chains changes no function. `make netlists` tries it on whole cores."""

import json

from amaranth import Cat, Module, Signal
from amaranth.back import rtlil

from gatelearn.boards import carry_chains
from gatelearn.hdl.rbf.adders import Addition, Term, sums
from gatelearn.host import yowasp

# The solver chooses what comes in at an open end.
COMPARE = (
    "read_json before.json; rename top before; design -stash before; read_json after.json; "
    "design -copy-from before before; "
    "read_verilog -defer -overwrite +/ecp5/cells_sim.v; miter -equiv -make_assert before top both; "
    "hierarchy -top both; proc; flatten; setundef -anyseq; sat -verify -prove-asserts both"
)


def test_only_idle_ends_are_opened(tmp_path):
    m, a, b, carry, out = Module(), Signal(6), Signal(6), Signal(), Signal(32)
    (folded,) = sums(m, "ecp5", [Addition(Term(a, carry), Term(b, 1), carry)])
    m.d.comb += out.eq(Cat((a - b)[-1], (a + b[::-1])[-1], a[::-1] - b, a + ~b + carry, folded))
    (tmp_path / "top.il").write_text(rtlil.convert(m, ports=[a, b, carry, out]))
    script = "read_rtlil top.il; synth_ecp5 -noiopad -nowidelut; delete =A:blackbox =A:whitebox; "
    yowasp.run("yosys", ["-q", "-p", script + "write_json before.json"], tmp_path)
    after = tmp_path / "after.json"
    design = json.loads((tmp_path / "before.json").read_text())
    carry_chains.open_ends(design["modules"]["top"])

    cells = design["modules"]["top"]["cells"].values()
    ends = [cell["connections"] for cell in cells if cell["type"] == "CCU2C"]
    assert sum(pins["CIN"] == ["x"] for pins in ends) >= 2
    assert sum(pins["COUT"] == ["x"] for pins in ends) >= 3
    for pins in ends:  # Yosys takes no constant on an output
        pins["COUT"] = [net for net in pins["COUT"] if net != "x"]
    after.write_text(json.dumps(design))
    yowasp.run("yosys", ["-q", "-p", COMPARE], tmp_path)
