"""From the words of a vector to its bits, binary or thermometer."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..pipeline import delayed, exceeds, next_in_ring
from ..protocol import WORD_BITS, WORD_BYTES, Image, WordStream
from .config import WeightlessConfig
from .host_port import baked, decode, packed, request_signature
from .parts import table


class Encoder(wiring.Component):
    """After `start`, takes one vector's words and offers its bits until they are taken.

    `working` is low while it only waits, for a start or for words.
    """

    def __init__(self, config: WeightlessConfig, image: Image | None) -> None:
        self.config, self.image = config, image
        super().__init__(
            {
                "start": In(stream.Signature(0)),
                "words": In(WordStream),
                "bits": Out(stream.Signature(config.bits)),
                "working": Out(1),
                "request": In(request_signature(config)),
                "result": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        chunks = config.vector_words * config.phases
        chunk = Signal(range(max(chunks, 2)))
        phase = chunk[: exact_log2(config.phases)]
        receiving, occupied = Signal(), Signal()

        m.d.comb += self.start.ready.eq(~occupied)
        with m.If(self.start.valid & self.start.ready):
            m.d.sync += receiving.eq(1), occupied.eq(1), self.words.ready.eq(config.phases == 1)

        advance, last = receiving & self.words.valid, chunk == chunks - 1
        with m.If(advance):
            m.d.sync += chunk.eq(next_in_ring(chunk, chunks)), receiving.eq(~last)
            m.d.sync += self.words.ready.eq(~last & (phase + 1)[: len(phase)].all())

        if config.encoding == "binary":
            coded, stride, kept = delayed(m, self.words.payload, 2), 8, slice(None, None, -1)
        else:
            coded = self._compare(m, chunk, phase)
            stride, kept = config.slots, slice(config.levels)
        code = Signal(len(coded) * chunks, reset_less=True)
        with m.If(delayed(m, advance, 2, reset=True)):
            m.d.sync += code.eq(Cat(code[len(coded) :], coded))
        by_byte = (code[stride * i : stride * (i + 1)][kept] for i in range(config.length))
        m.d.comb += self.bits.payload.eq(Cat(by_byte))

        with m.If(delayed(m, advance & last, 2, reset=True)):
            m.d.sync += self.bits.valid.eq(1)
        with m.If(self.bits.valid & self.bits.ready):
            m.d.sync += self.bits.valid.eq(0), occupied.eq(0)
        m.d.comb += self.working.eq(occupied & ~receiving)
        return m

    def _compare(self, m: Module, chunk: Signal, phase: Value) -> Value:
        """Two cycles later: whether this chunk's bytes exceed each of their thresholds."""
        config, request = self.config, self.request
        comparators = config.comparators
        m.submodules.thresholds = memory = table(
            config.family,
            8 * comparators,
            config.vector_words * config.phases,
            self._initial_thresholds(),
        )
        read, write = memory.read_port(), memory.write_port(granularity=8)

        chosen, act, offset = decode(m, request, config.threshold_window, cleared=False)
        column, row = offset[: exact_log2(comparators)], offset[exact_log2(comparators) :]
        m.d.comb += [
            read.addr.eq(Mux(act, row, chunk)),
            write.addr.eq(row),
            write.data.eq(request.data[:8].replicate(comparators)),
            write.en.eq((act & request.write) << column),
        ]
        thresholds = delayed(m, read.data)
        with m.If(delayed(m, act, 2)):
            m.d.sync += self.result.eq(thresholds.word_select(column, 8))
        with m.If(~chosen):
            m.d.sync += self.result.eq(0)

        width = WORD_BITS // min(config.phases, WORD_BYTES)
        values = delayed(m, self.words.payload.word_select(phase[-2:], width), 2)
        return Cat(
            exceeds(values.word_select(i // config.slots, 8), thresholds.word_select(i, 8))
            for i in range(comparators)
        )

    def _initial_thresholds(self) -> list[int]:
        """The image's, or else evenly spaced."""
        config = self.config
        even = [min(255 * (slot + 1) // (config.levels + 1), 255) for slot in range(config.slots)]
        thresholds = baked(self.image, config.threshold_window) or even * config.length
        return packed(thresholds, 8, config.comparators)
