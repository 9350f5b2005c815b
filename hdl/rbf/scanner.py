"""Turns jobs into one step a clock, and keeps count of the neurons."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from . import jobs, row
from .geometry import Geometry
from .jobs import Action, Part

# A record that a step writes can be read by the step this many cycles later.
WRITE_TO_READ = row.VERDICT + 1


def step(geometry: Geometry) -> data.StructLayout:
    return data.StructLayout(
        {
            "access": row.access(geometry),
            "visit": row.visit(geometry),
            "buffers": jobs.job(geometry)["buffers"].shape,
            "beat": range(geometry.beats),
            "extra_queries": range(geometry.queries),
            "fetch": 1,
            "final": 1,  # a result follows this step
        }
    )


class Scanner(wiring.Component):
    """A job waits in a queue of one, and starts in the cycle after the last step of the one before.

    A final step waits for a place for its result, and a store for the last one to be `stored`.
    """

    def __init__(self, geometry: Geometry, count: int) -> None:
        self.geometry = geometry
        self.initial_count = count
        super().__init__(
            {
                "jobs": In(stream.Signature(jobs.job(geometry))),
                "limit": In(geometry.settings["limit"].shape),
                "forget": In(1),
                "hold": In(1),
                "asked": Out(1),
                "may_finish": In(1),
                "finishing": Out(1),
                "stored": In(1),
                "room": Out(jobs.room(geometry)),
                "step": Out(step(geometry)),
                "record": Out(geometry.record),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        # A job, with its first slot as `address`, and the extent of its scan.
        planned = data.StructLayout(
            {
                "job": jobs.job(geometry),
                "last_slot": range(geometry.slots),
                "last_rows": range(geometry.rows + 1),
            }
        )
        queued, queue = Signal(), Signal(planned, reset_less=True)
        m.d.comb += self.jobs.ready.eq(~queued)
        self._plan(m, queued, queue)

        running, plan = Signal(), Signal(planned, reset_less=True)
        job = plan.job
        scanning, fetching, storing = Signal(), Signal(), Signal()
        beat, lane = Signal(range(geometry.beats)), Signal(range(geometry.lanes))
        offset = Signal.like(self.step.access.address)
        last_beat = beat == geometry.beats - 1
        last_slot = job.address.slot == plan.last_slot
        last_lane = lane == Mux(
            last_beat, (geometry.length - 1) % geometry.lanes, geometry.lanes - 1
        )
        beat_ends = ~fetching | last_lane
        ends = beat_ends & last_beat & last_slot
        final = ends & ~storing & (job.part != Part.BODY)
        stepping = Signal()
        m.d.comb += [
            stepping.eq(running & ~(fetching & self.hold) & (~final | self.may_finish)),
            self.finishing.eq(stepping & final),
            self.asked.eq(stepping & fetching),
        ]

        with m.If(stepping):
            m.d.sync += lane.eq(Mux(beat_ends, 0, lane + 1))
            with m.If(beat_ends):
                m.d.sync += beat.eq(Mux(last_beat, 0, beat + 1))
                m.d.sync += offset.eq(Mux(last_beat, 0, offset + geometry.slots))
            with m.If(beat_ends & last_beat):
                m.d.sync += job.address.slot.eq(job.address.slot + 1)

        # The record of a store stands still until its step has caught up with it.
        record_in_use = Signal()
        resting = Signal(WRITE_TO_READ - 2)
        m.d.sync += resting.eq(Mux(running & storing, -1, resting >> 1))
        with m.If(self.stored):
            m.d.sync += record_in_use.eq(0)
        stores = queue.job.action.as_value().matches(Action.STORE, Action.APPEND)
        with m.If(~running | (stepping & ends)):
            starts = queued & ~(running & storing) & ~resting[0] & ~(stores & record_in_use)
            m.d.sync += [
                running.eq(starts),
                plan.eq(queue),
                scanning.eq(queue.job.action == Action.SCAN),
                fetching.eq(queue.job.action == Action.FETCH),
                storing.eq(stores),
            ]
            with m.If(starts):
                m.d.sync += queued.eq(0)
        with m.If(running & storing):
            m.d.sync += self.record.eq(job.record), record_in_use.eq(1)

        out = self.step
        m.d.sync += [
            out.access.address.eq(job.address.slot + offset),
            out.access.write.eq(running & storing),
            out.access.row.eq(job.address.row),
            out.access.lane.eq(lane),
            out.visit.first.eq(beat == 0),
            out.visit.occupied.eq(0),
            out.visit.store.eq(running & storing & last_beat),
            out.visit.address.eq(job.address),
            out.visit.question.eq(job.question),
            out.buffers.eq(job.buffers),
            out.beat.eq(beat),
            out.extra_queries.eq(job.extra_queries),
            out.fetch.eq(self.asked),
            out.final.eq(self.finishing),
        ]
        with m.If(stepping & scanning & last_beat):
            m.d.sync += out.visit.occupied.eq(Mux(last_slot, plan.last_rows, geometry.rows))
        m.d.comb += self.busy.eq(queued | running)
        return m

    def _plan(self, m: Module, queued: Signal, queue: data.View) -> None:
        """Take a job into the queue, and settle which neurons it covers."""
        geometry, room, job = self.geometry, self.room, self.jobs.payload
        top_slot, top_row = divmod(max(self.initial_count - 1, 0), geometry.rows)
        count = Signal.like(room.count, init=self.initial_count)
        # The last slot in use, and how many of its rows are.
        top = Signal(range(geometry.slots), init=top_slot)
        top_rows = Signal(range(geometry.rows + 1), init=min(self.initial_count, top_row + 1))
        tail = Signal.like(top)

        m.d.comb += room.count.eq(count)
        limit = Signal.like(count)
        m.d.sync += limit.eq(Mux(self.limit < geometry.neurons, self.limit, geometry.neurons))
        before_limit = Signal.like(count)
        m.d.sync += before_limit.eq(limit - 1)
        full, one_left, long = Signal(), Signal(), Signal()
        m.d.sync += [
            full.eq(count >= limit),
            one_left.eq(count == before_limit),
            long.eq(top >= WRITE_TO_READ),
        ]
        m.d.comb += room.full.eq(full), room.one_left.eq(one_left), room.long.eq(long)

        wraps = top_rows == geometry.rows
        free = Signal(geometry.address)
        m.d.sync += free.slot.eq(top + wraps), free.row.eq(Mux(wraps, 0, top_rows))

        with m.If(~queued):
            m.d.sync += queued.eq(self.jobs.valid), queue.job.eq(job)
            m.d.sync += queue.last_slot.eq(job.address.slot), queue.last_rows.eq(top_rows)
            with m.If(job.action == Action.APPEND):
                m.d.sync += queue.job.address.eq(free), queue.last_slot.eq(free.slot)
                with m.If(self.jobs.valid):
                    m.d.sync += count.eq(count + 1), top.eq(free.slot), top_rows.eq(free.row + 1)
            with m.If(job.action == Action.SCAN):
                m.d.sync += queue.job.address.slot.eq(Mux(job.part == Part.TAIL, tail, 0))
                m.d.sync += queue.last_slot.eq(top)
                with m.If(job.part == Part.BODY):
                    m.d.sync += queue.last_slot.eq(top - 1), queue.last_rows.eq(geometry.rows)
                    with m.If(self.jobs.valid):
                        m.d.sync += tail.eq(top)
        with m.If(self.forget):
            m.d.sync += count.eq(0), top.eq(0), top_rows.eq(0)
