"""The controller that reads, writes and forgets neurons for the host."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream

from ..lib.pipeline import delayed, moves
from ..lib.ports import outputs
from ..protocol import WORD_BITS, Op, WordStream
from . import jobs
from .geometry import Geometry
from .jobs import Action

# A word of a READ is gathered in one cycle, and given in the next.
WORD_CYCLES = 2
# From then until the next word is asked for. It keeps the host's `ready` from the scanner.
ASK_CYCLES = 1
# The state that sees a READ, and the one that issues a WRITE's job.
STATE_CYCLES = 1


class HostPort(jobs.Controller):
    """Carries out READ, WRITE and FORGET, one at a time.

    WRITE replaces a committed neuron or appends the next, and ignores any other index. READ of a
    free neuron gives zeros. `ArrayConfig.read_cycles` and `write_cycles` give the intervals.

    Ports:
        those of `jobs.controller_ports`.
        words (out): the reply to a READ.
        forget (out): pulses for a FORGET.
    """

    words: stream.Interface
    forget: Signal

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        super().__init__(jobs.controller_ports(geometry) | outputs(words=WordStream, forget=1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, request, job = self.geometry, self.requests.payload, self.jobs.payload
        count, committed, appendable = self.room.count, Signal(), Signal()
        m.d.sync += committed.eq(request.value < count), self.forget.eq(0)
        m.d.sync += appendable.eq((request.value == count) & (count != geometry.neurons))

        # Long division by the rows, a bit a clock: the index shifts out as the slot shifts in.
        slot, row = Signal(geometry.index_bits), Signal(range(geometry.rows))
        bits_left = Signal(range(len(slot)))
        m.d.comb += job.address.slot.eq(slot), job.address.row.eq(row)
        m.d.comb += job.buffers[0].eq(request.buffer), job.record.eq(request.record)

        # The pipeline cannot wait for the host, so a FETCH is let through one word at a time.
        width, lanes = geometry.stored_bits, WORD_BITS // geometry.stored_bits
        word, filled = Signal(WORD_BITS), Signal(range(lanes))
        to_ask = Signal(range(-1, lanes))  # less one, so that its sign holds the scanner
        m.d.comb += self.words.payload.eq(word), self.hold.eq(to_ask[-1])
        with m.If(self.asked):
            m.d.sync += to_ask.eq(to_ask - 1)
        with m.If(moves(self.words)):
            m.d.sync += self.words.valid.eq(0)
        with m.If(delayed(m, moves(self.words), ASK_CYCLES)):
            m.d.sync += word.eq(0), to_ask.eq(lanes - 1)
        with m.If(self.fetched.valid):
            for lane in range(lanes):
                with m.If(committed & (filled == lane)):
                    m.d.sync += word.word_select(lane, width).eq(self.fetched.prototype)
            m.d.sync += filled.eq(filled + 1)
            with m.If(self.fetched.last | (filled == lanes - 1)):
                m.d.sync += self.words.valid.eq(1), filled.eq(0)

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(~self.words.valid)
                m.d.sync += slot.eq(request.value), row.eq(0), bits_left.eq(len(slot) - 1)
                with m.If(self.requests.valid & (request.op == Op.FORGET)):
                    m.d.sync += self.forget.eq(1)
                    m.next = "done"
                with m.Elif(self.requests.valid & ~self.words.valid):
                    m.next = "divide"

            with m.State("divide"):
                partial = Cat(slot[-1], row)
                fits = partial >= geometry.rows
                m.d.sync += row.eq(Mux(fits, partial - geometry.rows, partial))
                m.d.sync += slot.eq(Cat(fits, slot)), bits_left.eq(bits_left - 1)
                with m.If((bits_left == 0) & (request.op == Op.READ)):
                    m.next = "read"
                with m.Elif(bits_left == 0):
                    m.next = "write"

            with m.State("write"):
                m.d.comb += self.jobs.valid.eq(committed | appendable)
                m.d.comb += job.action.eq(Mux(committed, Action.STORE, Action.APPEND))
                with m.If(self.jobs.ready):
                    m.next = "done"

            with m.State("read"):
                m.d.comb += self.jobs.valid.eq(1), job.action.eq(Action.FETCH)
                m.d.sync += to_ask.eq(lanes - 1)
                with m.If(self.jobs.ready):
                    m.next = "record 0"

            words = geometry.record_words
            for index in range(words):
                with m.State(f"record {index}"), m.If(self.results.valid & ~self.words.valid):
                    bits = self.record.as_value()[WORD_BITS * index : WORD_BITS * (index + 1)]
                    m.d.sync += word.eq(Mux(committed, bits, 0)), self.words.valid.eq(1)
                    m.d.comb += self.results.ready.eq(index == words - 1)
                    m.next = "done" if index == words - 1 else f"record {index + 1}"

            with m.State("done"):
                m.d.comb += self.requests.ready.eq(1)
                m.next = "idle"
        return m
