"""The distance from a query to a prototype, a beat a clock."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ..lib.pipeline import delayed, exceeds, subtrahend, tree
from ..lib.ports import inputs, outputs
from ..protocol import MAX_BITS
from .adders import Addition, Bit, Term, sums
from .euclid import SQUARE_CYCLES, looked_up, root, square
from .geometry import Geometry

# Besides its tree, a beat takes a cycle to be subtracted and one to be accumulated.
SUBTRACT_CYCLES, ACCUMULATE_CYCLES = 1, 1
# To take the sign off a difference that is to be squared.
ABSOLUTE_CYCLES = 1
# Up to this many bits, one LUT holds each bit of a gap.
FEW_BITS = 2


def joined_levels(geometry: Geometry) -> int:
    """The tree's first adders are narrow and near each other, so they need no register between."""
    return int(geometry.norm == "l1" and geometry.levels > 1)


def beat_cycles(geometry: Geometry) -> int:
    """From a beat until it is accumulated."""
    squaring = (ABSOLUTE_CYCLES + SQUARE_CYCLES) * (geometry.norm == "l2")
    return SUBTRACT_CYCLES + squaring + geometry.levels - joined_levels(geometry)


def distance_cycles(geometry: Geometry) -> int:
    """From a neuron's last beat to its distance."""
    rooting = geometry.distance_bits * (geometry.norm == "l2")
    return beat_cycles(geometry) + ACCUMULATE_CYCLES + rooting


class Partial(NamedTuple):
    """A sum of `term + carry`, whose term is at most `most`. The next adder takes the carry in."""

    term: Term
    carry: Bit
    most: int


class Distance(wiring.Component):
    """Subtracts lane by lane, joins the lanes in a tree, and accumulates a neuron's beats.

    Ports:
        query, prototype (in): a beat of each, with `bits` bits a lane.
        first (in): the beat is its neuron's first. It rises straight after a last beat, and
            never twice within `beats` cycles.
        lsup (in): take the largest difference and not the sum, if the geometry has both norms.
        distance (out): `distance_cycles` after a neuron's last beat.
    """

    query: Signal
    prototype: Signal
    first: Signal
    lsup: Signal
    distance: Signal

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, width = geometry, geometry.bits * geometry.lanes
        taken = inputs(query=width, prototype=width, first=1, lsup=1)
        super().__init__(taken | outputs(distance=geometry.distance_bits))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        pairs = [
            (self.query.word_select(n, geometry.bits), self.prototype.word_select(n, geometry.bits))
            for n in range(geometry.lanes)
        ]
        first = delayed(m, self.first, beat_cycles(geometry)) if geometry.beats > 1 else Const(1)
        if geometry.norm == "l2":
            m.d.comb += self.distance.eq(self._euclid(m, pairs, first))
            return m

        distance = Signal.like(self.distance)
        if geometry.norm != "lsup":
            m.d.sync += distance.eq(self._manhattan(m, pairs, first, distance))
        if geometry.norm != "l1":
            gaps = [delayed(m, Mux(exceeds(q, p), q - p, p - q)[: len(q)]) for q, p in pairs]
            largest = tree(gaps, _larger, lambda gap: delayed(m, gap))
            with m.If(self.lsup | (geometry.norm == "lsup")):
                m.d.sync += distance.eq(_larger(largest, Mux(first, 0, distance)))
        m.d.comb += self.distance.eq(distance)
        return m

    def _manhattan(
        self, m: Module, pairs: list[tuple[Value, Value]], first: Value, so_far: Value
    ) -> Value:
        """Each lane gives a constant less its gap, which is what a subtractor's carry suits."""
        geometry, top = self.geometry, 2**self.geometry.bits - 1
        if geometry.bits > FEW_BITS:
            whole = top + 1
            leaves = [Partial(Term(d[:-1], d[-1]), d[-1], top) for d in self._subtract(m, pairs)]
        else:
            whole = top
            near = [delayed(m, looked_up(lambda q, p: top - abs(q - p), *pair)) for pair in pairs]
            leaves = [Partial(Term(each), 0, top) for each in near]
        beat = self._sum(m, leaves)
        start = Const(whole * geometry.lanes * geometry.beats % 2 ** len(so_far), len(so_far))
        less = Term(Cat(beat.term.flipped(), Const(0, len(so_far)))[: len(so_far)], 1)
        borrow = 1 - beat.carry if isinstance(beat.carry, int) else ~beat.carry
        before = Term(Mux(first, start, so_far))
        return sums(m, geometry.family, [Addition(before, less, borrow)])[0]

    def _euclid(self, m: Module, pairs: list[tuple[Value, Value]], first: Value) -> Value:
        geometry, family, top = self.geometry, self.geometry.family, 2**self.geometry.bits - 1
        negated = [
            Addition(Term(d[:-1], ~d[-1]), Term(Const(0, 0)), ~d[-1])
            for d in self._subtract(m, pairs)
        ]
        gaps = [delayed(m, gap[:-1]) for gap in sums(m, family, negated)]
        beat = self._sum(m, [Partial(Term(square(m, family, gap)), 0, top**2) for gap in gaps])
        total = Signal(range(geometry.length * top**2 + 1))
        m.d.sync += total.eq(Mux(first, 0, total) + beat.term.value)
        scaled = Cat(Const(0, 2 * (MAX_BITS - geometry.bits)), total)
        whole = first & ~delayed(m, first)
        return root(m, scaled, geometry.distance_bits, whole, geometry.beats)

    def _subtract(self, m: Module, pairs: list[tuple[Value, Value]]) -> list[Value]:
        """A cycle later, each `q - p`, below a bit that is 1 unless that is negative."""
        subtractions = [Addition(Term(q), Term(p, 1), 1) for q, p in pairs]
        return [delayed(m, each) for each in sums(m, self.geometry.family, subtractions)]

    def _sum(self, m: Module, level: list[Partial]) -> Partial:
        """An odd one out stays at the end of its level."""
        geometry = self.geometry
        for number in range(1, geometry.levels + 1):
            pairs = list(zip(level[::2], level[1::2], strict=False))
            additions = [Addition(a.term, b.term, a.carry) for a, b in pairs]
            for n, total in enumerate(sums(m, geometry.family, additions)):
                a, b = pairs[n]
                most = a.most + b.most + (not isinstance(a.carry, int))
                level[n : n + 2] = [Partial(Term(total[: most.bit_length()]), b.carry, most)]
            if number > joined_levels(geometry):
                inverted = geometry.family == "ice40" and len(level) == 1 and geometry.norm != "l2"
                level = [_registered(m, each, inverted) for each in level]
        return level[0]


def _larger(a: Value, b: Value) -> Value:
    return Mux(exceeds(a, b), a, b)


def _registered(m: Module, partial: Partial, inverted: bool) -> Partial:
    (value, flip), carry, most = partial
    carry, flip = (bit if isinstance(bit, int) else delayed(m, bit) for bit in (carry, flip))
    return Partial(Term(subtrahend(m, value, inverted), flip), carry, most)
