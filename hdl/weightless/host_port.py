"""The host's way to the memories: READ, WRITE and FORGET."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..pipeline import delayed
from ..protocol import WORD_BITS, Command, Image, Op, WordStream
from .config import ACCESS_CYCLES, WeightlessConfig, Window


def request_signature(config: WeightlessConfig) -> wiring.Signature:
    """What every memory overhears. Within a command only `valid` and a clear's `entry` change."""
    return wiring.Signature(
        {
            "valid": Out(1),
            "write": Out(1),
            "clear": Out(1),
            "entry": Out(range(max(config.entries, config.forget_cycles) + 1)),
            "data": Out(config.entry_bits),
        }
    )


def decode(
    m: Module, request: wiring.PureInterface, window: Window, *, cleared: bool = True
) -> tuple[Signal, Signal, Signal]:
    """A cycle later: whether the entry is in `window`, a pulse to act on it, and its offset.

    A clear counts through a power of two of entries, so the offset takes every value.
    """
    inside = (request.entry >= window.start) & (request.entry < window.stop)
    chosen = Mux(request.clear, cleared, inside)
    offset = Signal(range(window.size), reset_less=True)
    m.d.sync += offset.eq(request.entry - window.start)
    return delayed(m, chosen), delayed(m, chosen & request.valid, reset=True), offset


def baked(image: Image | None, window: Window) -> list[int]:
    """The entries that a memory starts with; none without an image."""
    if image is None:
        return []
    rows = image.entries[window.start : window.stop].astype("<u4")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


def packed(values: Sequence[int], bits: int, count: int) -> list[int]:
    """Words of `count` values, each cut to `bits` bits, the first lowest."""
    return [
        sum(value % 2**bits << bits * i for i, value in enumerate(values[start : start + count]))
        for start in range(0, len(values), count)
    ]


class HostPort(wiring.Component):
    """Takes one command at a time, and carries it out once the pipeline is `quiet`.

    `result` is the OR of the memories' results, each zero unless the entry is its own.
    """

    def __init__(self, config: WeightlessConfig) -> None:
        self.config = config
        super().__init__(
            {
                "commands": In(stream.Signature(Command)),
                "payload": In(WordStream),
                "quiet": In(1),
                "request": Out(request_signature(config)),
                "result": In(config.entry_bits),
                "entries": Out(stream.Signature(config.entry_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, request, command = self.config, self.request, self.commands.payload
        count = Signal(range(max(config.entry_words, ACCESS_CYCLES)))
        words = Signal(WORD_BITS * config.entry_words, reset_less=True)
        occupied, at_zero = Signal(), delayed(m, request.valid & (request.entry == 1))
        m.d.comb += self.commands.ready.eq(~occupied), request.data.eq(words)
        m.d.comb += self.entries.payload.eq(delayed(m, self.result))

        with m.FSM():
            with m.State("command"), m.If(self.commands.valid):
                m.d.sync += [
                    occupied.eq(1),
                    count.eq(0),
                    request.entry.eq(self._entry(command.value)),
                    request.write.eq(command.op != Op.READ),
                    request.clear.eq(command.op == Op.FORGET),
                ]
                with m.If(command.op == Op.WRITE):
                    m.d.sync += self.payload.ready.eq(1)
                    m.next = "payload"
                with m.Else():
                    m.next = "begin"

            with m.State("payload"), m.If(self.payload.valid):
                m.d.sync += words.eq(Cat(words[WORD_BITS:], self.payload.payload))
                m.d.sync += count.eq(count + 1)
                with m.If(count == config.entry_words - 1):
                    m.d.sync += self.payload.ready.eq(0)
                    m.next = "begin"

            with m.State("begin"):
                with m.If(request.clear):
                    m.d.sync += request.entry.eq(config.forget_cycles - 1), words.eq(0)
                with m.If(self.quiet):
                    m.d.sync += request.valid.eq(1), count.eq(0)
                    m.next = "request"

            with m.State("request"):
                with m.If(request.clear):
                    m.d.sync += request.entry.eq(request.entry - 1)
                with m.If(~request.clear | at_zero):
                    m.d.sync += request.valid.eq(0)
                    m.next = "wait"

            with m.State("wait"):
                m.d.sync += count.eq(count + 1)
                with m.If((count == ACCESS_CYCLES - 1) & request.write):
                    m.d.sync += occupied.eq(0)
                    m.next = "command"
                with m.Elif(count == ACCESS_CYCLES - 1):
                    m.next = "reply"

            with m.State("reply"):
                m.d.comb += self.entries.valid.eq(1)
                with m.If(self.entries.ready):
                    m.d.sync += occupied.eq(0)
                    m.next = "command"
        return m

    def _entry(self, value: Value) -> Value:
        """A number that is too wide for a request becomes the highest, which nothing holds."""
        bits = len(self.request.entry)
        return value[:bits] | value[bits:].any().replicate(bits)
