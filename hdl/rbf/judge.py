"""What becomes of a distance: whether its neuron fires, shrinks, and is the best so far."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.layouts import structured
from ..lib.memory import LUT_RAM_DEPTH, ram
from ..lib.pipeline import delayed, exceeds, part_of
from ..lib.ports import inputs, outputs
from . import jobs
from .geometry import Geometry
from .ranking import better_of
from .row import READ_CYCLES

# Cycles from a `visit` to the verdict on its neuron, to its write, and to the merged match.
VERDICT, MERGE = READ_CYCLES + 1, READ_CYCLES + 2
# The parts of a visit that stand still for `beats` cycles after a neuron's last step.
HELD = ("address", "question")


def choice_cycles(geometry: Geometry) -> int:
    """To pick the distance whose turn it is."""
    return int(geometry.turns > 1)


def visit(geometry: Geometry) -> data.StructLayout:
    """What to do with the records of a slot, while the distances of a beat are on their way."""
    return data.StructLayout(
        {
            "last": 1,  # this is a neuron's last step
            "occupied": range(geometry.rows + 1),  # rows to judge; none before the last beat
            "passed": range(geometry.rows + 1),  # rows at or before the last result's neuron
            "store": 1,
            "address": geometry.address,
            "question": jobs.question(geometry),
        }
    )


class Bus(wiring.PureInterface):
    """What a judge hands to the next."""

    visit: data.View  # READ_CYCLES before its distances are judged
    record: data.View  # VERDICT after the visit: that to store, then that of the row visited
    matches: list[data.View]  # MERGE after the visit: each query's best in the slot so far
    settings: data.View  # this and the next stand still during a scan that uses them
    last_match: data.View


def bus(geometry: Geometry) -> wiring.Signature:
    members = outputs(visit=visit(geometry), record=geometry.record)
    members |= outputs(settings=geometry.settings, last_match=geometry.match)
    return wiring.Signature(members | {"matches": Out(geometry.match).array(geometry.queries)})


class Judge(wiring.Component):
    """Keeps the records of row `index`, or of all the rows if they take `turns`.

    A *visit* reads a record just as its distance is whole. At `VERDICT` the judge knows whether
    the neuron fires, and writes a record that is new or has shrunk. At `MERGE` the neuron competes
    with the best of the rows above. Rows that take turns are visited a cycle apart, and their
    matches leave one by one, each with its slot.

    Ports:
        up (in): from the judge above; `Bus` gives each member's cycle.
        down (out): the same a cycle later, with this judge's match and record put in.
        distances (in): for each turn, each query's.
        tap (out): the row's own match, at MERGE. It is driven only if the geometry is `tapped`.
    """

    up: Bus
    down: Bus
    distances: list[list[Signal]]
    tap: data.View

    def __init__(self, geometry: Geometry, index: int, records: Sequence[int]) -> None:
        self.geometry, self.index, turns = geometry, index, geometry.turns
        size, depth = geometry.record.size, turns * geometry.slots
        self.records = ram(geometry.family, size, depth, records, turns * LUT_RAM_DEPTH)
        distances = {"distances": In(geometry.distance_bits).array(turns, geometry.queries)}
        given = outputs(down=bus(geometry), tap=jobs.tap(geometry))
        super().__init__(inputs(up=bus(geometry)) | distances | given)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, up, down = self.geometry, self.up, self.down
        visits, turns = self._follow(m)
        rows = turns if geometry.turns > 1 else [Const(self.index)] * len(turns)
        m.d.comb += down.settings.eq(delayed(m, up.settings))
        m.d.comb += down.last_match.eq(delayed(m, up.last_match))

        m.submodules.records = self.records
        reader = self.records.read_port()
        m.d.comb += reader.addr.eq(Cat(turns[0], up.visit.address.slot))
        record = data.View(geometry.record, delayed(m, reader.data))

        for n, each in enumerate(zip(*self.distances, strict=True)):
            chosen = part_of(Cat(each), turns[READ_CYCLES - 1], geometry.distance_bits)
            distance = delayed(m, chosen, choice_cycles(geometry))
            # Only the first query may rank or teach.
            match, wrong = self._judge(m, distance, record, visits, rows, ranked=n == 0)
            if n == 0:
                self._update(m, distance, record, wrong, visits[VERDICT], turns[VERDICT])
            best = better_of(m, up.matches[n], match) if self.index else match
            m.d.comb += down.matches[n].eq(delayed(m, best))
        if geometry.tapped:
            m.d.comb += self.tap.match.eq(match)
            m.d.sync += self.tap.valid.eq(visits[VERDICT].occupied.any())
            m.d.sync += self.tap.slot.eq(visits[VERDICT].address.slot)
        return m

    def _follow(self, m: Module) -> tuple[list[data.View], list[Value]]:
        """The visit of each number of cycles ago, and whose turn it is."""
        geometry, visit = self.geometry, Signal.like(self.up.visit, name="visit")
        turn = Signal(range(geometry.turns))
        lagging, visits, turns = [visit], [visit], [turn]
        for age in range(1, VERDICT + 1):
            # Synthesis shares these registers with the next judges' own.
            lagging.append(delayed(m, lagging[-1]))
            turns.append(delayed(m, turns[-1]))
            visits.append(Signal.like(visit, name="visit"))
            m.d.comb += visits[age].eq(lagging[age])
            held = lagging[max(0, age + geometry.turns - geometry.beats)]
            m.d.comb += (visits[age][name].eq(held[name]) for name in HELD)

        m.d.comb += visit.eq(self.up.visit), self.down.visit.eq(lagging[1])
        m.d.sync += turn.eq(turn + (visit.last | turn.any()))
        with m.If(turn.any()):
            m.d.comb += (visit[name].eq(lagging[1][name]) for name in ("occupied", "passed"))
        return visits, list(turns)

    def _judge(
        self,
        m: Module,
        distance: Value,
        record: data.View,
        visits: Sequence[data.View],
        rows: Sequence[Value],
        ranked: bool,
    ) -> tuple[data.View, Value]:
        """The neuron as a match at MERGE, and at VERDICT whether it fired wrongly."""
        geometry, settings, last = self.geometry, self.up.settings, self.up.last_match
        reading, question = visits[READ_CYCLES], visits[VERDICT].question

        active = reading.occupied > rows[READ_CYCLES]
        if geometry.contexts:
            ours = (record.context == settings.context) & (record.lsup == settings.lsup)
            active &= ours | (settings.context == 0)
        active = delayed(m, active)
        firing = delayed(m, geometry.fires(distance, record.field, settings))
        same = delayed(m, record.category == reading.question.category)
        degenerate = delayed(m, record.degenerate)
        preferred = jobs.passes(question.prefer, firing, same, degenerate)

        found = active
        if ranked:
            key = Cat(reading.passed <= rows[READ_CYCLES], record.category, distance)
            further = delayed(m, exceeds(key, Cat(0, last.category, last.distance)))
            after = Mux(preferred == last.preferred, further, last.preferred)
            found &= ~question.runner_up | (last.found & after)

        match = structured(geometry.match)
        m.d.sync += [
            match.found.eq(found),
            match.preferred.eq(found & preferred),
            match.tally.eq(found & jobs.passes(question.count, firing, same, degenerate)),
            # A free neuron may hold anything, and a simulator's X would spoil the comparison.
            match.distance.eq(Mux(active, delayed(m, distance), 0)),
            match.category.eq(Mux(active, delayed(m, record.category), 0)),
            match.degenerate.eq(degenerate),
            match.address.row.eq(rows[VERDICT]),
            match.address.slot.eq(visits[VERDICT].address.slot if geometry.turns > 1 else 0),
        ]
        return match, active & firing & ~same

    def _update(
        self,
        m: Module,
        distance: Value,
        record: data.View,
        wrong: Value,
        visit: data.View,
        turn: Value,
    ) -> None:
        """Shrink, store or fetch the record, at VERDICT. A store does not wait for its turn."""
        geometry, row = self.geometry, visit.address.row
        floor = (record if geometry.contexts else self.up.settings).min_field
        field, degenerate = geometry.shrink(m, distance, record.field, floor)
        kept = delayed(m, record)
        shrunk = Signal.like(record)
        m.d.comb += shrunk.eq(kept), shrunk.field.eq(field)
        m.d.comb += shrunk.degenerate.eq(kept.degenerate | degenerate)

        ours, wanted_turn = row[len(turn) :] == self.index, row[: len(turn)]
        writer = self.records.write_port()
        otherwise = self.down.record if geometry.turns > 1 else self.up.record
        m.d.comb += [
            writer.addr.eq(Cat(Mux(visit.store, wanted_turn, turn), visit.address.slot)),
            writer.en.eq((visit.store & ours) | (visit.question.shrink & wrong)),
            writer.data.eq(Mux(visit.store, self.up.record, shrunk)),
            self.down.record.eq(delayed(m, Mux(ours & (turn == wanted_turn), kept, otherwise))),
        ]
