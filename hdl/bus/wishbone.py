"""A core as a Wishbone B4 classic slave that never holds up the bus."""

from enum import Enum

from amaranth import Module, Signal
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out

from ..config import CoreConfig
from ..core import Core
from ..protocol import WORD_BITS, Image

QUEUE_WORDS = 16


class Address(Enum):
    COMMAND = 0
    REPLY = 1
    FLAGS = 2


Flags = data.StructLayout({"room": 8, "reply": 1, "overflow": 1, "underflow": 1})


class WishboneCore(wiring.Component):
    """Every access is acknowledged in its second cycle. Addresses count 32-bit words."""

    def __init__(self, config: CoreConfig, image: Image | None = None) -> None:
        self.core = Core(config, image)
        super().__init__(
            {
                "wb_cyc_i": In(1),
                "wb_stb_i": In(1),
                "wb_we_i": In(1),
                "wb_adr_i": In(2),
                "wb_dat_i": In(WORD_BITS),
                "wb_dat_o": Out(WORD_BITS),
                "wb_ack_o": Out(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=WORD_BITS, depth=QUEUE_WORDS)
        wiring.connect(m, queue.r_stream, core.commands)

        flags, overflow, underflow = Signal(Flags), Signal(), Signal()
        m.d.comb += [
            flags.room.eq(QUEUE_WORDS - queue.level),
            flags.reply.eq(core.replies.valid),
            flags.overflow.eq(overflow),
            flags.underflow.eq(underflow),
            queue.w_data.eq(self.wb_dat_i),
            self.irq.eq(core.replies.valid),
        ]

        requested, served = self.wb_cyc_i & self.wb_stb_i, Signal()
        m.d.sync += served.eq(requested & ~served), self.wb_dat_o.eq(0)
        m.d.comb += self.wb_ack_o.eq(requested & served)
        with m.If(requested & ~served), m.Switch(self.wb_adr_i):
            with m.Case(Address.COMMAND), m.If(self.wb_we_i):
                m.d.comb += queue.w_en.eq(1)
                m.d.sync += overflow.eq(overflow | ~queue.w_rdy)
            with m.Case(Address.REPLY), m.If(~self.wb_we_i):
                m.d.comb += core.replies.ready.eq(1)
                m.d.sync += self.wb_dat_o.eq(core.replies.payload)
                m.d.sync += underflow.eq(underflow | ~core.replies.valid)
            with m.Case(Address.FLAGS):
                m.d.sync += self.wb_dat_o.eq(flags)
                with m.If(self.wb_we_i):
                    m.d.sync += overflow.eq(0), underflow.eq(0)
        return m
