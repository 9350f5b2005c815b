"""Merging matches two at a time, as the rows do, gives the true best of them all."""

from functools import partial, reduce

from amaranth import Assert, Assume, Cat, Const, Module, Signal

from gatelearn.hdl.rbf.lvq import LvqConfig
from gatelearn.hdl.rbf.ranking import better_of
from tests.formal.prover import prove

ROWS = 4


def test_the_reduction_gives_the_best_match_ties_included():
    geometry = LvqConfig(length=1, neurons=3, rows=ROWS, category_bits=3)
    m = Module()
    matches = [Signal(geometry.match, name=f"match{row}") for row in range(ROWS)]

    best = reduce(partial(better_of, m), matches)

    for row, match in enumerate(matches):
        m.d.comb += Assume((match.address.row == row) & ~match.disputed)
        m.d.comb += Assume(match.found | (~match.preferred & (match.tally == 0)))
        with m.If(match.found):
            m.d.comb += Assert(best.found & (rank(best) <= rank(match)))
        with m.If(best.found & (best.address.row == row)):
            m.d.comb += Assert(match.found & (rank(best) == rank(match)))

    clashes = [
        a.preferred & b.preferred & (a.category != b.category) for a in matches for b in matches
    ]
    tally, most = sum(match.tally for match in matches), Const(-1, len(best.tally)).as_unsigned()
    m.d.comb += [
        Assert(best.disputed == Cat(clashes).any()),
        Assert((best.tally == tally) | ((best.tally == most) & (tally > most))),
    ]
    prove(m, [match.as_value() for match in matches], depth=1)


def rank(match):
    return Cat(match.address.row, match.category, match.distance, ~match.preferred)
