"""The golden NTuple's rule, and the encoder and wiring that it shares with DARN."""

import numpy as np
import pytest

from gatelearn.golden.ntuple import NTuple
from gatelearn.golden.weightless import encode, wire
from gatelearn.hdl.weightless.ntuple import NTupleConfig

ZERO = np.zeros((1, 1), np.uint8)


def two_cells(counters, margin):
    ntuple = NTuple(
        cell_inputs=4, counter_bits=3, thresholds=None, wires=np.arange(8), margin=margin
    )
    ntuple.admit(len(counters))
    ntuple.counters[:, :, 0] = counters
    return ntuple


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([[2, 2], [1, 0], [0, 0]], [[2, 2], [1, 0], [0, 0]]),  # it leads by more than the margin
        ([[2, 1], [0, 0], [1, 0]], [[3, 2], [0, 0], [0, -1]]),  # by just the margin
        ([[0, 0], [1, 1], [2, 0]], [[1, 1], [0, 0], [2, 0]]),  # of equal rivals, the first
        ([[3, -3], [-3, 3]], [[3, -2], [-3, 2]]),  # saturation
        ([[1, 1]], [[2, 2]]),  # with no rival
        ([[2, 1]], [[2, 1]]),
    ],
)
def test_a_lesson_for_the_first_class(before, after):
    ntuple = two_cells(before, margin=2)
    ntuple.learn(ZERO, np.array([1]))
    assert ntuple.counters[:, :, 0].tolist() == after


@pytest.mark.parametrize(
    ("scores", "status", "category"),
    [([0, -3], 0, 1), ([0, 3], 1, 2), ([1, 3], 2, 2), ([3, 3], 2, 1), ([-2, -1], 0, 2)],
)
def test_status(scores, status, category):
    answer = two_cells([[score, 0] for score in scores], margin=5).recognize(ZERO)
    assert (answer.status.item(), answer.category.item()) == (status, category)


def test_codes():
    vector = np.array([[0b1100_0001, 7]], np.uint8)
    assert "".join(map(str, encode(vector, None)[0].astype(int))) == "1100000100000111"
    thresholds = np.array([[0, 192, 193], [6, 7, 8]], np.uint8)
    assert encode(vector, thresholds)[0].tolist() == [1, 1, 0, 1, 0, 0]


def test_the_wiring_never_changes():
    """Saved models depend on it."""
    pinned = [6, 2, 7, 5, 3, 4, 0, 1, 2, 1, 3, 0]
    assert wire(8, 12, seed=7).tolist() == pinned
    config = NTupleConfig(length=1, classes=1, encoding="binary", cells=3, cell_inputs=4, seed=7)
    assert config.wired_bits() == pinned
    assert wire(8, 12, seed=None).tolist() == [*range(8), *range(4)]
