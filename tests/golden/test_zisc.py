"""The ZISC rule, case by case."""

import numpy as np
import pytest

from gatelearn.golden.answers import IDENTIFIED, UNCERTAIN, UNKNOWN
from gatelearn.golden.rbf import NOTHING, Neurons
from gatelearn.golden.zisc import Zisc


def taught(*lessons, length=1, **settings):
    settings = {"limit": 100, "min_field": 2, "max_field": 50} | settings
    array = Zisc(neurons=Neurons.none(length), **settings)
    teach(array, *lessons)
    return array


def teach(array, *lessons):
    return sum(array.lesson(np.array(x, np.uint8, ndmin=1), category) for x, category in lessons)


def ask(array, x, ranks=1):
    return array.recognize(np.array(x, np.uint8, ndmin=2), ranks)


@pytest.mark.parametrize(
    ("lessons", "settings", "fields"),
    [
        pytest.param([(10, 1)], {}, [50], id="the first takes max_field"),
        pytest.param([(10, 1), (59, 1)], {}, [50], id="inside its field"),
        pytest.param([(10, 1), (60, 1)], {}, [50, 50], id="d == field does not fire"),
        pytest.param([(10, 1), (30, 2)], {}, [20, 20], id="shrink and commit"),
        pytest.param([(10, 1), (30, 2)], {"rule": "paper"}, [20], id="the paper only shrinks"),
        pytest.param([(10, 1), (11, 2)], {}, [2, 2], id="min_field"),
        pytest.param([(10, 1), (30, 0)], {}, [20], id="a counter-example"),
        pytest.param([(10, 1), (20, 0), (25, 1)], {}, [10, 15], id="a silent neuron bounds"),
        pytest.param([(10, 1), (30, 2), (18, 1)], {}, [20, 12], id="shrink and no commit"),
        pytest.param([(10, 1), (30, 2)], {"limit": 1}, [50], id="a full array ignores all"),
        pytest.param([(10, 1), (200, 2), (99, 2)], {"knn": True}, [50, 50], id="knn never grows"),
    ],
)
def test_fields(lessons, settings, fields):
    assert taught(*lessons, **settings).neurons.fields.tolist() == fields


@pytest.mark.parametrize(("x", "degenerate"), [(11, True), (12, True), (13, False)])
def test_only_shrinking_to_min_field_is_degenerate(x, degenerate):
    assert taught((10, 1), (x, 2)).neurons.degenerate.tolist() == [degenerate, False]


def test_a_neuron_keeps_the_min_field_that_it_was_born_with():
    array = taught((10, 1), min_field=7)
    array.min_field = 1
    teach(array, (13, 2))
    assert array.neurons.fields.tolist() == [7, 3]


def test_only_lessons_that_needed_a_neuron_are_missed():
    assert teach(taught((10, 1), limit=1), (12, 1), (12, 2), (12, 0), (200, 1)) == 2


@pytest.mark.parametrize(("norm", "distance"), [("l1", 7), ("lsup", 4)])
def test_norms(norm, distance):
    assert ask(taught(([10, 10], 1), length=2, norm=norm), [13, 6]).distance == distance


def test_a_firing_neuron_beats_a_nearer_silent_one():
    array = taught((100, 1), (160, 2), (155, 0))
    matches = ask(array, 145, ranks=3)
    assert matches.category.tolist() == [[1, 2, 0]]
    assert matches.distance.tolist() == [[45, 15, NOTHING]]
    assert matches.status.tolist() == [[IDENTIFIED, UNKNOWN, UNKNOWN]]


def test_ties_go_to_the_lowest_category_then_the_lowest_index():
    array = taught(([0, 9], 3), ([9, 0], 2), ([18, 9], 2), length=2, max_field=10)
    matches = ask(array, [9, 9], ranks=3)
    assert matches.neuron.tolist() == [[1, 2, 0]]
    assert matches.status.tolist() == [[UNCERTAIN, UNCERTAIN, IDENTIFIED]]


def test_contexts_are_separate_networks_and_zero_sees_all():
    array = taught((10, 1))
    array.context = 2
    assert ask(array, 10).category == 0
    teach(array, (12, 2))
    assert array.neurons.fields.tolist() == [50, 50]
    array.norm = "lsup"
    assert ask(array, 10).category == 0
    array.context = 0
    assert ask(array, 10).status == UNCERTAIN
