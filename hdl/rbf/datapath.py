"""The rows and their judges in chains, with the scanner at the head and results at the foot."""

from itertools import pairwise
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from ..lib.layouts import structured
from ..lib.memory import as_numbers
from ..lib.pipeline import delayed, moves, part_of, queued
from ..lib.ports import inputs
from ..protocol import WORD_BITS, Image
from . import jobs
from .distance import distance_cycles
from .geometry import Geometry
from .judge import HELD, MERGE, VERDICT, Judge, choice_cycles
from .ranking import better_of
from .row import GROUP_BITS, READ_CYCLES, Row, picked, writes
from .scanner import START_CYCLES, Scanner
from .vectors import Filler, Vectors, loaders

# A step's address reaches the first row after this many cycles; its vectors take READ_CYCLES more.
ACCESS = 1
# To pick a fetched component out of its beat.
SELECT_CYCLES = 1
# After the last row, a cycle merges a slot's match with the scan's, and one queues the result.
COLLECT_CYCLES = 2
# From taking a result until its place can be booked again.
RELEASE_CYCLES = 2
# So many rows reach as far across a die as a signal travels in a cycle.
ROWS_A_HOP = 12


def foot_cycles(geometry: Geometry) -> int:
    """Down the chain, and back to where it began."""
    return geometry.rows + min(geometry.rows // ROWS_A_HOP, 2)


def visit_cycle(geometry: Geometry) -> int:
    """When a step's visit reaches the first judge."""
    return ACCESS + distance_cycles(geometry) + choice_cycles(geometry)


def result_cycle(geometry: Geometry) -> int:
    """When the result of a final step can be taken."""
    return visit_cycle(geometry) + MERGE + foot_cycles(geometry) + COLLECT_CYCLES


def fetched_cycle(geometry: Geometry) -> int:
    """When the component of a fetch's step is on `fetched`."""
    return ACCESS + READ_CYCLES + SELECT_CYCLES + foot_cycles(geometry)


def job_cycles(geometry: Geometry) -> int:
    """From offering a job to taking its result, both included, less the job's own steps."""
    return START_CYCLES + result_cycle(geometry)


class Datapath(jobs.DatapathPorts):
    """Carries out jobs: the scanner makes steps, the rows work on them, and the results queue.

    Nothing stalls after the scanner, so everything happens a fixed time after its step. The
    functions above give those times. Up to `backlog` results can wait.

    Ports:
        those of `jobs.datapath_ports`, from the other side.
        load, restore (in): the intake's writes to the vectors' buffers.
        settings (in): the core's registers. They stand still while a job is under way.
        forget (in): frees every neuron. Pulse it only while `drained`.
        taps (out): each row's, if the geometry is `tapped`.
    """

    load: Filler
    restore: Filler
    forget: Signal
    taps: list[data.View]

    def __init__(self, geometry: Geometry, backlog: int, image: Image | None) -> None:
        self.geometry, self.backlog = geometry, backlog
        rows, words = geometry.rows, geometry.prototype_words
        used = WORD_BITS - WORD_BITS % geometry.stored_bits
        prototypes = as_numbers(image.entries[:, :words], used) if image else []
        records = as_numbers(image.entries[:, words:]) if image else []
        self.scanner = Scanner(geometry, len(records))
        self.rows = [Row(geometry, n, prototypes[n::rows]) for n in range(rows)]
        judges = rows // geometry.turns
        self.judges = [Judge(geometry, n, records[n::judges]) for n in range(judges)]
        served = {name: member.flip() for name, member in jobs.datapath_ports(geometry).items()}
        served["taps"] = jobs.taps(geometry).flip()
        super().__init__(served | inputs(**loaders(geometry), settings=geometry.settings, forget=1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        m.submodules.scanner = scanner = self.scanner
        m.submodules.vectors = vectors = Vectors(geometry)
        for index, judge in enumerate(self.judges):
            m.submodules[f"judge{index}"] = judge
        places = (each for judge in self.judges for each in judge.distances)
        for row, place in zip(self.rows, places, strict=True):
            m.submodules[f"row{row.index}"] = row
            m.d.comb += (port.eq(each) for port, each in zip(place, row.distances, strict=True))
        chains: list[list[Any]] = [self.rows, self.judges]
        for upper, lower in (pair for chain in chains for pair in pairwise(chain)):
            wiring.connect(m, upper.down, lower.up)
        m.d.comb += (tap.eq(each.tap) for tap, each in zip(self.taps, self.judges, strict=False))
        wiring.connect(m, wiring.flipped(self.jobs), scanner.jobs)
        wiring.connect(m, wiring.flipped(self.load), vectors.load)
        wiring.connect(m, wiring.flipped(self.restore), vectors.restore)
        m.d.comb += [
            scanner.limit.eq(self.settings.limit),
            scanner.forget.eq(self.forget),
            scanner.hold.eq(self.hold),
            self.room.eq(scanner.room),
            self.asked.eq(scanner.asked),
        ]

        steps = self._follow(m, scanner.step)
        last_match = structured(geometry.match)
        self._feed(m, steps, vectors)
        self._visit(m, steps, last_match)
        self._fetch(m, steps, vectors)
        waiting = self._collect(m, steps, last_match)

        # It counts up to zero, so that its sign bit alone says that steps are under way.
        draining = Signal(range(-len(steps), 1))
        with m.If(scanner.busy):
            m.d.sync += draining.eq(-len(steps))
        with m.Elif(draining[-1]):
            m.d.sync += draining.eq(draining + 1)
        m.d.comb += self.drained.eq(~scanner.busy & ~draining[-1] & ~waiting)
        return m

    def _follow(self, m: Module, step: data.View) -> list[data.View]:
        """The step of each number of cycles ago. Synthesis keeps only the bits in use.

        A visit's address and question count only in a neuron's last step. Those are `beats` apart,
        so one register holds them for that many cycles. A new one begins at the first row.
        """
        geometry, steps = self.geometry, [step]
        for age in range(1, result_cycle(geometry)):
            before, step = step, Signal.like(step, name="step")
            m.d.comb += step.eq(delayed(m, before))
            for name in HELD * (geometry.beats > 1):
                held = before.visit[name]
                if age == 1 or (age - visit_cycle(geometry)) % geometry.beats == 0:
                    held = Signal.like(held, name=name)
                    with m.If(before.visit.last):
                        m.d.sync += held.eq(before.visit[name])
                m.d.comb += step.visit[name].eq(held)
            steps.append(step)
        return steps

    def _feed(self, m: Module, steps: list[data.View], vectors: Vectors) -> None:
        geometry, head = self.geometry, self.rows[0].up
        m.d.comb += [
            vectors.buffers.eq(steps[ACCESS].buffers),
            vectors.beat.eq(steps[ACCESS].beat),
            *(head.queries[n].eq(query) for n, query in enumerate(vectors.queries)),
            head.first.eq(steps[ACCESS + READ_CYCLES].first),
            head.lsup.eq(self.settings.lsup if geometry.norm == "both" else 0),
        ]

        # A write waits for its vector, in the rest that follows every store.
        reading, writing = steps[ACCESS - 1].access, steps[ACCESS - 1 + READ_CYCLES].access
        access = Signal.like(head.access)
        m.d.sync += access.eq(Mux(writing.write, writing, reading)), access.write.eq(writing.write)
        m.d.comb += head.access.eq(access)
        m.d.comb += head.write.eq(delayed(m, writes(writing, 0)))

    def _visit(self, m: Module, steps: list[data.View], last_match: data.View) -> None:
        geometry, head = self.geometry, self.judges[0].up
        m.d.comb += [
            head.settings.eq(self.settings),
            head.last_match.eq(last_match),
            head.record.eq(self.scanner.record),
            self.scanner.stored.eq(steps[visit_cycle(geometry) + VERDICT].visit.store),
        ]
        slot, last = steps[visit_cycle(geometry) - 1].visit.address.slot, last_match.address
        passed = Mux(slot < last.slot, geometry.rows, Mux(slot == last.slot, last.row + 1, 0))
        m.d.comb += head.visit.eq(steps[visit_cycle(geometry)].visit)
        m.d.comb += head.visit.passed.eq(delayed(m, passed))

    def _returned(self, m: Module, value: Any) -> Any:
        return delayed(m, value, foot_cycles(self.geometry) - self.geometry.rows)

    def _fetch(self, m: Module, steps: list[data.View], vectors: Vectors) -> None:
        geometry, last_row = self.geometry, self.rows[-1]
        at_foot = ACCESS + READ_CYCLES + geometry.rows

        def component(groups: Value) -> Value:
            group = steps[at_foot].access.lane[GROUP_BITS:]
            chosen = delayed(m, part_of(groups, group, geometry.stored_bits), SELECT_CYCLES)
            return self._returned(m, chosen)

        vector = picked(geometry, last_row.up.queries[0], steps[at_foot - 1].access.lane)
        step = steps[fetched_cycle(geometry)]
        m.d.comb += [
            self.fetched.valid.eq(step.fetch),
            self.fetched.last.eq(step.final),
            self.fetched.prototype.eq(component(last_row.down.picked)),
            self.fetched.vector.eq(component(delayed(m, vector))),
            vectors.rewrite.lanes.valid.eq(self.rewrite.valid),
            vectors.rewrite.lanes.payload.eq(self.rewrite.payload),
        ]
        with m.If(steps[0].fetch):
            m.d.sync += vectors.rewrite.buffer.eq(jobs.spare(steps[0].buffers[0]))
        record = self._returned(m, self.judges[-1].down.record)
        with m.If(steps[visit_cycle(geometry) + VERDICT + foot_cycles(geometry)].fetch):
            m.d.sync += self.record.eq(record)

    def _collect(self, m: Module, steps: list[data.View], last_match: data.View) -> Signal:
        """Merge the slots of each scan into its result. Returns whether any result is awaited."""
        geometry, scanner = self.geometry, self.scanner
        arriving, merged = steps[-2:]
        result = structured(jobs.result(geometry))
        m.d.comb += result.extra_queries.eq(merged.extra_queries)
        for n, match in enumerate(self.judges[-1].down.matches):
            best = structured(geometry.match)
            earlier, later = Signal.like(best, name="earlier"), Signal.like(best, name="later")
            m.d.comb += earlier.eq(best), result.matches[n].eq(best)
            m.d.comb += later.eq(self._returned(m, match))
            if geometry.turns == 1:
                m.d.comb += later.address.slot.eq(arriving.visit.address.slot)
            with m.If(merged.final):  # the search starts again
                m.d.comb += earlier.found.eq(0), earlier.preferred.eq(0)
                m.d.comb += earlier.disputed.eq(0), earlier.tally.eq(0)
            m.d.sync += best.eq(better_of(m, earlier, later))
        with m.If(merged.final):
            m.d.sync += last_match.eq(result.matches[0])

        results = queued(m, "results", self.backlog, merged.final, result)
        wiring.connect(m, results, wiring.flipped(self.results))
        # The pipeline never stalls: a place in the FIFO is booked before a result is begun.
        booked, waiting, full = Signal(range(self.backlog + 1)), Signal(), Signal()
        freed = delayed(m, moves(self.results))
        m.d.sync += booked.eq(booked + scanner.finishing - freed)
        m.d.sync += full.eq(~freed & (full | scanner.finishing & (booked == self.backlog - 1)))
        m.d.comb += scanner.may_finish.eq(~full), waiting.eq(booked != 0)
        return waiting
