"""Gathers each command's payload into a buffer, then passes the command on as a request."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..protocol import WORD_BITS, WORD_BYTES, Command, Op, WordStream
from . import jobs
from .geometry import Geometry
from .vectors import filler


class Intake(wiring.Component):
    """One vector loads while the request before it waits."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        super().__init__(
            {
                "commands": In(stream.Signature(Command)),
                "payload": In(WordStream),
                "load": Out(filler(geometry, geometry.granule)),
                "requests": Out(stream.Signature(jobs.request(geometry))),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        geometry, load, request = self.geometry, self.load, self.requests.payload
        op, value = Signal(Op), Signal.like(request.value, reset_less=True)
        buffer = Signal.like(load.buffer)
        m.d.comb += load.buffer.eq(buffer), self.idle.eq(~self.requests.valid)

        vacant = ~self.requests.valid
        with m.If(vacant):
            m.d.sync += request.op.eq(op), request.value.eq(value), request.buffer.eq(buffer)
            m.d.sync += request.ranked.eq(value != 0)
        with m.Elif(self.requests.ready):
            m.d.sync += self.requests.valid.eq(0)

        def pass_on() -> None:
            m.d.sync += self.requests.valid.eq(1), buffer.eq(buffer + 1)
            m.next = "header"

        part = Signal(range(WORD_BYTES // geometry.granule))
        m.d.comb += load.bytes.payload.eq(
            self.payload.payload.word_select(part, 8 * geometry.granule)
        )
        with m.FSM():
            with m.State("header"):
                header = self.commands.payload
                m.d.comb += self.commands.ready.eq(1)
                m.d.sync += op.eq(header.op), value.eq(header.value)
                with m.If(
                    self.commands.valid & header.op.as_value().matches(*geometry.payload_words)
                ):
                    m.next = "vector"
                with m.Elif(self.commands.valid):
                    m.next = "bare"

            with m.State("bare"):
                m.d.comb += self.idle.eq(0)
                with m.If(vacant):
                    pass_on()

            with m.State("vector"):
                may_load = vacant | ~load.last
                word_ends = load.last | (part == WORD_BYTES // geometry.granule - 1)
                m.d.comb += [
                    load.bytes.valid.eq(self.payload.valid & may_load),
                    self.payload.ready.eq(load.bytes.ready & may_load & word_ends),
                ]
                with m.If(load.bytes.valid & load.bytes.ready):
                    m.d.sync += part.eq(part + 1)
                    with m.If(load.last):
                        m.d.sync += part.eq(0)
                        with m.If(op == Op.WRITE):
                            m.next = "record 0"
                        with m.Else():
                            pass_on()

            words = geometry.record_words
            for index in range(words):
                with m.State(f"record {index}"):
                    bits = request.record.as_value()[WORD_BITS * index : WORD_BITS * (index + 1)]
                    m.d.comb += self.payload.ready.eq(1)
                    m.d.sync += bits.eq(self.payload.payload)
                    with m.If(self.payload.valid):
                        if index == words - 1:
                            pass_on()
                        else:
                            m.next = f"record {index + 1}"
        return m
