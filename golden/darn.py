"""The Deterministic Adaptive RAM Network of Coghill, Zhang, Ghobakhlou and Kasabov."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .answers import Bytes, Integers
from .weightless import Counters, Network, addresses

Outputs = NDArray[np.int8]  # 1 for one, -1 for zero, 0 for undefined


class Recalled(NamedTuple):
    status: Integers
    category: Integers
    outputs: Outputs  # one column a pyramid


def recall_layer(counters: Counters, inputs: Outputs, cell_inputs: int) -> Outputs:
    """What each cell makes of its addressable set: the locations that no known input rules out."""
    ones = addresses(inputs > 0, cell_inputs)[..., None]
    undefined = addresses(inputs == 0, cell_inputs)[..., None]
    addressed = (np.arange(2**cell_inputs, dtype=np.uint8) & ~undefined) == ones
    holds_one = (addressed & (counters > 0)).any(axis=-1)
    holds_zero = (addressed & (counters < 0)).any(axis=-1)
    return holds_one.astype(np.int8) - holds_zero


class Darn(Network):
    """One pyramid a class. `counters` holds a pyramid's cells layer after layer."""

    def __init__(
        self,
        *,
        cell_inputs: int,
        counter_bits: int,
        thresholds: Bytes | None,
        wires: Integers,
        balance: bool,
    ) -> None:
        self.layers: list[slice] = []
        cells, width = 0, len(wires)
        while not self.layers or width > 1:
            width = -(-width // cell_inputs)
            self.layers.append(slice(cells, cells + width))
            cells += width
        super().__init__(cells, cell_inputs, counter_bits, thresholds, wires)
        self.balance = balance
        # The downward steps that each pyramid has taken since its class was last taught.
        self.owed: Integers = np.zeros(0, np.int64)

    def admit(self, classes: int) -> None:
        if classes > self.classes:
            self.owed = np.pad(self.owed, (0, classes - self.classes))
        super().admit(classes)

    def learn(self, vectors: Bytes, categories: Integers) -> None:
        """No layer depends on those above it, so each takes a batch of lessons before the next."""
        in_use = np.maximum.accumulate(np.maximum(categories, self.classes))
        self.admit(int(in_use.max(initial=0)))
        pyramid = np.arange(self.classes)[:, None]
        for batch, first in self._batches(vectors, 8 * self.classes * self.layers[0].stop):
            taught, classes = categories[batch] - 1, in_use[batch]
            upward = np.array(list(map(self._upward_step, taught.tolist(), classes.tolist())))
            # From here on, the axes are lesson, pyramid and cell.
            address, desired = first[:, None], pyramid == taught[:, None, None]
            downward = np.where(pyramid < classes[:, None, None], -1, 0)
            steps = np.where(desired, upward[:, None, None], downward)
            for layer in self.layers:
                places = self._places(address, layer.start) + pyramid * self._by_place.shape[1]
                counter = self._step_in_turn(places, steps)
                address = addresses((counter > 0) | (counter == 0) & desired, self.cell_inputs)

    def recognize(self, vectors: Bytes) -> Recalled:
        outputs = np.zeros((len(vectors), self.classes), np.int8)
        votes = np.zeros(outputs.shape, np.int64)
        for batch, address in self._batches(vectors, self.counters.size // self.cell_inputs):
            counter = self._by_place[:, self._places(address)].swapaxes(0, 1)
            signals = np.sign(counter).astype(np.int8)
            votes[batch] = (signals > 0).sum(axis=-1)
            for layer in self.layers[1:]:
                signals = recall_layer(self.counters[:, layer], signals, self.cell_inputs)
            outputs[batch] = signals[..., 0]

        ones = (outputs > 0).sum(axis=1)
        merit = np.where(ones[:, None] == 1, outputs, votes)
        category = merit.argmax(axis=1) + 1 if self.classes else np.zeros_like(ones)
        # The statuses are numbered for no pyramid, one, and more.
        return Recalled(np.minimum(ones, 2), category, outputs)

    def _upward_step(self, taught: int, in_use: int) -> int:
        if not self.balance:
            return 1
        step = max(1, int(self.owed[taught]))
        self.owed[:in_use] += self.owed[:in_use] < self.limit
        self.owed[taught] = 0
        return step

    def _step_in_turn(self, places: Integers, steps: Integers) -> Counters:
        """Step each lesson's counters, and return them as that lesson left them."""
        counters, after = self._by_place.ravel(), np.empty(places.shape, np.int16)
        floor, ceiling = np.int32(-self.limit), np.int32(self.limit)
        for place, step, counter in zip(places, steps.astype(np.int32), after, strict=True):
            np.minimum(np.maximum(counters[place] + step, floor), ceiling, out=counter)
            counters[place] = counter
        return after
