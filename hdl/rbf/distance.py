"""The distance from a query to a prototype, a beat a clock."""

from typing import NamedTuple

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..pipeline import delayed, exceeds
from .folded_adder import Difference, FoldedAdder, folded
from .geometry import Geometry


class Partial(NamedTuple):
    """The sum over `lanes` lanes is `total + carry`. The next adder takes the carry in for free."""

    total: Value
    carry: Value
    lanes: int


class Distance(wiring.Component):
    """A beat that enters in cycle 0 is in `distance` in cycle `levels + 2`.

    `first` restarts the sum. It comes in cycle `levels + 1` of a neuron's first beat.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        beat = 8 * geometry.lanes
        super().__init__(
            {
                "query": In(beat),
                "prototype": In(beat),
                "first": In(1),
                "lsup": In(1),
                "distance": Out(geometry.distance_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        pairs = [
            (self.query.word_select(lane, 8), self.prototype.word_select(lane, 8))
            for lane in range(geometry.lanes)
        ]
        distance = Signal.like(self.distance, reset_less=True)
        so_far = Mux(self.first, 0, distance) if geometry.beats > 1 else 0
        if geometry.norm != "lsup":
            beat = self._sum(m, pairs)
            m.d.sync += distance.eq(so_far + beat.total + beat.carry)
        if geometry.norm != "l1":
            largest = self._largest(m, pairs)
            with m.If(self.lsup | (geometry.norm == "lsup")):
                m.d.sync += distance.eq(_larger(largest, Value.cast(so_far)))
        m.d.comb += self.distance.eq(distance)
        return m

    def _sum(self, m: Module, pairs: list[tuple[Value, Value]]) -> Partial:
        differences = [Signal(Difference, name="difference", reset_less=True) for _ in pairs]
        m.d.sync += [d.eq(q - p) for d, (q, p) in zip(differences, pairs, strict=True)]
        level = [Partial(folded(difference), difference[8], 1) for difference in differences]
        if len(level) > 1:
            # An odd lane stays at the end, as it is.
            for index in range(len(level) // 2):
                m.submodules[f"pair{index}"] = adder = FoldedAdder(self.geometry.family)
                a, b = differences[2 * index : 2 * index + 2]
                m.d.comb += adder.a.eq(a), adder.b.eq(b)
                level[index : index + 2] = [Partial(adder.total, b[8], 2)]
            level = [_registered(m, partial) for partial in level]
        while len(level) > 1:
            sums = [
                Partial(a.total + b.total + a.carry, b.carry, a.lanes + b.lanes)
                for a, b in zip(level[::2], level[1::2], strict=False)
            ]
            level = [_registered(m, partial) for partial in sums + level[2 * len(sums) :]]
        return level[0]

    def _largest(self, m: Module, pairs: list[tuple[Value, Value]]) -> Value:
        level = [delayed(m, Mux(exceeds(q, p), q - p, p - q)[:8]) for q, p in pairs]
        while len(level) > 1:
            larger = [_larger(a, b) for a, b in zip(level[::2], level[1::2], strict=False)]
            level = [delayed(m, gap) for gap in larger + level[2 * len(larger) :]]
        return level[0]


def _larger(a: Value, b: Value) -> Value:
    return Mux(exceeds(a, b), a, b)


def _registered(m: Module, partial: Partial) -> Partial:
    total = partial.total[: (255 * partial.lanes).bit_length()]
    return Partial(delayed(m, total), delayed(m, partial.carry), partial.lanes)
