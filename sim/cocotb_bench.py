"""The cocotb test that plays the host, at a core's pins. It runs inside the simulator.

It takes its orders from a `CocotbLink` over standard input, which is a socket.
"""

from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from random import Random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import First, RisingEdge, Timer
from cocotb.utils import get_sim_time

PERIOD = 10  # in the simulator's steps
# A core that has been quiet this long is left to run at the simulator's own speed.
DOZE_CYCLES = 4


class Host:
    def __init__(self, core: Any, stalls: float, seed: int, patience: int) -> None:
        self.core = core
        self.stalls, self.random, self.patience = stalls, Random(seed), patience
        self.offering = False
        self.waiting_reply: int | None = None
        core.rst.value = core.commands__valid.value = core.replies__ready.value = 0
        core.commands__payload.value = 0

    async def exchange(self, words: Sequence[int], expected: int) -> tuple[int, list[int]]:
        """How many words went in, and those that came out. They fall short if the core hangs."""
        sent, replies, last_move = 0, list[int](), _cycle()
        while sent < len(words) or len(replies) < expected:
            quiet = _cycle() - last_move
            if quiet > self.patience:
                break
            if quiet > DOZE_CYCLES:
                await self._doze(sent < len(words), len(replies) < expected)
            taken, reply = await self._clock(words[sent : sent + 1], len(replies) < expected)
            sent, replies[len(replies) :] = sent + taken, reply
            if taken or reply:
                last_move = _cycle()
        return sent, replies

    async def interrupt(self, words: Sequence[int], cycles: int) -> None:
        sent = 0
        for _ in range(cycles):
            taken, _reply = await self._clock(words[sent : sent + 1], wanted=False)
            sent += taken
        self.core.rst.value = 1
        await RisingEdge(self.core.clk)
        self.core.rst.value = 0
        self.offering, self.waiting_reply = False, None

    async def _clock(self, next_word: Sequence[int], wanted: bool) -> tuple[bool, list[int]]:
        """One cycle: whether the core took the word, and the word that it gave, if any."""
        core = self.core
        if not self.offering:
            self.offering = bool(next_word) and self._willing()
            # An idle bus carries rubbish, which the core must ignore.
            word = next_word[0] if self.offering else self.random.getrandbits(32)
            core.commands__valid.value, core.commands__payload.value = self.offering, word
        core.replies__ready.value = taking = wanted and self._willing()
        await RisingEdge(core.clk)

        # `int` refuses X and Z, so an undefined output fails the test.
        taken = self.offering and bool(int(core.commands__ready.value))
        self.offering &= not taken
        reply = int(core.replies__payload.value) if int(core.replies__valid.value) else None
        if self.waiting_reply not in (None, reply):
            raise AssertionError("the core withdrew or changed a reply before it was taken")
        self.waiting_reply = None if taking else reply
        return taken, [reply] if taking and reply is not None else []

    async def _doze(self, sending: bool, receiving: bool) -> None:
        """Sleep until a word could move, if none could at the last edge."""
        pins = [self.core.commands__ready] * sending + [self.core.replies__valid] * receiving
        if not any(int(pin.value) for pin in pins):
            await First(Timer(self.patience * PERIOD + 1), *map(RisingEdge, pins))

    def _willing(self) -> bool:
        return self.random.random() >= self.stalls


def _cycle() -> int:
    return int(get_sim_time()) // PERIOD


@cocotb.test()
async def serve(core: Any) -> None:
    link = Connection(0)
    host = Host(core, *link.recv())
    Clock(core.clk, PERIOD, impl="gpi").start(start_high=False)
    with suppress(EOFError):
        while True:
            method, *arguments = link.recv()
            link.send(await getattr(host, method)(*arguments))
