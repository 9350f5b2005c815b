"""An n-tuple classifier: one layer of cells a class, summed, and taught by a margin rule."""

from typing import NamedTuple

import numpy as np

from .answers import IDENTIFIED, UNCERTAIN, UNKNOWN, Bytes, Integers
from .weightless import Network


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
        self.cells = np.arange(len(wires) // cell_inputs)
        super().__init__(len(self.cells), cell_inputs, counter_bits, thresholds, wires)
        self.margin = margin

    def learn(self, vectors: Bytes, categories: Integers) -> None:
        for address, taught in self._lessons(vectors, categories):
            addressed = self.counters[:, self.cells, address]
            scores = addressed.sum(axis=1).tolist()
            others = (other for other in range(self.classes) if other != taught)
            rival = max(others, key=scores.__getitem__, default=None)
            if scores[taught] - (0 if rival is None else scores[rival]) > self.margin:
                continue
            self.counters[taught, self.cells, address] += addressed[taught] < self.limit
            if rival is not None:
                self.counters[rival, self.cells, address] -= addressed[rival] > -self.limit

    def recognize(self, vectors: Bytes) -> Scored:
        scores = np.zeros((len(vectors), self.classes), np.int64)
        if not self.classes:
            return Scored(np.full(len(vectors), UNKNOWN), np.zeros(len(vectors), np.int64), scores)
        for batch, address in self._batches(vectors, self.classes * len(self.cells)):
            scores[batch] = self.counters[:, self.cells, address].sum(axis=-1).T

        ranked = np.sort(scores, axis=1)
        best, second = ranked[:, -1], ranked[:, -2] if self.classes > 1 else 0
        clear = best - second > self.margin // 2
        status = np.select([best <= 0, clear], [UNKNOWN, IDENTIFIED], UNCERTAIN)
        return Scored(status, scores.argmax(axis=1) + 1, scores)
