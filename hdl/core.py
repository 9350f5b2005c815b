"""A core: the command decoder and the registers that all models share, around one engine."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .config import CoreConfig
from .protocol import WORD_BITS, Command, Image, Op, WordStream


def engine_ports(config: CoreConfig) -> dict[str, wiring.Member]:
    return {
        # Headers of FORGET, LEARN, RECOGNIZE, READ and WRITE. The payload follows its header.
        "commands": In(stream.Signature(Command)),
        "payload": In(WordStream),
        "replies": Out(WordStream),
        # Settings change only while the engine is idle. `written` pulses with each new value.
        "settings": In(config.settings),
        "written": In(data.StructLayout(dict.fromkeys(config.settings.members, 1))),
        "status": Out(config.status),
        # High when there is nothing to do until more words arrive.
        "idle": Out(1),
    }


class Core(wiring.Component):
    """Commands in, replies out. With an `image`, the core wakes up knowing that model."""

    commands: stream.Interface
    replies: stream.Interface
    busy: Signal

    def __init__(self, config: CoreConfig, image: Image | None = None) -> None:
        self.config = config
        self.engine = config.engine(image)
        self._initial_settings = {**config.defaults, **(image.settings if image else {})}
        super().__init__({"commands": In(WordStream), "replies": Out(WordStream), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        m.submodules.engine = engine = self.engine

        # A word is sorted as it enters, so that no decoding lies on the path of `ready`.
        word = Signal(WORD_BITS, reset_less=True)
        header = data.View(Command, word)
        command, payload, local, local_done = engine.commands, engine.payload, Signal(), Signal()
        waits = (command.valid & ~command.ready) | (payload.valid & ~payload.ready)
        m.d.comb += self.commands.ready.eq(~waits & (~local | local_done))
        m.d.comb += command.payload.eq(word), payload.payload.eq(word)

        op = data.View(Command, self.commands.payload).op
        is_local = op.as_value().matches(Op.IDENTIFY, Op.GET, Op.SET)
        in_payload, remaining = Signal(), Signal(range(max(config.payload_words.values())))
        with m.If(self.commands.ready):
            m.d.sync += [
                word.eq(self.commands.payload),
                payload.valid.eq(self.commands.valid & in_payload),
                command.valid.eq(self.commands.valid & ~in_payload & ~is_local),
                local.eq(self.commands.valid & ~in_payload & is_local),
            ]
            with m.If(self.commands.valid & in_payload):
                m.d.sync += remaining.eq(remaining - 1), in_payload.eq(remaining != 0)
            with m.Elif(self.commands.valid):
                for each, words in config.payload_words.items():
                    with m.If(op == each):
                        m.d.sync += remaining.eq(words - 1), in_payload.eq(1)

        m.d.comb += engine.replies.ready.eq(~self.replies.valid | self.replies.ready)
        with m.If(engine.replies.ready):
            m.d.sync += self.replies.payload.eq(engine.replies.payload)
            m.d.sync += self.replies.valid.eq(engine.replies.valid)

        # Waiting for the host is not counted, so a slow link does not inflate the figure.
        cycles = Signal(WORD_BITS)
        m.d.sync += self.busy.eq(~engine.idle | command.valid | payload.valid)
        with m.If(self.busy):
            m.d.sync += cycles.eq(cycles + 1)

        settings = Signal(config.settings, init=self._initial_settings)
        setting = Signal.like(engine.written)
        m.d.comb += engine.settings.eq(settings)
        m.d.sync += engine.written.eq(setting), setting.eq(0), local_done.eq(0)
        for name in config.settings.members:
            with m.If(setting[name]):
                m.d.sync += settings[name].eq(header.value)

        selected = Signal(WORD_BITS, reset_less=True)
        self._select(m, header, selected, cycles)
        with m.FSM():
            with m.State("idle"), m.If(local):
                m.next = "drain"

            with m.State("drain"), m.If(~self.busy & ~self.replies.valid):
                m.d.sync += local_done.eq(1)
                with m.If(header.op == Op.SET):
                    for name in config.settings.members:
                        m.d.sync += setting[name].eq(
                            header.register == config.registers.index(name)
                        )
                    m.next = "set"
                with m.Else():
                    m.next = "reply"

            with m.State("set"):
                m.next = "idle"

            with m.State("reply"):
                m.d.sync += self.replies.payload.eq(selected), self.replies.valid.eq(1)
                m.next = "idle"

        return m

    def _select(self, m: Module, header: data.View, selected: Signal, cycles: Signal) -> None:
        """Fetch the word that an IDENTIFY or a GET asks for; zero if there is none."""
        config, engine = self.config, self.engine
        registers = [
            cycles,
            *(engine.status[name] for name in config.status.members),
            *(engine.settings[name] for name in config.settings.members),
        ]
        m.d.sync += selected.eq(0)
        for op, words in ((Op.IDENTIFY, config.identity()), (Op.GET, registers)):
            with m.If(header.op == op), m.Switch(header.register):
                for number, value in enumerate(words):
                    with m.Case(number):
                        m.d.sync += selected.eq(value)
