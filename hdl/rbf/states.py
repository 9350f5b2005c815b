"""States for a rule's FSM that give the datapath a job. The block's body describes the job."""

from collections.abc import Iterator
from contextlib import contextmanager

from amaranth import Module
from amaranth.lib import wiring

from .datapath import result_cycle
from .geometry import Geometry


def job_cycles(geometry: Geometry) -> int:
    """What `asking` spends on a job besides the job's own steps."""
    return result_cycle(geometry) + 3


@contextmanager
def issuing(m: Module, rule: wiring.Component, name: str, then: str) -> Iterator[None]:
    """Offer the job until it is taken."""
    with m.State(name):
        m.d.comb += rule.jobs.valid.eq(1)
        yield
        with m.If(rule.jobs.ready):
            m.next = then


@contextmanager
def asking(m: Module, rule: wiring.Component, name: str, then: str) -> Iterator[None]:
    """Issue the job, and take its result in the cycle before state `then`."""
    with issuing(m, rule, name, then=f"{name}: result"):
        yield
    with m.State(f"{name}: result"):
        m.d.comb += rule.results.ready.eq(1)
        with m.If(rule.results.valid):
            m.next = then
