"""The LVQ rule, case by case. With a shift of 0 nothing is rounded."""

import numpy as np
import pytest

from gatelearn.golden.answers import IDENTIFIED, UNKNOWN
from gatelearn.golden.lvq import PERIOD, Lvq
from gatelearn.golden.rbf import Neurons
from tests.golden.test_zisc import ask, teach


def holding(*neurons, length=1, **settings):
    settings = {"limit": 100, "min_field": 0, "max_field": 30, "quota": 1, "shift": 0} | settings
    array = Lvq(neurons=Neurons.none(length), **settings)
    for x, category in neurons:
        array.commit(np.full(length, x), category, array.max_field)
    return array


def neurons_of(array):
    neurons = array.neurons
    return list(zip(neurons.prototypes[:, 0].tolist(), neurons.categories.tolist(), strict=True))


@pytest.mark.parametrize(
    ("before", "lesson", "settings", "after"),
    [
        pytest.param([(9, 1)], (90, 1), {"quota": 2}, [(9, 1)], id="no rival, no change"),
        pytest.param([(9, 1)], (90, 2), {}, [(9, 1), (90, 2)], id="a new class commits"),
        pytest.param([(42, 1), (61, 2)], (50, 1), {}, [(42, 1), (61, 2)], id="11/8 is safe"),
        pytest.param([(42, 1), (60, 2)], (50, 1), {}, [(50, 1), (70, 2)], id="10/8 moves both"),
        pytest.param([(0, 1), (90, 2)], (60, 1), {}, [(16, 1), (106, 2)], id="16 at most"),
        pytest.param([(200, 1), (250, 2)], (240, 1), {}, [(216, 1), (255, 2)], id="stops at 255"),
        pytest.param([(50, 1), (5, 2)], (15, 1), {}, [(34, 1), (0, 2)], id="stops at 0"),
        pytest.param(
            [(0, 1), (90, 2)], (60, 1), {"quota": 2}, [(0, 1), (90, 2), (60, 1)], id="an error"
        ),
        pytest.param([(0, 1), (8, 2)], (4, 1), {"quota": 2}, [(4, 1), (12, 2)], id="a tie is none"),
        pytest.param(
            [(0, 1), (9, 2), (50, 2)], (1, 3), {"limit": 3, "quota": 2},
            [(0, 1), (1, 3), (50, 2)], id="a new class takes from any that has two",
        ),
        pytest.param(
            [(0, 1), (5, 1), (7, 2), (8, 2), (9, 2)], (1, 3), {"limit": 5, "quota": 2},
            [(0, 1), (5, 1), (1, 3), (8, 2), (9, 2)], id="but first from one over its quota",
        ),
        pytest.param(
            [(0, 1), (90, 2), (99, 2), (200, 2)], (98, 1), {"limit": 4, "quota": 2},
            [(0, 1), (90, 2), (98, 1), (200, 2)], id="and more only from such a one",
        ),
        pytest.param(
            [(0, 1), (90, 2), (99, 2)], (98, 1), {"limit": 3, "quota": 2},
            [(16, 1), (90, 2), (100, 2)], id="or else it moves",
        ),
    ],
)  # fmt: skip
def test_a_lesson(before, lesson, settings, after):
    array = holding(*before, **settings)
    assert teach(array, lesson) == 0
    assert neurons_of(array) == after


def test_a_lesson_is_missed_only_if_every_neuron_is_the_last_of_its_class():
    array = holding((0, 1), (9, 2), limit=2)
    assert teach(array, (5, 3)) == 1
    assert neurons_of(array) == [(0, 1), (9, 2)]


@pytest.mark.parametrize("gap", [-11, 3, 16])
def test_rounding_is_fair_over_the_noises_period(gap):
    steps = []
    array = holding(length=255, shift=6)
    for _ in range(PERIOD // 255):
        array.neurons = holding((100, 1), length=255).neurons
        array._move(0, np.full(255, 100 + gap, np.uint8), +1)
        steps.append(array.neurons.prototypes.mean() - 100)
    assert np.mean(steps) == pytest.approx(gap / 64, abs=1e-4)
    assert array.noise == 1


def test_the_nearest_neuron_alone_fires():
    array = holding((50, 1), (60, 2))
    answers = ask(array, [[54], [90], [91]])
    assert answers.status.ravel().tolist() == [IDENTIFIED, IDENTIFIED, UNKNOWN]
    assert answers.category.ravel().tolist() == [1, 2, 2]
