"""The session between a host and a board, which is the same on every link.

A frame is some words and their CRC-32. The host sends a Request, a Ticket and whole commands; the
board answers with a Response, the Ticket that it was expecting, and the core's replies. It runs a
frame only if the check passes and the ticket is the expected one. No ticket is expected twice, so
no command is ever run damaged, twice, or out of turn.
"""

from typing import Any

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc import Processor, catalog
from amaranth.utils import exact_log2

from .lib.pipeline import delayed, moves
from .lib.ports import inputs, outputs
from .protocol import WORD_BITS, WORD_BYTES, CommandPort, CommandSignature

VERSION = 2

# A `hello` has no commands. In place of `reply_words` it names the session that it begins.
Request = data.StructLayout({"reply_words": 16, "tag": 8, "hello": 1})
Response = data.StructLayout(
    {"cycles_per_bit": 16, "tag": 8, "buffer_log2": 4, "version": 3, "accepted": 1}
)
# A board wakes up in session 0, which no host uses.
Ticket = data.StructLayout({"number": 16, "session": 16})

HEADER_BYTES = 2 * WORD_BYTES
CHECK_BYTES = 4

# A frame is its words, then one transfer with `end` set, whose word means nothing.
Part = data.StructLayout({"word": WORD_BITS, "end": 1})
FrameStream = stream.Signature(Part)


def frame_checker(m: Module, bits: int, restart: Value) -> Processor:
    """A frame's CRC, which takes so many `bits` at a time."""
    checker = catalog.CRC32_ETHERNET(data_width=bits).create()
    m.submodules.checker = ResetInserter(restart)(checker)
    return checker


class Session(wiring.Component):
    """Gives a frame's commands to the core if its ticket is the expected one, and answers it.

    The response starts once the ticket has been read, and goes out while the commands go in. It
    ends when both are done, and only then is the next frame begun. A command word takes three
    cycles or more, and a reply word four. A frame too short to hold a ticket gets no response.
    `cycles_per_bit` and `buffer` are only reported, so that the host can pace itself.

    Ports:
        requests: sound frames from the host.
        responses: frames for the host. Its `ready` may rise only while `valid` is high.
        port: to the core.
    """

    requests: stream.Interface
    responses: stream.Interface
    port: CommandPort

    def __init__(self, cycles_per_bit: Value | int, buffer: int) -> None:
        self._facts = {
            "cycles_per_bit": cycles_per_bit,
            "buffer_log2": exact_log2(buffer),
            "version": VERSION,
        }
        super().__init__(
            inputs(requests=FrameStream) | outputs(responses=FrameStream, port=CommandSignature)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming, outgoing = self.requests.payload, self.responses.payload
        commands, replies = self.port.commands, self.port.replies
        request: Any = Signal(Request, reset_less=True)
        expected: Any = Signal(Ticket)
        accepted, owed = Signal(), Signal()
        m.d.sync += owed.eq(accepted & ~request.hello & (request.reply_words != 0))

        response: Any = Signal(Response)
        m.d.comb += [response[name].eq(value) for name, value in self._facts.items()]
        m.d.comb += response.tag.eq(request.tag), response.accepted.eq(accepted)

        # The rest of a frame goes to the core, or nowhere, while the response is being sent.
        reading = Signal()
        m.d.comb += commands.payload.eq(incoming.word)
        with m.If(commands.ready):
            m.d.sync += commands.valid.eq(0)
        taken = Signal()
        passed = delayed(m, moves(commands), reset=True)  # apart, since the core's ready is late
        m.d.comb += self.requests.ready.eq(taken | passed)
        m.d.sync += taken.eq(0)
        waiting = Signal()
        m.d.comb += waiting.eq(self.requests.valid & ~self.requests.ready)
        with m.If(reading & waiting & ~commands.valid):
            with m.If(accepted & ~incoming.end):
                m.d.sync += commands.valid.eq(1)
            with m.Else():
                m.d.sync += taken.eq(1), reading.eq(~incoming.end)

        offering = Signal()
        m.d.sync += self.responses.valid.eq(offering & ~self.responses.ready)
        m.d.comb += outgoing.word.eq(replies.payload)
        m.d.sync += replies.ready.eq(0)
        with m.FSM():
            with m.State("request"), m.If(waiting):
                m.d.sync += request.eq(incoming.word), taken.eq(1)
                with m.If(~incoming.end):
                    m.next = "ticket"
            with m.State("ticket"), m.If(waiting):
                m.d.sync += accepted.eq(expected.as_value() == incoming.word)
                m.d.sync += taken.eq(1), reading.eq(~incoming.end)
                m.next = "request"
                with m.If(~incoming.end):
                    m.next = "response"
            with m.State("response"):
                m.d.comb += outgoing.word.eq(response), offering.eq(1)
                with m.If(self.responses.ready):
                    m.next = "expected"
            with m.State("expected"):
                m.d.comb += outgoing.word.eq(expected), offering.eq(1)
                with m.If(self.responses.ready):
                    m.d.sync += expected.number.eq(expected.number + accepted)
                    with m.If(accepted & request.hello):
                        m.d.sync += expected.session.eq(request.reply_words)
                    m.next = "next"
            with m.State("next"):
                with m.If(owed):
                    m.next = "reply"
                with m.Elif(~reading):
                    m.next = "end"
            with m.State("reply"):
                m.d.comb += offering.eq(replies.valid)
                with m.If(self.responses.ready):
                    m.d.sync += request.reply_words.eq(request.reply_words - 1)
                    m.d.sync += replies.ready.eq(1)
                    m.next = "count"
            with m.State("count"):
                m.next = "next"
            with m.State("end"):
                m.d.comb += outgoing.end.eq(1), offering.eq(1)
                with m.If(self.responses.ready):
                    m.next = "request"
        return m
