import json

import numpy as np
import pytest

from gatelearn import ECF, NTuple
from gatelearn.files.tables import TableOptions
from gatelearn.study import estimators, search
from gatelearn.study.sources import table_rows
from tests.running import run


def tune(table, out, *options, trials=20):
    return run("tune", table, "--out", out, "--trials", trials, "--folds", 2, "--jobs", 1, *options)


def test_the_front_is_unbeaten_and_scored_on_held_out_speakers(segments, tmp_path):
    result = tune(segments, tmp_path / "s.json", "--set", "passes=2")
    trials = json.loads((tmp_path / "s.json").read_text())["trials"]
    points = {(trial["accuracy"], -trial["neurons"]) for trial in trials}
    unbeaten = {
        p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)
    }
    assert {(trial["accuracy"], -trial["neurons"]) for trial in result["front"]} == unbeaten

    rows, _ = table_rows(segments, TableOptions(), print)
    scores = []
    for train, test in search.held_out(rows, 2, seed=0)[0]:
        assert not set(rows.speaker[train]) & set(rows.speaker[test])
        model = ECF(**result["best"]).fit(rows.features[train], rows.labels[train])
        scores.append(model.score(rows.features[test], rows.labels[test]))
    assert (result["best"]["passes"], result["front"][-1]["accuracy"]) == (2, np.mean(scores))


def test_an_interrupted_search_ends_as_a_whole_one_and_repeats_nothing(
    segments, tmp_path, monkeypatch
):
    options = "--model", "zisc"
    tune(segments, tmp_path / "whole.json", *options, trials=36)
    evaluate, calls = search.evaluate, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return evaluate(*arguments)

    monkeypatch.setattr(search, "evaluate", interrupted)
    with pytest.raises(AssertionError, match="130"):
        tune(segments, tmp_path / "parts.json", *options, trials=36)
    tune(segments, tmp_path / "parts.json", *options, trials=36)
    whole = (tmp_path / "whole.json").read_text()
    assert (tmp_path / "parts.json").read_text() == whole
    assert len(calls) == len(json.loads(whole)["trials"]) + 1


def test_another_searchs_file_is_left_alone(segments, tmp_path):
    tune(segments, tmp_path / "s.json", trials=1)
    before = (tmp_path / "s.json").read_text()
    with pytest.raises(ValueError, match="not from a search with this table and these options"):
        tune(segments, tmp_path / "s.json", "--model", "zisc")
    assert (tmp_path / "s.json").read_text() == before
    assert tune(segments, tmp_path / "s.json", "--model", "zisc", "--force", trials=1)["front"]


def test_a_board_caps_the_neurons_and_refuses_large_memories(segments, tmp_path):
    best = tune(segments, tmp_path / "a.json", "--board", "icebreaker", trials=1)["best"]
    assert not estimators.misfit(ECF(**best), 17, "icebreaker")
    assert estimators.misfit(ECF(**best | {"neurons": best["neurons"] + 1}), 17, "icebreaker")

    result = tune(segments, tmp_path / "b.json", "--board", "hx8k", "--model", "ntuple", trials=16)
    trials = json.loads((tmp_path / "b.json").read_text())["trials"]
    assert any("has room for" in trial.get("refused", "") for trial in trials)
    assert result["unscored"] == [trial for trial in trials if "refused" in trial]
    assert not estimators.misfit(NTuple(**result["best"]), 17, "hx8k")


@pytest.mark.parametrize("model", ["lvq", "darn", "mlp", "comb"])
def test_every_model_can_be_tuned(segments, tmp_path, model):
    tune(segments, tmp_path / "s.json", "--model", model, "--only", "iy,aa", trials=2)
    trials = json.loads((tmp_path / "s.json").read_text())["trials"]
    assert [trial["accuracy"] > 0.4 for trial in trials] == [True] * 3
