"""Learning in bulk, which skips and regroups lessons, equals learning them one at a time."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_equal

from gatelearn.golden.darn import Darn
from gatelearn.golden.ecf import Ecf
from gatelearn.golden.lvq import Lvq
from gatelearn.golden.ntuple import NTuple
from gatelearn.golden.rbf import Neurons
from gatelearn.golden.skipping import unsettled
from gatelearn.golden.zisc import Zisc

LESSONS = 1200


def array(rule, /, limit=40, **settings):
    return rule(neurons=Neurons.none(2), limit=limit, min_field=2, max_field=30, **settings)


def network(rule, **settings):
    return rule(cell_inputs=4, counter_bits=4, thresholds=None, wires=np.arange(16), **settings)


MODELS = {
    "zisc": partial(array, Zisc),
    "full zisc": partial(array, Zisc, limit=3),
    "paper zisc": partial(array, Zisc, rule="paper", norm="lsup"),
    "ecf": partial(array, Ecf),
    "lvq": partial(array, Lvq, quota=3),
    "crowded lvq": partial(array, Lvq, limit=3, quota=2),
    "ntuple": partial(network, NTuple, margin=3),
    "darn": partial(network, Darn, balance=True),
}


def mostly_easy(seed):
    """Tight clusters whose classes arrive one by one, with a few samples mislabelled."""
    random = np.random.default_rng(seed)
    cluster = random.integers(1 + np.arange(LESSONS) * 4 // LESSONS)
    vectors = 20 + 64 * cluster[:, None] + random.integers(-7, 8, (LESSONS, 2))
    categories = np.where(random.random(LESSONS) < 0.01, 1, 1 + cluster)
    return vectors.astype(np.uint8), categories


def state(model):
    return vars(model) | {"neurons": vars(model.neurons) if hasattr(model, "neurons") else None}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_bulk_equals_one_at_a_time(name, seed):
    vectors, categories = mostly_easy(seed)
    bulk, single = MODELS[name](), MODELS[name]()
    missed = [single.learn(vectors[[i]], categories[[i]]) or 0 for i in range(LESSONS)]
    assert (bulk.learn(vectors, categories) or 0) == sum(missed)
    assert_equal(state(bulk), state(single))


@pytest.mark.parametrize("most_ahead", [1, 7, 1000])
@pytest.mark.parametrize("share", [0, 0.01, 0.3, 1])
def test_only_settled_lessons_are_skipped(share, most_ahead):
    needed = np.random.default_rng(0).random(5000) < share
    taken = list(unsettled(len(needed), lambda run: ~needed[run], lambda: most_ahead))
    assert taken == sorted(set(taken))
    assert set(np.flatnonzero(needed)) <= set(taken) <= set(range(len(needed)))
    if share <= 0.01 and most_ahead == 1000:
        assert len(taken) < len(needed) / 10
