"""Small pieces that pipelines are made of."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from amaranth import Const, Module, Mux, Signal, Value, tracer
from amaranth.lib import stream
from amaranth.lib.fifo import SyncFIFO

T = TypeVar("T")


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, some cycles later. Data needs no reset; whatever says that it is valid does."""
    # Named after the caller's variable, as a Signal is, so that waveforms can be read.
    name = tracer.get_var_name(default="delayed")
    for _ in range(cycles):
        stage = Signal.like(value, name=name, reset_less=not reset)
        m.d.sync += stage.eq(value)
        value = stage
    return value


def subtrahend(m: Module, value: Value, inverted: bool) -> Value:
    """`value`, a cycle later, from a register that may hold it `inverted`.

    An iCE40's adder cannot invert what it subtracts, but the LUT before each flip-flop can.
    """
    return ~delayed(m, ~value) if inverted else delayed(m, value)


def lanes_of(word: Value, width: int) -> list[Value]:
    """Its whole parts of this width, the lowest first."""
    return [word[at : at + width] for at in range(0, len(word) - width + 1, width)]


def part_of(word: Value, index: Value, width: int) -> Value:
    """`word.word_select`, which would multiply the index and shift it all, as multiplexers."""
    parts = [word[at : at + width] for at in range(0, len(word), width)]
    for bit in index:
        pairs = zip(parts[1::2], parts[::2], strict=False)
        parts = [*(Mux(bit, *pair) for pair in pairs), *parts[len(parts) & ~1 :]]
    return parts[0]


def tree(leaves: Iterable[T], join: Callable[[T, T], T], stage: Callable[[T], T]) -> T:
    """Join neighbours until one is left. Each level goes through `stage`, an odd one out too."""
    level = list(leaves)
    while len(level) > 1:
        pairs = list(map(join, level[::2], level[1::2]))
        level = list(map(stage, pairs + level[2 * len(pairs) :]))
    return level[0]


def any_of(values: Iterable[Any]) -> Value:
    """The bitwise OR of the values, as a balanced tree."""
    return tree(list(values) or [Const(0)], operator.or_, Value.cast)


def moves(port: stream.Interface) -> Value:
    """High in a cycle in which the stream's payload is taken."""
    return port.valid & port.ready


def queued(m: Module, name: str, depth: int, valid: Value, value: Any) -> stream.Interface:
    """Each `value` that was `valid`, from the next cycle on. No more than `depth` may wait."""
    if depth == 1:  # a plain register, which synthesis can share with its like
        given: stream.Interface = stream.Signature(len(Value.cast(value))).create(path=(name,))
        m.d.sync += given.valid.eq(valid | given.valid & ~given.ready)
        with m.If(valid):
            m.d.sync += given.payload.eq(value)
        return given
    m.submodules[name] = fifo = SyncFIFO(width=len(Value.cast(value)), depth=depth)
    m.d.comb += fifo.w_en.eq(valid), fifo.w_data.eq(value)
    return cast(stream.Interface, fifo.r_stream)


def exceeds(a: Value, b: Value) -> Value:
    """`a > b` as one carry chain. Yosys adds a test for equality to a comparison."""
    a, b = Value.cast(a), Value.cast(b)
    shared = min(len(a), len(b))
    if abs(len(a) - len(b)) < 3 or a.shape().signed or b.shape().signed:
        return (b - a)[-1]
    # The bits that only one has need no place in the chain.
    return a[shared:].any() | (b[:shared] - a[:shared])[-1] & ~b[shared:].any()


def next_in_ring(value: Value, size: int) -> Value:
    return Mux(value == size - 1, 0, value + 1)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
