"""What the RBF models share: neurons, distances, and the order of answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .answers import IDENTIFIED, UNCERTAIN, UNKNOWN, Bytes, Integers
from .skipping import unsettled

Flags = NDArray[np.bool_]
Distances = NDArray[np.uint16]

# The distance and index of an answer that has no neuron behind it.
NOTHING = 0xFFFF
# Vectors are compared in blocks of about this many bytes, which stay in the processor's cache.
BLOCK_BYTES = 1 << 22
# What ranking takes of those, for each neuron and vector.
RANK_BYTES = 16
# With fewer neurons than this, the rows run along the vectors.
SHORT_ROW = 256


class Matches(NamedTuple):
    """One row a vector, and one column a rank."""

    status: Integers
    category: Integers
    distance: Integers
    neuron: Integers
    degenerate: Integers


@dataclass
class Neurons:
    """The committed neurons, one row each, in the order that they committed."""

    prototypes: Bytes
    fields: Distances
    categories: NDArray[np.uint16]
    degenerate: Flags
    min_fields: Distances
    contexts: Bytes
    lsup: Flags

    @classmethod
    def none(cls, length: int) -> Self:
        types: tuple[Any, ...] = np.uint16, np.uint16, np.bool_, np.uint16, np.uint8, np.bool_
        return cls(np.empty((0, length), np.uint8), *(np.empty(0, kind) for kind in types))

    def __post_init__(self) -> None:
        # Column-major, so that NumPy's inner loops run along the neurons.
        self.prototypes = np.asfortranarray(self.prototypes)

    def __len__(self) -> int:
        return len(self.prototypes)

    def append(self, **neuron: object) -> None:
        for name, column in vars(self).items():
            row = np.array([neuron[name]], column.dtype)
            setattr(self, name, np.asfortranarray(np.concatenate([column, row])))


def _between(few: Bytes, many: Bytes, norm: str) -> Distances:
    """NumPy is quickest on long rows with no broadcast along them, so `many` runs that way."""
    columns = np.ascontiguousarray(many.T)
    # One allocation, which malloc keeps for the next block. It would give two back to the system.
    rows, gaps = np.empty((2, *few.shape, len(many)), np.uint8)
    rows[:] = few[..., None]
    np.maximum(rows, columns, out=gaps)
    gaps -= np.minimum(rows, columns, out=rows)
    if norm == "l1":
        return gaps.sum(axis=-2, dtype=np.uint16)
    if norm == "lsup":
        return gaps.max(axis=-2).astype(np.uint16)
    return np.sqrt(np.square(gaps, dtype=np.uint16).sum(axis=-2)).astype(np.uint16)


@dataclass(kw_only=True)
class Array(ABC):
    neurons: Neurons
    limit: int
    min_field: int
    max_field: int
    norm: str = "l1"
    context: int = 1

    @abstractmethod
    def fires(self, distances: Distances) -> Flags:
        """Which neurons would fire at these distances, whatever their context."""

    @abstractmethod
    def lesson(self, vector: Bytes, category: int) -> bool:
        """Learn one vector. True if that needed a neuron and none was free."""

    def learn(self, vectors: Bytes, categories: Integers) -> int:
        """One pass, in order. Returns how many lessons found no free neuron."""
        listed = categories.tolist()
        lessons = unsettled(
            len(vectors), lambda run: self.settled(vectors[run], categories[run]), self._block
        )
        return sum(self.lesson(vectors[index], listed[index]) for index in lessons)

    def settled(self, vectors: Bytes, categories: Integers) -> Flags:
        """Lessons that are sure to change nothing and miss nothing, which `learn` may skip."""
        return np.zeros(len(vectors), np.bool_)

    def identifies(self, vectors: Bytes, categories: Integers) -> Flags:
        """Whether a neuron fires for each vector, and none of another category."""
        firing = self.fires(self.distances(vectors)) & self.active
        wrong = firing & (self.neurons.categories != categories.astype(np.uint16)[:, None])
        return firing.any(axis=1) & ~wrong.any(axis=1)

    @property
    def full(self) -> bool:
        return len(self.neurons) >= self.limit

    @property
    def active(self) -> Flags:
        """The neurons of this context and norm. Context 0 takes in all."""
        ours = (self.neurons.contexts == self.context) & (
            self.neurons.lsup == (self.norm == "lsup")
        )
        return ours | (self.context == 0)

    def commit(self, vector: Bytes, category: int, field: int) -> None:
        self.neurons.append(
            prototypes=vector,
            fields=field,
            categories=category,
            degenerate=False,
            min_fields=self.min_field,
            contexts=self.context,
            lsup=self.norm == "lsup",
        )

    def distances(self, vectors: Bytes) -> Distances:
        """From one vector, or from each of several, to every prototype."""
        prototypes = self.neurons.prototypes
        if vectors.ndim > 1 and len(prototypes) < min(SHORT_ROW, len(vectors)):
            return _between(prototypes, vectors, self.norm).T
        return _between(vectors, prototypes, self.norm)

    def recognize(self, vectors: Bytes, ranks: int = 1) -> Matches:
        """The best `ranks` neurons: firing ones first, then by distance, category and index.

        Each rank's status is what the array would say without the neurons ranked before it.
        """
        matches = np.empty((len(Matches._fields), len(vectors), ranks), np.int64)
        matches.T[:] = UNKNOWN, 0, NOTHING, NOTHING, False
        active = self.active
        ranks = min(ranks, int(active.sum()))
        step = self._block()
        for start in range(0, len(vectors) if ranks else 0, step):
            block = slice(start, start + step)
            self._rank(self.distances(vectors[block]), active, matches[:, block, :ranks])
        return Matches(*matches)

    def _block(self) -> int:
        """How many vectors to compare at once."""
        count, length = self.neurons.prototypes.shape
        return max(1, BLOCK_BYTES // (1 + count * (2 * length + RANK_BYTES)))

    def _rank(self, distances: Distances, active: Flags, matches: Integers) -> None:
        categories = self.neurons.categories
        last = np.uint32(0xFFFF_FFFF)
        firing = self.fires(distances) & active
        order = np.left_shift(distances, 15, dtype=np.uint32)
        order |= np.where(active, categories, last)
        order |= np.left_shift(~firing, 31, dtype=np.uint32)
        rows = np.arange(len(distances))
        for rank in range(matches.shape[-1]):
            best = order.argmin(axis=1)
            category = categories[best]
            disputed = (firing & (categories != category[:, None])).any(axis=1)
            status = np.where(
                disputed, UNCERTAIN, np.where(firing[rows, best], IDENTIFIED, UNKNOWN)
            )
            degenerate = self.neurons.degenerate[best]
            matches[..., rank] = status, category, distances[rows, best], best, degenerate
            order[rows, best], firing[rows, best] = last, False
