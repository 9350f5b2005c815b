"""The RBF engine: three controllers take turns at one datapath."""

from collections.abc import Callable

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ..core import engine_ports
from ..lib.layouts import structured
from ..lib.pipeline import any_of, delayed, moves, next_in_ring
from ..lib.ports import EnginePorts
from ..protocol import WORD_BITS, Image, Op, Status
from .datapath import Datapath
from .geometry import Geometry
from .host_port import HostPort
from .intake import Intake
from .jobs import Controller, Rule
from .recognizer import Recognizer


def indexing_cycles(geometry: Geometry) -> int:
    """To multiply a slot by the rows, unless that is a shift."""
    return int(geometry.rows.bit_count() > 1)


def answer_cycles(geometry: Geometry) -> int:
    """A cycle to take the match, and after its index is known, one for each of two words."""
    return 3 + indexing_cycles(geometry)


class Engine(EnginePorts):
    """Gives each request to its controller, and that controller the datapath.

    The rule has LEARN, the recognizer RECOGNIZE, and the host port the rest. Requests for one
    controller overlap. A change of controller waits for all to come to rest, and takes a cycle.
    A rule that is `tapped` has RECOGNIZE too, and then there is no recognizer.

    Ports:
        those of `core.engine_ports`.
    """

    def __init__(self, geometry: Geometry, rule: Rule, backlog: int, image: Image | None) -> None:
        self.geometry, self.rule = geometry, rule
        self.datapath = Datapath(geometry, backlog, image)
        super().__init__(engine_ports(geometry))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry = self.geometry
        m.submodules.intake = intake = Intake(geometry)
        m.submodules.datapath = datapath = self.datapath
        m.submodules.rule = rule = self.rule
        recognizers = [] if geometry.tapped else [Recognizer(geometry)]
        for recognizer in recognizers:
            m.submodules.recognizer = recognizer
            m.d.comb += recognizer.unheard.eq(self.unheard)
        m.submodules.host_port = host_port = HostPort(geometry)
        wiring.connect(m, wiring.flipped(self.commands), intake.commands)
        wiring.connect(m, wiring.flipped(self.payload), intake.payload)
        wiring.connect(m, intake.load, datapath.load)
        wiring.connect(m, intake.restore, datapath.restore)
        m.d.comb += [
            datapath.settings.eq(self.settings),
            datapath.forget.eq(host_port.forget),
            intake.cancel.eq(self.recover),
            rule.unheard.eq(self.unheard),
            *(theirs.eq(tap) for theirs, tap in zip(rule.taps, datapath.taps, strict=True)),
            rule.written.eq(self.written),
            self.status.count.eq(datapath.room.count),
            *(self.status[name].eq(rule.status[name]) for name in geometry.rule_status),
        ]

        missed = Signal.like(self.status.missed)
        m.d.comb += self.status.missed.eq(missed)
        with m.If(delayed(m, rule.missed)):
            m.d.sync += missed.eq(missed + 1)
        with m.If(host_port.forget):
            m.d.sync += missed.eq(0)

        answering = self._answer(m, [*recognizers, rule])
        with m.If(~answering):
            wiring.connect(m, host_port.words, wiring.flipped(self.replies))

        request = intake.requests.payload
        recognize = request.op == Op.RECOGNIZE
        recalled = recognize if geometry.tapped else recognize & rule.recalls & ~request.ranked
        for_rule = (request.op == Op.LEARN) | recalled
        wanted = Cat(for_rule, [recognize & ~for_rule] * len(recognizers), ~recognize & ~for_rule)
        controllers: list[Controller] = [rule, *recognizers, host_port]
        # One bit a controller. It changes hands only when all are at rest, so replies keep order.
        owner = Signal(len(controllers), init=1)
        at_rest = Cat(datapath.drained, ~answering, *(each.idle for each in controllers)).all()
        with m.If(intake.requests.valid & at_rest):
            m.d.sync += owner.eq(wanted)
        m.d.comb += self.idle.eq(at_rest & intake.idle)

        for owns, wants, controller in zip(owner, wanted, controllers, strict=True):
            m.d.comb += [
                controller.requests.payload.eq(request),
                controller.requests.valid.eq(intake.requests.valid & owns & wants),
                controller.jobs.ready.eq(datapath.jobs.ready),
                controller.results.payload.eq(datapath.results.payload),
                controller.results.valid.eq(datapath.results.valid & owns),
                controller.room.eq(datapath.room),
                controller.drained.eq(datapath.drained),
                controller.asked.eq(datapath.asked & owns),
                controller.fetched.eq(datapath.fetched),
                controller.fetched.valid.eq(datapath.fetched.valid & owns),
                controller.record.eq(datapath.record),
                controller.settings.eq(self.settings),
            ]
        driven: list[tuple[Value, Callable[[Controller], Value]]] = [
            (intake.requests.ready, lambda c: moves(c.requests)),
            (datapath.jobs.valid, lambda c: c.jobs.valid),
            (datapath.jobs.payload, lambda c: c.jobs.payload.as_value()),
            (datapath.results.ready, lambda c: c.results.ready),
            (datapath.hold, lambda c: c.hold),
            (datapath.rewrite.valid, lambda c: c.rewrite.valid),
            (datapath.rewrite.payload, lambda c: c.rewrite.payload),
        ]
        for port, output in driven:
            owned = (Mux(owns, output(c), 0) for owns, c in zip(owner, controllers, strict=True))
            m.d.comb += port.eq(any_of(owned))
        return m

    def _answer(self, m: Module, sources: list[Controller]) -> Signal:
        """Send each match as a reply. Returns whether one is being sent."""
        geometry = self.geometry
        match, extras, sending = structured(geometry.match), Signal.like(self.rule.extras), Signal()
        with m.If(~sending):
            m.d.sync += extras.eq(self.rule.extras)
            for source in sources:
                m.d.comb += source.answers.ready.eq(1)
                with m.If(source.answers.valid):
                    m.d.sync += match.eq(source.answers.payload), sending.eq(1)

        # Shifts and adds, so that no multiplier block is spent on a constant.
        shifts = [bit for bit in range(geometry.rows.bit_length()) if geometry.rows >> bit & 1]
        first = Value.cast(sum(match.address.slot << bit for bit in shifts))[: geometry.index_bits]
        index = delayed(m, first, indexing_cycles(geometry)) + match.address.row
        answer = structured(geometry.answer)
        m.d.comb += answer.distance.eq(-1), answer.neuron.eq(-1)
        m.d.comb += (answer[name].eq(extras[name]) for name in geometry.rule_answer)
        with m.If(match.found):
            m.d.comb += answer.distance.eq(match.distance), answer.neuron.eq(index)
            m.d.comb += answer.category.eq(match.category), answer.degenerate.eq(match.degenerate)
        with m.If(match.preferred):
            disputed = match.disputed & geometry.disputes
            m.d.comb += answer.status.eq(Mux(disputed, Status.UNCERTAIN, Status.IDENTIFIED))

        word, words = Signal(range(geometry.answer_words)), geometry.answer_words
        with m.If(sending & delayed(m, sending, indexing_cycles(geometry))):
            m.d.comb += self.replies.valid.eq(1)
            m.d.comb += self.replies.payload.eq(answer.as_value().word_select(word, WORD_BITS))
            with m.If(self.replies.ready):
                m.d.sync += word.eq(next_in_ring(word, words)), sending.eq(word != words - 1)
        return sending
