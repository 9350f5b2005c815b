"""The rows in a chain, with the scanner at their head and the results at their foot."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In

from ..pipeline import delayed, delayed_byte
from ..protocol import Image
from . import jobs
from .geometry import Geometry
from .ranking import better_of
from .row import MERGE, READ_CYCLES, VERDICT, Row, writes
from .scanner import Scanner
from .vectors import Vectors, filler

# A step's address reaches the first row after this many cycles; its vectors take READ_CYCLES more.
ACCESS = 1


def visit_cycle(geometry: Geometry) -> int:
    """When a step's visit reaches the first row."""
    return ACCESS + geometry.levels + 2


def result_cycle(geometry: Geometry) -> int:
    """When the result of a final step can be taken."""
    return visit_cycle(geometry) + MERGE + geometry.rows + 2


class Datapath(wiring.Component):
    def __init__(self, geometry: Geometry, backlog: int, image: Image | None) -> None:
        self.geometry = geometry
        self.backlog = backlog
        entries = [] if image is None else list(image.entries.astype("<u4"))
        prototypes, records = (
            [int.from_bytes(entry[part].tobytes(), "little") for entry in entries]
            for part in (slice(geometry.vector_words), slice(geometry.vector_words, None))
        )
        self.scanner = Scanner(geometry, len(entries))
        self.rows = [
            Row(
                geometry, index, prototypes[index :: geometry.rows], records[index :: geometry.rows]
            )
            for index in range(geometry.rows)
        ]
        super().__init__(
            {
                **{name: member.flip() for name, member in jobs.datapath_ports(geometry).items()},
                "load": In(filler(geometry, geometry.granule)),
                "settings": In(geometry.settings),
                "forget": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        m.submodules.scanner = scanner = self.scanner
        m.submodules.vectors = vectors = Vectors(geometry)
        for index, row in enumerate(self.rows):
            m.submodules[f"row{index}"] = row
            if index:
                wiring.connect(m, self.rows[index - 1].down, row.up)
        wiring.connect(m, wiring.flipped(self.jobs), scanner.jobs)
        wiring.connect(m, wiring.flipped(self.load), vectors.load)
        m.d.comb += [
            scanner.limit.eq(self.settings.limit),
            scanner.forget.eq(self.forget),
            scanner.hold.eq(self.hold),
            self.room.eq(scanner.room),
            self.asked.eq(scanner.asked),
        ]

        # steps[n] is the scanner's step of n cycles ago. Synthesis keeps only the bits in use.
        steps = [scanner.step]
        while len(steps) < result_cycle(geometry):
            steps.append(delayed(m, steps[-1], reset=True))
        last_match = Signal(geometry.match, reset_less=True)
        self._feed(m, steps, vectors, last_match)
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

    def _feed(
        self, m: Module, steps: list[data.View], vectors: Vectors, last_match: data.View
    ) -> None:
        geometry, head = self.geometry, self.rows[0].up
        m.d.comb += [
            vectors.buffers.eq(steps[ACCESS].buffers),
            vectors.beat.eq(steps[ACCESS].beat),
            *(head.queries[n].eq(query) for n, query in enumerate(vectors.queries)),
            head.settings.eq(delayed(m, self.settings)),
            head.last_match.eq(last_match),
            head.record.eq(self.scanner.record),
            self.scanner.stored.eq(steps[visit_cycle(geometry) + VERDICT].visit.store),
        ]

        # A write waits for its vector, in the rest that follows every store.
        reading, writing = steps[ACCESS - 1].access, steps[ACCESS - 1 + READ_CYCLES].access
        access = Signal.like(head.access)
        m.d.sync += access.eq(Mux(writing.write, writing, reading)), access.write.eq(writing.write)
        m.d.comb += head.access.eq(access)
        m.d.comb += head.write.eq(delayed(m, writes(writing, 0), reset=True))

        slot, last = steps[visit_cycle(geometry) - 1].visit.address.slot, last_match.address
        passed = Mux(slot < last.slot, geometry.rows, Mux(slot == last.slot, last.row + 1, 0))
        m.d.comb += head.visit.eq(steps[visit_cycle(geometry)].visit)
        m.d.comb += head.visit.passed.eq(delayed(m, passed))

    def _fetch(self, m: Module, steps: list[data.View], vectors: Vectors) -> None:
        geometry, foot = self.geometry, self.rows[-1].down
        arrival = ACCESS + READ_CYCLES
        vector_byte = delayed_byte(m, vectors.queries[0], steps[arrival].access.lane)
        step = steps[arrival + 1 + geometry.rows]
        m.d.comb += [
            self.fetched.valid.eq(step.fetch),
            self.fetched.last.eq(step.final),
            self.fetched.prototype.eq(foot.byte),
            self.fetched.vector.eq(delayed(m, vector_byte, geometry.rows)),
            vectors.rewrite.bytes.valid.eq(self.rewrite.valid),
            vectors.rewrite.bytes.payload.eq(self.rewrite.payload),
        ]
        with m.If(steps[0].fetch):
            m.d.sync += vectors.rewrite.buffer.eq(jobs.spare(steps[0].buffers[0]))
        with m.If(steps[visit_cycle(geometry) + VERDICT + geometry.rows].fetch):
            m.d.sync += self.record.eq(foot.record)

    def _collect(self, m: Module, steps: list[data.View], last_match: data.View) -> Signal:
        """Merge the slots of each scan into its result. Returns whether any result is awaited."""
        geometry, scanner = self.geometry, self.scanner
        nearing, arriving, merged = steps[-3:]
        judged = delayed(m, nearing.visit.occupied != 0, reset=True)
        result = Signal(jobs.result(geometry))
        m.d.comb += result.extra_queries.eq(merged.extra_queries)
        for n, match in enumerate(self.rows[-1].down.matches):
            best, earlier, later = (
                Signal(geometry.match, name=name) for name in ("best", "earlier", "later")
            )
            m.d.comb += earlier.eq(best), later.eq(match), result.matches[n].eq(best)
            m.d.comb += later.address.slot.eq(arriving.visit.address.slot)
            # After a result the search starts again, and after a reset the chain holds rubbish.
            for view, void in ((earlier, merged.final), (later, ~judged)):
                with m.If(void):
                    m.d.comb += [
                        view[flag].eq(0) for flag in ("found", "preferred", "disputed", "tally")
                    ]
            m.d.sync += best.eq(better_of(m, earlier, later))
        with m.If(merged.final):
            m.d.sync += last_match.eq(result.matches[0])

        m.submodules.results = fifo = SyncFIFO(width=result.shape().size, depth=self.backlog)
        m.d.comb += [
            fifo.w_data.eq(result),
            fifo.w_en.eq(merged.final),
            fifo.r_en.eq(self.results.ready),
            self.results.valid.eq(fifo.r_rdy),
            self.results.payload.eq(fifo.r_data),
        ]
        # The pipeline never stalls: a place in the FIFO is booked before a result is begun.
        booked, waiting = Signal(range(self.backlog + 1)), Signal()
        freed = delayed(m, self.results.valid & self.results.ready, reset=True)
        m.d.sync += booked.eq(booked + scanner.finishing - freed)
        m.d.comb += scanner.may_finish.eq(booked != self.backlog), waiting.eq(booked != 0)
        return waiting
