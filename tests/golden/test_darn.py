"""The golden DARN against the paper's rules, worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gatelearn.golden.darn import Darn, recall_layer
from tests.golden import darn_example as example


@pytest.mark.parametrize("on", ["golden", "amaranth"])
def test_the_worked_example(on):
    model = example.learnt(on)
    # Pyramid A. A cell's locations are named by its inputs, first input first.
    assert example.tables(model, 0) == [
        {"11": 1},  # up, up, down
        {"10": 1},  # 11 went up, and down to undefined: the third lesson passes on its 0
        {"00": 2, "10": -1},
        {"00": 1, "01": 1, "10": -1},
        {"11": 2, "10": -1},  # the third lesson's address is cell 0's one and that 0
        {"11": 2, "00": -1},
        {"11": 2, "00": -1},
    ]
    queries = [
        [example.QUERY],  # 1U1U: {10, 11} is mixed in cell 4 and holds only a one in cell 5; U1
        [0b11_11_10_10],  # 1U00, then U0: {00, 10} holds only a zero
        [0b00_00_11_11],  # UUUU addresses everything, which is mixed
    ]
    assert_array_equal(model.outputs(queries), [[1, -1], [-1, 1], [0, 0]])
    seen = model.recognize(queries)
    assert seen.status.tolist() == ["identified", "identified", "unknown"]
    assert seen.label.tolist() == ["A", "B", "A"]


def test_the_figure_shows_the_worked_example():
    assert example.FIGURE.read_text() == example.drawing()


@pytest.mark.parametrize(
    ("inputs", "output"),
    [
        ((-1, -1), -1),
        ((1, -1), 0),
        ((1, 1), 1),
        ((0, -1), -1),
        ((1, 0), 1),
        ((-1, 0), 0),
        ((0, 0), 0),
    ],
)
def test_an_undefined_input_addresses_both_halves(inputs, output):
    counters = np.array([[[-3, 0, 2, 1]]])
    assert recall_layer(counters, np.array([[inputs]]), 2).item() == output


def one_cell(balance):
    darn = Darn(cell_inputs=8, counter_bits=3, thresholds=None, wires=np.arange(8), balance=balance)
    darn.admit(2)
    return darn


@pytest.mark.parametrize(
    ("balance", "vectors", "categories", "counters"),
    [
        (False, [0] * 5, [1] * 5, [3, -3]),
        (False, [0] * 6, [1, 1, 1, 1, 1, 2], [2, -2]),
        (False, [9, 9, 0], [2, 2, 1], [1, -1]),
        (True, [9, 9, 0], [2, 2, 1], [2, -1]),
        (True, [9, 9, 0, 0], [2, 2, 1, 2], [1, 0]),
        (True, [0] * 6, [2, 2, 2, 2, 2, 1], [0, 2]),
    ],
)
def test_steps_and_saturation(balance, vectors, categories, counters):
    darn = one_cell(balance)
    darn.learn(np.array(vectors, np.uint8)[:, None], np.array(categories))
    assert darn.counters[:, 0, 0].tolist() == counters


def test_without_one_pyramid_to_choose_the_first_layer_votes():
    darn = Darn(cell_inputs=4, counter_bits=4, thresholds=None, wires=np.arange(8), balance=False)
    darn.admit(3)
    vector = np.zeros((1, 1), np.uint8)
    darn.counters[:, :2, 0] = [[1, -1], [1, -1], [1, 1]]
    for tops, status, category in ([0, 1, 0], 1, 2), ([1, 1, -1], 2, 3), ([0, -1, 0], 0, 3):
        darn.counters[:, 2] = np.array(tops)[:, None]
        answer = darn.recognize(vector)
        assert (answer.status.item(), answer.category.item()) == (status, category)
