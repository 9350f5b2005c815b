"""Small pieces that pipelines are made of."""

from typing import Any

from amaranth import Module, Mux, Signal, Value, tracer


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, some cycles later. Data needs no reset; whatever says that it is valid does."""
    # Named after the caller's variable, as a Signal is, so that waveforms can be read.
    name = tracer.get_var_name(default="delayed")
    for _ in range(cycles):
        stage = Signal.like(value, name=name, reset_less=not reset)
        m.d.sync += stage.eq(value)
        value = stage
    return value


def next_in_ring(value: Value, size: int) -> Value:
    return Mux(value == size - 1, 0, value + 1)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
