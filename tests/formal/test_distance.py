"""The distance tree equals the plain sum, for every input and for ever."""

import pytest
from amaranth import Assert, Module, Mux

from gatelearn.hdl.pipeline import delayed
from gatelearn.hdl.rbf.distance import Distance
from gatelearn.hdl.rbf.folded_adder import FoldedAdder
from gatelearn.hdl.rbf.zisc import ZiscConfig
from tests.formal.prover import prove


def larger(a, b):
    return Mux(a > b, a, b)


@pytest.mark.parametrize(
    ("norm", "length", "lanes"), [("l1", 3, 3), ("l1", 4, 2), ("lsup", 6, 3)], ids=str
)
def test_the_tree_equals_the_plain_distance(norm, length, lanes):
    geometry = ZiscConfig(length=length, neurons=1, lanes=lanes, norm=norm)
    m = Module()
    m.submodules.tree = tree = Distance(geometry)

    plain = Mux(tree.first, 0, tree.distance) if geometry.beats > 1 else 0
    query, prototype = (delayed(m, v, geometry.levels + 1) for v in (tree.query, tree.prototype))
    for lane in range(lanes):
        gap = abs(query.word_select(lane, 8) - prototype.word_select(lane, 8))
        plain = plain + gap if norm == "l1" else larger(plain, gap)
    m.d.comb += Assert(tree.distance == delayed(m, plain[: geometry.distance_bits]))
    prove(m, [tree.query, tree.prototype, tree.first], depth=geometry.levels + 3, mode="prove")


def test_the_ecp5_adder_equals_its_portable_twin():
    m = Module()
    m.submodules.twin = twin = FoldedAdder("portable")
    m.submodules.cells = cells = FoldedAdder("ecp5")
    m.d.comb += cells.a.eq(twin.a), cells.b.eq(twin.b), Assert(cells.total == twin.total)
    prove(m, [twin.a, twin.b], depth=1, script="read_verilog -defer +/ecp5/cells_sim.v")
