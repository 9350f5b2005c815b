"""What an array of a given geometry costs in cycles, and how it is put together."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from ..config import Area
from ..lib.pipeline import ceil_div
from ..protocol import Image, Op
from . import area
from .datapath import RELEASE_CYCLES, fetched_cycle, job_cycles, result_cycle, visit_cycle
from .engine import Engine, answer_cycles, indexing_cycles
from .geometry import Geometry
from .host_port import ASK_CYCLES, STATE_CYCLES, WORD_CYCLES
from .intake import HEADER_CYCLES, REQUEST_CYCLES
from .jobs import Rule
from .judge import VERDICT
from .recognizer import GATHER_CYCLES, spent_cycles
from .scanner import RESUME_CYCLES

# What a time-out allows beyond twice the work that can be in hand.
SLACK_CYCLES = 1000


@dataclass(frozen=True, kw_only=True)
class ArrayConfig(Geometry):
    """A learning rule is a subclass: `fires`, `shrunk`, `rule` and `lesson_cycles` make it."""

    unit = "neurons"

    @abstractmethod
    def rule(self) -> Rule:
        """The controller that is given the lessons; see `jobs.rule_ports`."""

    @abstractmethod
    def lesson_cycles(self, count: int) -> int:
        """The longest steady interval between lessons, with `count` neurons committed."""

    def engine(self, image: Image | None) -> Engine:
        return Engine(self, self.rule(), self.places, image)

    def scan_cycles(self, count: int) -> int:
        return max(1, ceil_div(count, self.rows)) * self.beats

    @property
    def load_cycles(self) -> int:
        """A header, then a vector."""
        return HEADER_CYCLES + ceil_div(self.length, self.granule)

    @property
    def port_cycles(self) -> int:
        """The least interval between answers, however short the scan."""
        return max(self.load_cycles, answer_cycles(self))

    @property
    def round_trip(self) -> int:
        """From a scan's last slot until its place among the results is free again."""
        other_answers = answer_cycles(self) * (self.queries - 1) + spent_cycles(self)
        return self.beats + result_cycle(self) + other_answers + RELEASE_CYCLES

    @property
    def places(self) -> int:
        """How many scans' results can wait."""
        return self.backlog or ceil_div(self.round_trip, self.port_cycles)

    def match_cycles(self, count: int) -> float:
        """The steady interval between answers, with `count` neurons committed."""
        shared = max(self.scan_cycles(count), self.round_trip / self.places) / self.queries
        return max(shared, self.port_cycles)

    def match_latency(self, count: int) -> int:
        """The cycles that one vector alone keeps the core busy."""
        scan = self.scan_cycles(count) + job_cycles(self)
        return self.load_cycles + GATHER_CYCLES + scan + indexing_cycles(self) + self.answer_words

    def runner_up_cycles(self, count: int) -> int:
        """What each further rank adds."""
        return self.scan_cycles(count) + job_cycles(self) + spent_cycles(self) + RELEASE_CYCLES

    @property
    def read_cycles(self) -> int:
        """The interval between READs: a division, then a FETCH that rests after each word."""
        rests = (self.prototype_words - 1) * (fetched_cycle(self) + WORD_CYCLES + ASK_CYCLES)
        fetch = self.length + rests + job_cycles(self)
        return STATE_CYCLES + self.index_bits + fetch + WORD_CYCLES * self.record_words

    @property
    def write_cycles(self) -> int:
        """The interval between WRITEs: the slowest of the intake, the division and the store."""
        store = self.beats + visit_cycle(self) + VERDICT + RESUME_CYCLES
        control = REQUEST_CYCLES + self.index_bits + STATE_CYCLES
        load = HEADER_CYCLES + self.length if self.fraction_bits else self.load_cycles
        return max(max(load, control) + self.record_words, store)

    @property
    def cycles_per_match(self) -> float:
        return self.match_cycles(self.neurons)

    @property
    def cycles_per_learn(self) -> float:
        return self.lesson_cycles(self.neurons - 1)

    def cycles_at_most(self, op: Op) -> int:
        return {
            Op.LEARN: self.lesson_cycles(self.neurons),
            Op.RECOGNIZE: self.match_latency(self.neurons),
            Op.READ: self.read_cycles,
        }.get(op, self.write_cycles)

    @property
    def patience(self) -> int:
        # Every buffer may hold a command that gives no reply.
        return SLACK_CYCLES + 2 * self.buffers * max(map(self.cycles_at_most, Op))

    def area(self) -> Area:
        return area.estimate(self, self.places)

    def shapes(self) -> Iterator[Self]:
        for shape in area.shapes(self):
            config = replace(self, **shape, backlog=1)
            # An ECP5's LUTs hold a long queue as cheaply as a short one, so a part-full array
            # keeps up with its input there. An iCE40 has only what a full one needs.
            scan = config.scan_cycles(self.neurons) * (self.family == "ice40")
            interval = max(scan, config.queries * config.port_cycles)
            yield replace(config, backlog=ceil_div(config.round_trip, interval))
