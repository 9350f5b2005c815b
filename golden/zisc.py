"""The ZISC rule: fields only shrink, and prototypes never move."""

from dataclasses import dataclass

import numpy as np

from .answers import Bytes
from .rbf import Array, Distances, Flags

COUNTER_EXAMPLE = 0


@dataclass(kw_only=True)
class Zisc(Array):
    rule: str = "chip"
    knn: bool = False

    settled = Array.identifies

    def fires(self, distances: Distances) -> Flags:
        return (distances < self.neurons.fields) | self.knn

    def lesson(self, vector: Bytes, category: int) -> bool:
        neurons, active = self.neurons, self.active
        distances = self.distances(vector)
        firing = self.fires(distances) & active
        wrong = firing & (neurons.categories != category)
        known = (firing & ~wrong if self.rule == "chip" else firing).any()
        wants_neuron = category != COUNTER_EXAMPLE and not known
        if self.full:
            return wants_neuron

        if wrong.any():
            distance, floor = distances[wrong], neurons.min_fields[wrong]
            neurons.fields[wrong] = np.minimum(neurons.fields[wrong], np.maximum(distance, floor))
            neurons.degenerate[wrong] |= distance <= floor
        if wants_neuron:
            nearest = int(distances[active].min(initial=self.max_field))
            self.commit(vector, category, max(nearest, self.min_field))
        return False
