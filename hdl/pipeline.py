"""Small pieces that pipelines are made of."""

from collections.abc import Iterable
from typing import Any

from amaranth import Const, Module, Mux, Signal, Value, tracer


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, some cycles later. Data needs no reset; whatever says that it is valid does."""
    # Named after the caller's variable, as a Signal is, so that waveforms can be read.
    name = tracer.get_var_name(default="delayed")
    for _ in range(cycles):
        stage = Signal.like(value, name=name, reset_less=not reset)
        m.d.sync += stage.eq(value)
        value = stage
    return value


def delayed_byte(m: Module, word: Value, lane: Value) -> Value:
    """A byte of a wide word, a cycle later. The register splits the choice in two."""
    four = delayed(m, word.word_select(lane[2:], min(len(word), 32)))
    return four.word_select(delayed(m, lane[:2]), 8)


def any_of(values: Iterable[Any]) -> Value:
    """The bitwise OR of the values, as a balanced tree."""
    level = list(values) or [Const(0)]
    while len(level) > 1:
        pairs = [a | b for a, b in zip(level[::2], level[1::2], strict=False)]
        level = pairs + level[2 * len(pairs) :]
    return level[0]


def exceeds(a: Value, b: Value) -> Value:
    """`a > b` as one carry chain. Yosys adds a test for equality to a comparison."""
    return (b - a)[-1]


def next_in_ring(value: Value, size: int) -> Value:
    return Mux(value == size - 1, 0, value + 1)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
