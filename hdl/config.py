"""What every core's configuration says. One frozen object feeds RTL, driver, cache and formula."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args, get_type_hints

from amaranth.lib import data, wiring

from .protocol import MAGIC, MAX_LENGTH, WORD_BYTES, Image, Op, words_for

# Only a named family lets vendor primitives into the design.
Family = Literal["portable", "ice40", "ecp5"]
NAME_WORDS = 2


class Area(NamedTuple):
    """4-input LUTs (logic cells on iCE40), block RAMs, and the UP5K's single-port RAMs."""

    luts: int
    ram_blocks: int
    sprams: int = 0


def check_range(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class CoreConfig(ABC):
    """Fields are whole numbers, flags or Literals, so that a core can report each as a word."""

    model: ClassVar[str]

    length: int
    family: Family = "portable"

    def __post_init__(self) -> None:
        check_range("length", self.length, 1, MAX_LENGTH)
        for name, choices in self._choices().items():
            if choices and (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")

    @abstractmethod
    def engine(self, image: Image | None) -> wiring.Component:
        """The part of the core that learns and recognises; see `core.engine_ports`."""

    @property
    @abstractmethod
    def settings(self) -> data.StructLayout:
        """The registers that the host writes, each of at most 24 bits."""

    @property
    @abstractmethod
    def status(self) -> data.StructLayout:
        """The registers that the engine writes."""

    @property
    @abstractmethod
    def answer(self) -> data.StructLayout:
        """The reply to RECOGNIZE. It has a `status` and a `category` at least."""

    @property
    @abstractmethod
    def entry_words(self) -> int:
        """The size of what READ and WRITE move."""

    @property
    @abstractmethod
    def cycles_per_match(self) -> float:
        """The steady interval between answers, with the core full."""

    @property
    @abstractmethod
    def cycles_per_learn(self) -> float:
        """The steady interval between lessons, with the core nearly full."""

    @property
    @abstractmethod
    def patience(self) -> int:
        """A core with work in hand that moves no word for this many cycles has hung."""

    @abstractmethod
    def area(self) -> Area:
        """An estimate for `family`, good enough to choose a shape before any build."""

    @abstractmethod
    def shapes(self) -> Iterator[Self]:
        """The configurations that give the same answers for other areas and cycles."""

    def cycles_at_most(self, op: Op) -> int:
        """The longest that one command holds up those after it. A slow link paces itself by it."""
        return self.patience

    def question_cycles(self, settings: Mapping[str, int]) -> int:
        """The same for a RECOGNIZE with no runners-up, whose work may hang on the settings."""
        return self.cycles_at_most(Op.RECOGNIZE)

    @property
    def defaults(self) -> dict[str, int]:
        """The settings that are not zero after reset."""
        return {}

    @property
    def registers(self) -> list[str]:
        """The names of the registers, by number."""
        return ["cycles", *self.status.members, *self.settings.members]

    @property
    def vector_words(self) -> int:
        return words_for(8 * self.length)

    @property
    def answer_words(self) -> int:
        return words_for(self.answer.size)

    @property
    def payload_words(self) -> dict[Op, int]:
        vector = self.vector_words
        return {Op.LEARN: vector, Op.RECOGNIZE: vector, Op.WRITE: self.entry_words}

    def identity(self) -> list[int]:
        """What IDENTIFY replies: the magic word, the model's name, then each field in order."""
        name = int.from_bytes(self.model.encode(), "little")
        words = [MAGIC, *(name >> 32 * i & 0xFFFF_FFFF for i in range(NAME_WORDS))]
        for field, choices in self._choices().items():
            value = getattr(self, field)
            words.append(choices.index(value) if choices else int(value))
        return words

    @classmethod
    def from_identity(cls, words: Sequence[int]) -> Self:
        if words[0] != MAGIC:
            raise ValueError("this is not a gatelearn core of this release; rebuild its bitstream")
        name = b"".join(w.to_bytes(WORD_BYTES, "little") for w in words[1 : 1 + NAME_WORDS])
        if (model := name.rstrip(b"\0").decode()) != cls.model:
            raise ValueError(f"the core runs {model}; build one with --model {cls.model}")
        types = get_type_hints(cls)
        reported = zip(cls._choices().items(), words[1 + NAME_WORDS :], strict=False)
        values: dict[str, Any] = {
            f: among[w] if among else types[f](w) for (f, among), w in reported
        }
        return cls(**values)

    @classmethod
    @cache
    def _choices(cls) -> dict[str, tuple[str, ...]]:
        """Each field's Literal values; none for a number."""
        types = get_type_hints(cls)
        return {field.name: get_args(types[field.name]) for field in fields(cls)}
