"""The prover can say no."""

import pytest
from amaranth import Assert, Cover, Module, Signal

from tests.formal.prover import Refuted, prove


def counter(claim):
    m = Module()
    step, count = Signal(), Signal(3)
    with m.If(step & (count < 5)):
        m.d.sync += count.eq(count + 1)
    m.d.comb += claim(count)
    return m, [step]


def test_a_true_claim_is_proved():
    prove(*counter(lambda count: Assert(count <= 5)), depth=2, mode="prove")


def test_a_false_claim_is_refuted():
    with pytest.raises(Refuted):
        prove(*counter(lambda count: Assert(count < 5)), depth=7)


def test_a_state_out_of_reach_is_reported():
    with pytest.raises(Refuted):
        prove(*counter(lambda count: Cover(count == 6)), depth=8, mode="cover")
