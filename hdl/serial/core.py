"""A core at the far end of a serial line: all of a board's logic but its clock."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..config import CoreConfig
from ..core import Core
from ..protocol import Image
from .framing import Deframer, Framer
from .session import Session
from .uart import MIN_CYCLES_PER_BIT, Receiver, Transmitter
from .wire import Response, buffer_bytes


class SerialCore(wiring.Component):
    """`cycles_per_bit` is the clock rate over the baud rate, and need not be whole."""

    rx: Signal
    tx: Signal
    busy: Signal

    def __init__(
        self, config: CoreConfig, image: Image | None = None, *, cycles_per_bit: float
    ) -> None:
        most = 2 ** Response["cycles_per_bit"].width - 1
        if not MIN_CYCLES_PER_BIT <= cycles_per_bit <= most:
            raise ValueError(f"a bit must last from {MIN_CYCLES_PER_BIT} to {most:,} cycles")
        self.core = Core(config, image)
        self._cycles_per_bit = cycles_per_bit
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.core.config
        buffer = buffer_bytes(config)
        m.submodules.receiver = receiver = Receiver(self._cycles_per_bit)
        # An ECP5 has RAM in its LUTs, which leaves every block to the model.
        m.submodules.deframer = deframer = Deframer(buffer, block_ram=config.family != "ecp5")
        m.submodules.session = session = Session(int(self._cycles_per_bit), buffer)
        m.submodules.core = self.core
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._cycles_per_bit)

        m.d.comb += receiver.line.eq(self.rx), self.tx.eq(transmitter.line)
        m.d.comb += deframer.byte.eq(receiver.byte), deframer.valid.eq(receiver.valid)
        m.d.comb += self.busy.eq(self.core.busy)
        wiring.connect(m, deframer.frames, session.requests)
        wiring.connect(m, session.commands, self.core.commands)
        wiring.connect(m, self.core.replies, session.replies)
        wiring.connect(m, session.responses, framer.frames)
        wiring.connect(m, framer.bytes, transmitter.bytes)
        return m
