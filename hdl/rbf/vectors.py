"""The ring of buffers that holds vectors while the array works on them."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import Several
from ..memory import ram
from ..pipeline import ceil_div, delayed
from .geometry import Geometry


def filler(geometry: Geometry, size: int) -> wiring.Signature:
    """A writer of `size` bytes at a time. It starts again once it has filled the buffer."""
    return wiring.Signature(
        {
            "buffer": Out(range(geometry.buffers)),
            "bytes": Out(stream.Signature(8 * size)),
            "last": In(1),
        }
    )


class Vectors(wiring.Component):
    """A beat of each query's buffer is in `queries` two cycles after it is asked for.

    `rewrite` is never kept waiting. Lanes past the vector's end are never written, and stay zero.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        super().__init__(
            {
                "load": In(filler(geometry, geometry.granule)),
                "rewrite": In(filler(geometry, 1)),
                "buffers": In(Several(range(geometry.buffers), geometry.queries)),
                "beat": In(range(geometry.beats)),
                "queries": Out(8 * geometry.lanes).array(geometry.queries),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        depth = geometry.buffers * geometry.beats
        m.submodules.ram = words = ram(geometry.family, 8 * geometry.lanes, depth)
        for n, query in enumerate(self.queries):
            reader = words.read_port()
            m.d.comb += reader.addr.eq(Cat(self.buffers[n], self.beat))
            m.d.comb += query.eq(delayed(m, reader.data))

        writer = words.write_port(granularity=8)
        granule, lanes = Signal(8 * geometry.granule, reset_less=True), Signal(geometry.lanes)
        address = Signal.like(writer.addr, reset_less=True)
        m.d.comb += [
            writer.addr.eq(address),
            writer.en.eq(lanes),
            writer.data.eq(granule.replicate(ceil_div(geometry.lanes, geometry.granule))),
            self.rewrite.bytes.ready.eq(1),
            self.load.bytes.ready.eq(~self.rewrite.bytes.valid),
        ]
        m.d.sync += lanes.eq(0)
        for port in (self.load, self.rewrite):
            size = len(port.bytes.payload) // 8
            groups, last_bytes = (
                ceil_div(geometry.lanes, size),
                (geometry.length - 1) % geometry.lanes,
            )
            beat, group = Signal(range(geometry.beats)), Signal(range(groups))
            last_beat = beat == geometry.beats - 1
            m.d.comb += port.last.eq(last_beat & (group == last_bytes // size))
            with m.If(port.bytes.valid & port.bytes.ready):
                beat_ends = port.last | (group == groups - 1)
                m.d.sync += [
                    granule.eq(port.bytes.payload.replicate(geometry.granule // size)),
                    address.eq(Cat(port.buffer, beat)),
                    group.eq(Mux(beat_ends, 0, group + 1)),
                    beat.eq(Mux(port.last, 0, beat + beat_ends)),
                ]
                for lane in range(geometry.lanes):
                    inside = 1 if lane <= last_bytes else ~last_beat
                    m.d.sync += lanes[lane].eq((group == lane // size) & inside)
        return m
