"""The engine of both weightless cores: everything but the rule."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from ..core import engine_ports
from ..pipeline import any_of, delayed
from ..protocol import WORD_BITS, Image, Op
from .config import WeightlessConfig
from .encoder import Encoder
from .first_layer import FirstLayer, beats_signature, job_layout
from .host_port import HostPort, request_signature


def rule_ports(config: WeightlessConfig) -> dict[str, wiring.Member]:
    """A rule turns samples into jobs for the first layer, and its beats into answers."""
    # `taught` is one-hot. It and `others`, the rest of the classes in use, are ready early.
    sample = data.StructLayout({"lesson": 1, "taught": config.classes, "others": config.classes})
    return {
        "samples": In(stream.Signature(sample)),
        "jobs": Out(stream.Signature(job_layout(config))),
        "beats": In(beats_signature(config, config.counter_row, config.lanes)),
        # No more than `config.in_flight` are ever pending.
        "answers": Out(stream.Signature(config.answer)),
        "classes": In(config.category),
        "settings": In(config.settings),
        "busy": Out(1),
        "request": In(request_signature(config)),
        "result": Out(config.entry_bits),
    }


def queued(m: Module, config: WeightlessConfig, valid: Signal, value: Signal) -> stream.Interface:
    """Room for `value` from every answer in flight."""
    fifo = SyncFIFO(width=len(value), depth=config.in_flight)
    m.submodules += fifo
    m.d.comb += fifo.w_en.eq(valid), fifo.w_data.eq(value)
    return fifo.r_stream


class Engine(wiring.Component):
    """While one vector is swept, the next is encoded and earlier ones are still being answered."""

    def __init__(self, config: WeightlessConfig, rule: wiring.Component, image: Image | None):
        self.config, self.rule = config, rule
        self.encoder = Encoder(config, image)
        self.first_layer = FirstLayer(config, image)
        self.host = HostPort(config)
        super().__init__(engine_ports(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        m.submodules.encoder = encoder = self.encoder
        m.submodules.first_layer = first_layer = self.first_layer
        m.submodules.rule = rule = self.rule
        m.submodules.host = host = self.host

        wiring.connect(m, rule.jobs, first_layer.jobs)
        wiring.connect(m, first_layer.beats, rule.beats)
        memories = encoder, first_layer, rule
        wiring.connect(m, host.request, *(part.request for part in memories))
        m.d.comb += [
            first_layer.bits.eq(encoder.bits.payload),
            rule.classes.eq(self.status.classes),
            rule.settings.eq(self.settings),
            host.result.eq(any_of(part.result for part in memories)),
        ]
        for taker in encoder.words, host.payload:
            m.d.comb += taker.payload.eq(self.payload.payload), taker.valid.eq(self.payload.valid)
        m.d.comb += self.payload.ready.eq(encoder.words.ready | host.payload.ready)

        pending = self._admit_samples(m)
        replying = self._reply(m)

        draining = Signal(range(config.latency + 1))
        stirred = encoder.working | self.written.as_value().any()
        active = stirred | first_layer.running | rule.busy
        with m.If(active):
            m.d.sync += draining.eq(config.latency)
        with m.Elif(draining.any()):
            m.d.sync += draining.eq(draining - 1)
        quiet = delayed(m, ~(active | draining.any() | pending.any()))

        command = self.commands.payload
        is_sample = (command.op == Op.LEARN) | (command.op == Op.RECOGNIZE)
        free = encoder.start.ready & host.commands.ready
        m.d.comb += [
            self.commands.ready.eq(free),
            host.quiet.eq(quiet),
            encoder.start.valid.eq(self.commands.valid & free & is_sample),
            host.commands.valid.eq(self.commands.valid & free & ~is_sample),
            host.commands.payload.eq(command),
            self.idle.eq(quiet & ~stirred & ~replying & (host.commands.ready | host.payload.ready)),
        ]
        return m

    def _admit_samples(self, m: Module) -> Signal:
        """Pass encoded vectors to the rule, and count the classes. Returns the answers pending."""
        config, status, request = self.config, self.status, self.host.request
        bits, samples, answers = self.encoder.bits, self.rule.samples, self.rule.answers

        command = Signal.like(self.commands.payload, reset_less=True)
        with m.If(self.encoder.start.ready):
            m.d.sync += command.eq(self.commands.payload)
        category = command.value[: config.category.width]
        lesson = delayed(m, command.op == Op.LEARN)
        known = delayed(m, (command.value != 0) & (command.value <= config.classes))
        taught = delayed(m, Cat(category == i + 1 for i in range(config.classes)))
        in_use = Cat((status.classes > i) | (category > i) for i in range(config.classes))
        m.d.comb += [
            samples.payload.lesson.eq(lesson),
            samples.payload.taught.eq(taught),
            samples.payload.others.eq(delayed(m, in_use) & ~taught),
        ]

        # A lesson waits for the answers before it, since it may bring a new class into use.
        pending = Signal(range(config.in_flight + 1))
        ignored = delayed(m, lesson & ~known)
        allowed = delayed(m, Mux(lesson, known & (pending == 0), pending != config.in_flight))
        m.d.comb += samples.valid.eq(bits.valid & allowed)
        taken = delayed(m, samples.valid & samples.ready, reset=True)
        # An answer covers every class, so each runner-up that is asked for is the answer again.
        again = delayed(m, (command.op == Op.RECOGNIZE) & (command.value != 0))
        m.d.comb += bits.ready.eq(samples.ready & allowed & ~again | ignored)
        with m.If(taken & again):
            m.d.sync += command.value.eq(command.value - 1)
        m.d.sync += pending.eq(pending + (taken & ~lesson) - (answers.valid & answers.ready))

        highest = Signal.like(category)
        dropped = delayed(m, bits.valid & ignored, reset=True)
        with m.If(request.valid & request.clear):
            m.d.sync += highest.eq(0), status.ignored.eq(0)
        with m.Elif(dropped):
            m.d.sync += status.ignored.eq(status.ignored + 1)
        with m.Elif(taken & lesson & (category > highest)):
            m.d.sync += highest.eq(category)
        wanted = self.settings.min_classes
        floor = delayed(m, Mux(wanted > config.classes, config.classes, wanted)[: len(category)])
        m.d.sync += status.classes.eq(Mux(floor > highest, floor, highest))
        return pending

    def _reply(self, m: Module) -> Signal:
        """Send answers and entries a word at a time. Returns whether any word is left."""
        config = self.config
        sources = (self.rule.answers, config.answer_words), (self.host.entries, config.entry_words)
        left = Signal(max(count for _, count in sources))
        words = Signal(WORD_BITS * len(left), reset_less=True)
        m.d.comb += self.replies.payload.eq(words), self.replies.valid.eq(left[0])
        with m.If(~left[0]):
            m.d.sync += words.eq(self.rule.answers.payload)
            for source, count in sources:
                m.d.comb += source.ready.eq(1)
                with m.If(source.valid):
                    m.d.sync += words.eq(source.payload), left.eq(2**count - 1)
        with m.Elif(self.replies.ready):
            m.d.sync += words.eq(words >> WORD_BITS), left.eq(left >> 1)
        return self.replies.valid
