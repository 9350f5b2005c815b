"""Turns jobs into one step a clock, and keeps count of the neurons."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring

from ..lib.layouts import structured
from ..lib.pipeline import delayed
from ..lib.ports import inputs, outputs
from . import jobs, judge, row
from .cursor import Cursor
from .geometry import INDEX_BITS, Geometry
from .jobs import Action, Part

# A record that a step writes can be read by the step this many cycles later.
WRITE_TO_READ = judge.VERDICT + 1
# From taking a job to its first step on `step`: it is queued, it runs, and the step is registered.
START_CYCLES = 3
# From `stored` until the next store runs.
RESUME_CYCLES = 2


def step(geometry: Geometry) -> data.StructLayout:
    return data.StructLayout(
        {
            "access": row.access(geometry),
            "visit": judge.visit(geometry),
            "buffers": jobs.job(geometry)["buffers"].shape,
            "beat": range(geometry.beats),
            "first": 1,  # this is a neuron's first beat
            "extra_queries": range(geometry.queries),
            "fetch": 1,
            "final": 1,  # a result follows this step
        }
    )


class Scanner(wiring.Component):
    """Runs jobs in order, a step a cycle, and knows which neurons are committed.

    A scan has a step for each beat of each slot in use, a store one a beat, and a fetch one a lane.
    A job waits in a queue of one. Its first step is out `START_CYCLES` after it is taken, or in the
    cycle after the last step of the job before. `WRITE_TO_READ - 1` empty cycles follow a store.

    Ports:
        jobs (in): what to do; see `jobs.Action`.
        step (out): what the rows are to do. An empty step writes, judges and fetches nothing.
        limit (in), room (out): the most neurons that may commit, and how near that the array is.
        forget (in): frees every neuron. Pulse it only while no job is under way.
        hold (in), asked (out): a fetch waits while held, and pulses for each lane that it begins.
        may_finish (in): there is a place for a result. The last slot waits for one.
        finishing (out): pulses, a cycle before a final step, to book that place.
        record (out), stored (in): the record to store. It stands, and the next store waits, until
            `stored` says that the first row has it.
        busy (out): a job is queued or running.
    """

    jobs: stream.Interface
    step: data.View
    limit: Signal
    room: data.View
    forget: Signal
    hold: Signal
    asked: Signal
    may_finish: Signal
    finishing: Signal
    record: data.View
    stored: Signal
    busy: Signal

    def __init__(self, geometry: Geometry, count: int) -> None:
        self.geometry, self.initial_count = geometry, count
        super().__init__(
            inputs(jobs=stream.Signature(jobs.job(geometry)), limit=INDEX_BITS)
            | inputs(forget=1, hold=1, may_finish=1, stored=1)
            | outputs(step=step(geometry), room=jobs.room(geometry), record=geometry.record)
            | outputs(asked=1, finishing=1, busy=1)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        queued, queue = Signal(), structured(jobs.job(geometry))
        m.d.comb += self.jobs.ready.eq(~queued)
        with m.If(~queued):
            m.d.sync += queued.eq(self.jobs.valid), queue.eq(self.jobs.payload)
        just_queued = delayed(m, self.jobs.valid & ~queued)
        self._count(m, just_queued & (queue.action == Action.APPEND))

        running, job = Signal(), Signal.like(queue)
        fetching, storing, gives_result, stepping = Signal(), Signal(), Signal(), Signal()
        m.submodules.cursor = cursor = Cursor(geometry)
        slot, last_but_one, last_slot = job.address.slot, Signal.like(job.address.slot), Signal()
        slot_ends = cursor.last_beat & (cursor.last_lane | ~fetching)
        ends, writing = slot_ends & last_slot, running & storing
        # The rows go on adding while the scanner waits, so it never waits within a neuron.
        no_place = cursor.first_beat & last_slot & gives_result & ~self.may_finish
        m.d.comb += [
            stepping.eq(running & ~(fetching & self.hold) & ~no_place),
            cursor.next_lane.eq(stepping & fetching),
            cursor.next_beat.eq(stepping & ~fetching),
            self.finishing.eq(stepping & ends & gives_result),
            self.asked.eq(cursor.next_lane),
            self.busy.eq(queued | running),
        ]
        with m.If(stepping & slot_ends):
            m.d.sync += slot.eq(slot + 1), last_slot.eq(slot == last_but_one)

        # The last slot in use, how many of its rows are, and the address after them.
        last = divmod(max(self.initial_count - 1, 0), geometry.rows)
        top = Signal.like(slot, init=last[0])
        top_rows = Signal(range(geometry.rows + 1), init=min(self.initial_count, last[1] + 1))
        free, wraps = structured(geometry.address), top_rows == geometry.rows
        m.d.sync += free.slot.eq(top + wraps), free.row.eq(Mux(wraps, 0, top_rows))
        with m.If(writing & (job.action == Action.APPEND)):
            m.d.sync += top.eq(slot), top_rows.eq(job.address.row + 1)
        with m.If(self.forget):
            m.d.sync += top.eq(0), top_rows.eq(0)
        m.d.comb += self.room.long.eq(delayed(m, top >= WRITE_TO_READ))

        # The record of a store stands still until its step has caught up with it.
        record_in_use, resting = Signal(), Signal(WRITE_TO_READ - 2)
        m.d.sync += resting.eq(Mux(writing, -1, resting >> 1))
        with m.If(self.stored):
            m.d.sync += record_in_use.eq(0)
        with m.If(writing):
            m.d.sync += record_in_use.eq(1)
        with m.Elif(~record_in_use):
            m.d.sync += self.record.eq(queue.record)

        stores = queue.action.as_value().matches(Action.STORE, Action.APPEND)
        starts = queued & ~writing & ~resting[0] & ~(stores & record_in_use)
        tail = Signal.like(top)
        one_slot, one_tail_slot = delayed(m, top == 0), delayed(m, top == tail)
        with m.If(~running | (stepping & ends)):
            m.d.sync += [
                running.eq(starts),
                job.eq(queue),
                last_slot.eq(1),
                fetching.eq(queue.action == Action.FETCH),
                storing.eq(stores),
                gives_result.eq(~stores),
            ]
            with m.If(starts):
                m.d.sync += queued.eq(0)
            with m.If(queue.action == Action.APPEND):
                m.d.sync += job.address.eq(free)
            with m.If(queue.action == Action.SCAN):
                m.d.sync += slot.eq(0), last_but_one.eq(top - 1), last_slot.eq(one_slot)
                with m.If(queue.part == Part.TAIL):
                    m.d.sync += slot.eq(tail), last_slot.eq(one_tail_slot)
                with m.If(queue.part == Part.BODY):
                    m.d.sync += last_but_one.eq(top - 2), gives_result.eq(0)
        scanning = job.action == Action.SCAN
        with m.If(queued & (queue.action == Action.SCAN) & (queue.part == Part.BODY)):
            m.d.sync += tail.eq(top)

        out = self.step
        m.d.sync += [
            out.access.address.eq(slot + cursor.offset),
            out.access.write.eq(writing),
            out.access.row.eq(job.address.row),
            out.access.lane.eq(cursor.lane),
            out.first.eq(cursor.first_beat),
            out.visit.last.eq(stepping & slot_ends),
            out.visit.occupied.eq(0),
            out.visit.store.eq(writing & cursor.last_beat),
            out.visit.address.eq(job.address),
            out.visit.question.eq(job.question),
            out.buffers.eq(job.buffers),
            out.beat.eq(cursor.beat),
            out.extra_queries.eq(job.extra_queries),
            out.fetch.eq(self.asked),
            out.final.eq(self.finishing),
        ]
        with m.If(stepping & scanning & cursor.last_beat):
            m.d.sync += out.visit.occupied.eq(Mux(slot == top, top_rows, geometry.rows))
        return m

    def _count(self, m: Module, appends: Value) -> None:
        """Count a neuron when its job is taken, so that a rule never has to wait for it."""
        neurons, room = self.geometry.neurons, self.room
        count = Signal.like(room.count, init=self.initial_count)
        with m.If(appends):
            m.d.sync += count.eq(count + 1)
        with m.If(self.forget):
            m.d.sync += count.eq(0)

        limit = delayed(m, Mux(self.limit < neurons, self.limit, neurons)[: len(count)])
        one_left = delayed(m, count == delayed(m, (limit - 1)[: len(count)]))
        full = delayed(m, (count >= limit) | (appends & one_left))
        m.d.comb += room.count.eq(count), room.full.eq(full), room.one_left.eq(one_left)
