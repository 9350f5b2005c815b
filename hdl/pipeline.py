"""Small pieces that pipelines are made of."""

from typing import Any

from amaranth import Module, Mux, Signal, Value


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, some cycles later. Data needs no reset; whatever says that it is valid does."""
    for _ in range(cycles):
        stage = Signal.like(value, name="delayed", reset_less=not reset)
        m.d.sync += stage.eq(value)
        value = stage
    return value


def next_in_ring(value: Value, size: int) -> Value:
    return Mux(value == size - 1, 0, value + 1)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
