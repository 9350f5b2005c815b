import json
import shlex
from functools import partial
from itertools import pairwise, product

import numpy as np
import pytest
from sklearn.datasets import load_wine

import gatelearn
from gatelearn.boards import sizing
from gatelearn.boards.catalog import BOARDS
from gatelearn.build.request import CoreRequest
from gatelearn.cli.parameters import parse
from gatelearn.study import exploration
from gatelearn.study.search import Task
from tests.running import run

X, Y = load_wine(return_X_y=True)
QUICK = "--board", "icebreaker", "--jobs", 1, "--folds", 2


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("explore") / "<b>wine.csv"
    header = ",".join([*(f"x{n}" for n in range(X.shape[1])), "label"])
    np.savetxt(path, np.column_stack([X, Y]), "%g", ",", header=header, comments="")
    return path


@pytest.fixture(scope="module")
def found(table):
    return run(
        "explore", table, *QUICK, "--trials", 16, "--accuracy", 0.9, "-o", table.parent / "o"
    )


def test_unbeaten_rows_are_those_that_no_other_betters():
    costs = np.random.default_rng(0).integers(0, 6, (200, 3))
    rows = set(map(tuple, costs.tolist()))
    best = {a for a in rows if not any(b != a and all(np.less_equal(b, a)) for b in rows)}
    assert sorted(map(tuple, costs[exploration.unbeaten(costs)].tolist())) == sorted(best)


def test_no_core_of_the_front_beats_another(found):
    costs = [[-c["accuracy"], *map(c.get, exploration.COSTS)] for c in found["front"]]
    assert len(costs) > 3
    assert not any(a is not b and all(np.less_equal(a, b)) for a, b in product(costs, repeat=2))


def test_the_choice_is_the_smallest_that_is_accurate_enough(found):
    enough = [core for core in found["front"] if core["accuracy"] >= 0.9]
    assert found["choice"] in enough
    assert found["choice"]["luts"] == min(core["luts"] for core in enough)
    assert gatelearn.load(found["file"]).score(X, Y) > 0.85


def test_a_trial_that_was_lucky_is_scored_again_and_gives_way(monkeypatch):
    def trial(neurons, accuracy):
        core = dict.fromkeys(exploration.COSTS, neurons)
        parameters = {"model": "lvq", "neurons": neurons}
        return {"parameters": parameters, "accuracy": accuracy, "cores": [core]}

    truth = {1: 0.88, 2: 0.91}
    monkeypatch.setattr(exploration, "evaluate", lambda p, _: {"accuracy": truth[p["neurons"]]})
    chosen = partial(exploration.choose, accuracy=0.9, rate=0, luts=9)
    trials, task = [trial(1, 0.92), trial(2, 0.93), trial(3, 0.99)], Task({}, [], [], "icebreaker")
    cores = exploration.confirmed(trials, task, chosen)
    assert [core["accuracy"] for core in cores] == [0.88, 0.91, 0.99]
    assert chosen(cores)["luts"] == 2


def test_the_printed_command_asks_for_the_very_core(found):
    words, choice = shlex.split(found["build"]), found["choice"]
    settings = parse([value for key, value in pairwise(words) if key == "--set"])
    request = CoreRequest(None, words[words.index("--from") + 1], settings)
    config = request.for_board(BOARDS["icebreaker"])
    assert (config.model, config.cycles_per_match) == (choice["model"], choice["cycles_per_match"])
    assert sizing.whole_area(BOARDS["icebreaker"], config).luts == choice["luts"]


def test_the_page_has_its_plot_and_keeps_a_name_as_text(found, table):
    page = (table.parent / "o" / "front.html").read_text()
    assert "<svg" in page and "&lt;b&gt;wine.csv" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("goal", "complaint"),
    [(("--rate", 1e9), "that fast"), (("--luts", 9), "that small"), (("--luts", 5000), None)],
)
def test_a_second_run_resumes_and_says_what_is_out_of_reach(found, table, goal, complaint):
    arguments = "explore", table, *QUICK, "--trials", 16, "-o", table.parent / "o", *goal
    if complaint:
        with pytest.raises(ValueError, match=complaint):
            run(*arguments)
    else:
        again = run(*arguments)
        assert again["trials"] == found["trials"]
        assert again["choice"]["accuracy"] == max(core["accuracy"] for core in again["front"])


def test_with_no_time_it_stops_at_its_first_score(table, tmp_path):
    result = run("explore", table, *QUICK, "--minutes", 0, "--models", "lvq", "-o", tmp_path)
    assert (
        result["trials"] == len(json.loads((tmp_path / "trials.json").read_text())["trials"]) == 1
    )
    assert result["choice"] is None and not (tmp_path / "model.npz").exists()


@pytest.mark.parametrize(
    ("option", "complaint"),
    [(("--models", "mlp"), "cannot try 'mlp'"), (("--set", "colour=1"), "has a parameter colour")],
)
def test_a_mistake_is_named(table, tmp_path, option, complaint):
    with pytest.raises(ValueError, match=complaint):
        run("explore", table, *QUICK, "-o", tmp_path, *option)
