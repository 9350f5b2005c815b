"""One row of the array. Everything it needs comes from the row before, a cycle later."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from ..lib.pipeline import ceil_div, delayed, lanes_of, part_of, subtrahend
from ..lib.ports import inputs, outputs
from .distance import Distance
from .geometry import Geometry
from .prototypes import Prototypes

# Cycles from an address to its word in a register: block RAM is too slow to feed logic.
READ_CYCLES = 2
# A fetch picks a lane from each group of neighbours, and leaves the long wires to the foot.
GROUP_BITS = 2


def access(geometry: Geometry) -> data.StructLayout:
    """A read or a write of the prototypes. Every row reads; only `row` writes or is fetched."""
    return data.StructLayout(
        {
            "address": range(geometry.beats * geometry.slots),
            "write": 1,
            "row": range(geometry.rows),
            "lane": range(geometry.lanes),
        }
    )


def writes(access: data.View, row: int) -> Value:
    return access.write & (access.row == row)


def picked(geometry: Geometry, beat: Value, lane: Value) -> Value:
    """Of each group of lanes, that which the low bits of `lane` name."""
    width, size = geometry.stored_bits, geometry.stored_bits << GROUP_BITS
    groups = (beat[at : at + size] for at in range(0, len(beat), size))
    return Cat(part_of(group, lane[:GROUP_BITS], width) for group in groups)


class Bus(wiring.PureInterface):
    """What a row hands to the next. Members are skewed, so that each comes just as it is needed."""

    access: data.View
    write: Signal  # with the access: it writes this row. Decoded ahead, as RAMs lie far apart
    queries: list[Signal]  # READ_CYCLES after a read, or together with a write
    first: Signal  # with the queries of a read: this is a neuron's first beat
    picked: Signal  # READ_CYCLES after the access: from its row, if that lies above
    lsup: Signal  # it stands still during a scan


def bus(geometry: Geometry) -> wiring.Signature:
    groups = ceil_div(geometry.lanes, 2**GROUP_BITS)
    members = outputs(access=access(geometry), picked=groups * geometry.stored_bits)
    members["queries"] = Out(geometry.beat_bits).array(geometry.queries)
    return wiring.Signature(members | outputs(write=1, first=1, lsup=1))


class Row(wiring.Component):
    """Holds every `rows`-th prototype from `index`, and works on a beat of one of them a cycle.

    An *access* reads that beat, and a `Distance` compares it with each query. A row never stalls.

    Ports:
        up (in): from the row above; `Bus` gives each member's cycle.
        down (out): the same a cycle later, with this row's lanes put in if it is fetched.
        distances (out): each query's, `distance_cycles` after the queries of a last beat.
    """

    up: Bus
    down: Bus
    distances: list[Signal]

    def __init__(self, geometry: Geometry, index: int, prototypes: Sequence[int]) -> None:
        self.geometry, self.index = geometry, index
        self.prototypes = Prototypes(geometry, prototypes)
        distances = {"distances": Out(geometry.distance_bits).array(geometry.queries)}
        super().__init__(inputs(up=bus(geometry)) | outputs(down=bus(geometry)) | distances)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, up, down = self.geometry, self.up, self.down
        m.d.comb += [
            down.access.eq(delayed(m, up.access)),
            down.write.eq(delayed(m, writes(up.access, self.index + 1))),
            down.first.eq(delayed(m, up.first)),
            down.lsup.eq(delayed(m, up.lsup)),
            *(down.queries[n].eq(delayed(m, query)) for n, query in enumerate(up.queries)),
        ]

        m.submodules.prototypes = prototypes = self.prototypes
        m.d.comb += prototypes.address.eq(up.access.address), prototypes.write.eq(up.write)
        m.d.comb += prototypes.written.eq(up.queries[0])
        prototype = subtrahend(m, prototypes.read, inverted=geometry.family == "ice40")

        # Synthesis shares the lane's registers with the next rows' own.
        lanes = picked(geometry, prototype, delayed(m, down.access, READ_CYCLES - 1).lane)
        if self.index:
            fetched = delayed(m, down.access.row == self.index, READ_CYCLES - 1)
            lanes = Mux(fetched, lanes, up.picked)
        m.d.comb += down.picked.eq(delayed(m, lanes))

        for n, query in enumerate(up.queries):
            m.submodules[f"distance{n}"] = meter = Distance(geometry)
            m.d.comb += [
                meter.query.eq(self._compared(query)),
                meter.prototype.eq(self._compared(prototype)),
                meter.first.eq(up.first),
                meter.lsup.eq(up.lsup),
                self.distances[n].eq(meter.distance),
            ]
        return m

    def _compared(self, beat: Value) -> Value:
        fraction, stored = self.geometry.fraction_bits, self.geometry.stored_bits
        return Cat(lane[fraction:] for lane in lanes_of(beat, stored)) if fraction else beat
