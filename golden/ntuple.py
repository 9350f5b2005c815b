"""An n-tuple classifier: one layer of cells a class, summed, and taught by a margin rule."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .answers import IDENTIFIED, UNCERTAIN, UNKNOWN, Bytes, Integers
from .skipping import unsettled
from .weightless import BATCH_ELEMENTS, Network


class Scored(NamedTuple):
    status: Integers
    category: Integers
    scores: Integers  # one column a class


class NTuple(Network):
    """A class with no rival is measured against a score of zero."""

    def __init__(
        self,
        *,
        cell_inputs: int,
        counter_bits: int,
        thresholds: Bytes | None,
        wires: Integers,
        margin: int,
    ) -> None:
        self.cells = len(wires) // cell_inputs
        super().__init__(self.cells, cell_inputs, counter_bits, thresholds, wires)
        self.margin = margin

    def learn(self, vectors: Bytes, categories: Integers) -> None:
        for batch, address in self._batches(vectors, 8 * self.cells):
            places, taught = np.ascontiguousarray(self._places(address)), categories[batch] - 1
            settled = partial(self._settled, places, taught)
            for index in unsettled(len(places), settled, self._block):
                self._lesson(places[index], int(taught[index]))

    def _lesson(self, places: Integers, taught: int) -> None:
        self.admit(taught + 1)
        counters = self._by_place
        addressed = counters.take(places, axis=1)
        scores = addressed.sum(axis=1).tolist()
        others = (other for other in range(len(scores)) if other != taught)
        rival = max(others, key=scores.__getitem__, default=None)
        if scores[taught] - (0 if rival is None else scores[rival]) > self.margin:
            return
        counters[taught][places] += addressed[taught] < self.limit
        if rival is not None:
            counters[rival][places] -= addressed[rival] > -self.limit

    def recognize(self, vectors: Bytes) -> Scored:
        scores = np.zeros((len(vectors), self.classes), np.int64)
        if not self.classes:
            return Scored(np.full(len(vectors), UNKNOWN), np.zeros(len(vectors), np.int64), scores)
        for batch, address in self._batches(vectors, (4 + self.classes) * self.cells):
            scores[batch] = self._scores(self._places(address))

        ranked = np.sort(scores, axis=1)
        best, second = ranked[:, -1], ranked[:, -2] if self.classes > 1 else 0
        clear = best - second > self.margin // 2
        status = np.select([best <= 0, clear], [UNKNOWN, IDENTIFIED], UNCERTAIN)
        return Scored(status, scores.argmax(axis=1) + 1, scores)

    def _scores(self, places: Integers) -> Integers:
        return self._by_place.take(places, axis=1).sum(axis=-1).T

    def _settled(self, places: Integers, taught: Integers, run: slice) -> NDArray[np.bool_]:
        """Lessons whose class already leads its rivals by more than the margin."""
        scores, own = self._scores(places[run]), np.arange(self.classes) == taught[run, None]
        close = (scores * own).sum(axis=1, keepdims=True) - scores <= self.margin
        return own.any(axis=1) & ~(close & ~own).any(axis=1) & (self.classes > 1)

    def _block(self) -> int:
        """How many vectors to score at once."""
        return 1 + BATCH_ELEMENTS // (self.classes * self.cells)
