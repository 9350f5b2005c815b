"""The array's parameters, and the widths and layouts that follow from them."""

from abc import abstractmethod
from dataclasses import dataclass
from math import gcd, isqrt
from typing import ClassVar, Literal

from amaranth import Module, Value
from amaranth.lib import data
from amaranth.utils import ceil_log2

from ..config import CoreConfig, check_range
from ..lib.memory import SPRAM_BITS, SPRAMS
from ..lib.pipeline import ceil_div, delayed
from ..protocol import MAX_BITS, MAX_LENGTH, WORD_BITS, Status, packed_words, words_for

MAX_NEURONS = 65_535
MAX_ROWS = 1024
MAX_QUERIES = 8
# Powers of two, so that a neuron's index is the address of its record.
SHARING_ROWS = (2, 4)
MAX_CATEGORY_BITS = 15
INDEX_BITS = MAX_NEURONS.bit_length()
# As on the chips. `Geometry.field_bits` is more for vectors that need it.
MIN_FIELD_BITS = 16
CONTEXT_BITS = 7
MAX_FIELD = (1 << MIN_FIELD_BITS) - 1
MAX_CONTEXT = (1 << CONTEXT_BITS) - 1


@dataclass(frozen=True, kw_only=True)
class Geometry(CoreConfig):
    """Neuron i lives in row `i % rows`, at slot `i // rows`. A row reads `lanes` values a clock.

    Attributes:
        queries: how many vectors are compared with each word that is read.
        norm: "both" builds trees for l1 and lsup, and the `lsup` register chooses. "l2" is rounded
            down, and measures components as if they were the top bits of bytes.
        contexts: each neuron keeps its own context, norm and minimum field, as on the chips.
        backlog: how many scans' results can wait. 0 is enough to leave no gap at any fill.
        spram: keep the prototypes in the iCE40 UltraPlus's single-port RAMs. Up to four rows share
            them equally, and the lanes that are left over go in block RAM.
    """

    # False if only the nearest neuron fires, so that no answer is uncertain.
    disputes: ClassVar[bool] = True
    # True if the rule hears of every neuron in a scan, and answers every RECOGNIZE itself.
    tapped: ClassVar[bool] = False
    # False if the rule never uses `rewrite`, so that a buffer needs fewer write enables.
    rewrites: ClassVar[bool] = True

    neurons: int
    rows: int = 4
    lanes: int = 16
    queries: int = 1
    norm: Literal["l1", "lsup", "both", "l2"] = "l1"
    category_bits: int = 8
    contexts: bool = False
    backlog: int = 0
    spram: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("neurons", self.neurons, 1, MAX_NEURONS)
        check_range("rows", self.rows, 1, MAX_ROWS)
        check_range("lanes", self.lanes, 1, MAX_LENGTH)
        check_range("queries", self.queries, 1, MAX_QUERIES)
        check_range("category_bits", self.category_bits, 1, MAX_CATEGORY_BITS)
        check_range("backlog", self.backlog, 0, MAX_ROWS)

    @abstractmethod
    def fires(self, distance: Value, field: Value, settings: data.View) -> Value:
        """Whether a neuron fires. Every row has this logic, so keep it to one comparison."""

    def shrunk(self, distance: Value, field: Value, min_field: Value) -> tuple[Value, Value]:
        """The new field of a neuron that fired wrongly, and whether it becomes degenerate."""
        return field, Value.cast(0)

    def shrink(self, m: Module, distance: Value, field: Value, floor: Value) -> tuple[Value, Value]:
        """The same, a cycle later. A rule may override this instead, and place the registers."""
        field, degenerate = self.shrunk(distance, field, floor)
        return delayed(m, field), delayed(m, degenerate)

    @property
    def tally_bits(self) -> int:
        """The width of a scan's tally, which saturates."""
        return 1

    @property
    def fraction_bits(self) -> int:
        """What a prototype keeps below the bits that are compared, so that it can move slowly."""
        return 0

    @property
    def rule_settings(self) -> dict[str, int]:
        """The names and widths of the registers that a rule adds."""
        return {}

    @property
    def rule_status(self) -> dict[str, int]:
        return {}

    @property
    def rule_answer(self) -> dict[str, int]:
        """The fields that a tapped rule adds to an answer."""
        return {}

    @property
    def slots(self) -> int:
        return ceil_div(self.neurons, self.rows)

    @property
    def beats(self) -> int:
        """The clocks that a row spends on one neuron."""
        return ceil_div(self.length, self.lanes)

    @property
    def turns(self) -> int:
        """How many rows share a judge. A few can, if each needs it only once in as many cycles."""
        shared = self.rows in SHARING_ROWS and self.rows <= self.beats and not self.tapped
        return self.rows if shared else 1

    @property
    def granule(self) -> int:
        """The components that enter a buffer in a clock; they never straddle two beats."""
        word = WORD_BITS // self.bits
        return word if self.beats == 1 else gcd(self.lanes, word)

    @property
    def stored_bits(self) -> int:
        """The width of a lane in the memories."""
        return self.bits + self.fraction_bits

    @property
    def beat_bits(self) -> int:
        return self.lanes * self.stored_bits

    @property
    def spram_bits(self) -> int:
        """How much of a beat lies in SPRAM."""
        return min(self.beat_bits, max(1, SPRAMS // self.rows) * SPRAM_BITS) * self.spram

    @property
    def buffers(self) -> int:
        """Enough for every stage from the intake to the scanner to hold its vectors at once."""
        return 1 << ceil_log2(3 * self.queries + 2)

    @property
    def levels(self) -> int:
        """The depth of the tree that sums a beat."""
        return ceil_log2(self.lanes)

    @property
    def index_bits(self) -> int:
        return max(1, ceil_log2(self.neurons))

    @property
    def max_distance(self) -> int:
        top = 2**self.bits - 1
        if self.norm == "l2":
            return isqrt(self.length * (top << MAX_BITS - self.bits) ** 2)
        return top * (1 if self.norm == "lsup" else self.length)

    @property
    def distance_bits(self) -> int:
        return self.max_distance.bit_length()

    @property
    def field_bits(self) -> int:
        """The width of a field, and of an answer's distance. In no norm does one reach all ones."""
        return max(MIN_FIELD_BITS, (255 * self.length + 1).bit_length())

    @property
    def address(self) -> data.StructLayout:
        """Addresses compare as the indices of their neurons do."""
        return data.StructLayout({"row": range(self.rows), "slot": range(self.slots)})

    @property
    def record(self) -> data.StructLayout:
        """What a neuron holds besides its prototype."""
        common = {"field": self.field_bits, "category": self.category_bits, "degenerate": 1}
        own = {"min_field": self.field_bits, "context": CONTEXT_BITS, "lsup": 1}
        return data.StructLayout(common | own if self.contexts else common)

    @property
    def match(self) -> data.StructLayout:
        """The best neuron of a scan so far, and what else the scan has seen."""
        return data.StructLayout(
            {
                "found": 1,
                "preferred": 1,
                "distance": self.distance_bits,
                "category": self.category_bits,
                "degenerate": 1,
                "address": self.address,
                "disputed": 1,  # preferred neurons have more than one category
                "tally": self.tally_bits,
            }
        )

    @property
    def settings(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "limit": INDEX_BITS,
                "min_field": self.field_bits,
                "max_field": self.field_bits,
                **({"context": CONTEXT_BITS} if self.contexts else {}),
                **({"lsup": 1} if self.contexts or self.norm == "both" else {}),
                **self.rule_settings,
            }
        )

    @property
    def defaults(self) -> dict[str, int]:
        """The chips' values after reset."""
        values = {"limit": self.neurons, "min_field": 2, "max_field": 0x4000}
        values |= {"context": 1, "lsup": self.norm == "lsup"}
        return {name: int(value) for name, value in values.items() if name in self.settings.members}

    @property
    def status(self) -> data.StructLayout:
        return data.StructLayout(
            {"count": range(self.neurons + 1), "missed": 24, **self.rule_status}
        )

    @property
    def answer(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "distance": self.field_bits,
                "neuron": INDEX_BITS,
                "category": MAX_CATEGORY_BITS,
                "degenerate": 1,
                "status": Status,
                **self.rule_answer,
            }
        )

    @property
    def prototype_words(self) -> int:
        return packed_words(self.length, self.stored_bits)

    @property
    def record_words(self) -> int:
        return words_for(self.record.size)

    @property
    def entry_words(self) -> int:
        """An entry is one neuron: its prototype, then its record."""
        return self.prototype_words + self.record_words
