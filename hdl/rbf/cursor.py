"""A place within a vector, by beat and lane."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..pipeline import ceil_div
from .geometry import Geometry


class Cursor(wiring.Component):
    """It moves on by a lane or by a whole beat, and starts again after the vector's end.

    A lane here is `size` bytes. The flags are registers, because much hangs on them.
    """

    def __init__(self, geometry: Geometry, size: int = 1) -> None:
        self.geometry = geometry
        lanes = ceil_div(geometry.lanes, size)
        # The last lane of the last beat, and of any other.
        self.end_lanes = (geometry.length - 1) % geometry.lanes // size, lanes - 1
        super().__init__(
            {
                "next_lane": In(1),
                "next_beat": In(1),
                "lane": Out(range(lanes)),
                "beat": Out(range(geometry.beats)),
                "offset": Out(range(geometry.beats * geometry.slots)),  # beat * slots
                "first_beat": Out(1, init=1),
                "last_beat": Out(1, init=geometry.beats == 1),
                "last_lane": Out(1, init=min(geometry.lanes, geometry.length) <= size),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, end_lanes = self.geometry, self.end_lanes
        with m.If(self.next_lane):
            last_lane = self.lane == Mux(self.last_beat, *(lane - 1 for lane in end_lanes))
            m.d.sync += self.lane.eq(self.lane + 1), self.last_lane.eq(last_lane)

        with m.If(self.next_beat | (self.next_lane & self.last_lane)):
            last_beat = Signal()
            m.d.comb += last_beat.eq((self.beat == geometry.beats - 2) | (geometry.beats == 1))
            m.d.sync += [
                self.lane.eq(0),
                self.beat.eq(Mux(self.last_beat, 0, self.beat + 1)),
                self.offset.eq(Mux(self.last_beat, 0, self.offset + geometry.slots)),
                self.first_beat.eq(self.last_beat),
                self.last_beat.eq(last_beat),
                self.last_lane.eq(Mux(last_beat, *end_lanes) == 0),
            ]
        return m
