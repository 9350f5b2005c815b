"""The ECF rule, case by case. A lesson is (vector, category)."""

import numpy as np
import pytest

from gatelearn.golden.answers import IDENTIFIED, UNKNOWN
from gatelearn.golden.ecf import Ecf
from gatelearn.golden.rbf import Neurons
from tests.golden.test_zisc import ask, teach


def taught(*lessons, length=1, **settings):
    settings = {"limit": 100, "min_field": 3, "max_field": 40} | settings
    array = Ecf(neurons=Neurons.none(length), **settings)
    teach(array, *lessons)
    return array


@pytest.mark.parametrize(
    ("lessons", "fields"),
    [
        pytest.param([(50, 1)], [3], id="a new node takes min_field"),
        pytest.param([(50, 1), (53, 1)], [3], id="d == field fires"),
        pytest.param([(50, 1), (90, 1)], [40], id="grows as far as max_field"),
        pytest.param([(50, 1), (91, 1)], [3, 3], id="and no further"),
        pytest.param([(50, 1), (29, 2), (70, 1)], [20, 3], id="grows up to another class"),
        pytest.param([(50, 1), (30, 2), (70, 1)], [3, 3, 3], id="but never to cover it"),
        pytest.param([(50, 1), (100, 1), (75, 1)], [25, 3], id="the first of two as near grows"),
        pytest.param([(50, 1), (90, 1), (70, 2)], [17, 3], id="shrinks to d - min_field"),
        pytest.param([(50, 1), (90, 1), (55, 2)], [3, 3], id="and not below min_field"),
        pytest.param([(50, 1), (90, 1), (50, 2)], [3, 3], id="even at distance 0"),
    ],
)
def test_fields(lessons, fields):
    assert taught(*lessons).neurons.fields.tolist() == fields


def test_a_full_array_still_shrinks_and_grows_and_counts_what_it_misses():
    array = taught((50, 1), limit=1)
    assert teach(array, (90, 1)) == 0
    assert teach(array, (70, 2)) == 1
    assert array.neurons.fields.tolist() == [17]


def test_l2_is_the_whole_part_of_the_root():
    array = taught(([0, 0], 1), ([10, 11], 1), length=2, norm="l2")
    assert array.neurons.fields.tolist() == [14]


@pytest.mark.parametrize(
    ("nodes", "nearest", "winner"),
    [
        pytest.param([(110, 2), (88, 1), (130, 2)], 1, 0, id="one of n"),
        pytest.param([(110, 2), (88, 1), (130, 2)], 2, 0, id="the third has no vote"),
        pytest.param([(110, 2), (88, 1), (130, 2)], 3, 1, id="the least mean, not the most"),
        pytest.param([(110, 2), (88, 1), (130, 2)], 9, 1, id="fewer nodes than voters"),
        pytest.param([(110, 2), (80, 1), (130, 2)], 3, 1, id="a tie to the lower category"),
        pytest.param([(130, 1), (79, 2), (110, 1)], 3, 2, id="its nearest member answers"),
    ],
)
def test_the_vote(nodes, nearest, winner):
    answer = ask(taught(*nodes, max_field=3, nearest=nearest), 100)
    x, category = nodes[winner]
    assert np.ravel(answer[:4]).tolist() == [UNKNOWN, category, abs(x - 100), winner]


def test_there_is_no_vote_if_a_node_fires_or_ranks_are_asked_for():
    array = taught((110, 2), (88, 1), (130, 2), max_field=3, nearest=3)
    assert np.ravel(ask(array, 107)[:2]).tolist() == [IDENTIFIED, 2]
    assert ask(array, 100, ranks=2).category.tolist() == [[2, 1]]
