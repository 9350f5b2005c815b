import json

import pytest

from benchmarks import budgets

TINY = {"neurons": 32, "length": 4, "rows": 1, "lanes": 4, "queries": 1, "spram": False}
PRESETS = {"tiny": budgets.Preset("icebreaker", "zisc", TINY)}


def test_growth_past_the_record_fails(tmp_path):
    path = tmp_path / "budgets.json"
    budgets.main(["--record"], PRESETS, path)
    budgets.main([], PRESETS, path)
    recorded = json.loads(path.read_text())["tiny"]
    assert recorded["cycles_per_match"] == 32
    assert recorded["luts"] > 500

    tighter = recorded | {"cycles_per_match": 31, "luts": recorded["luts"] * 0.95}
    path.write_text(json.dumps({"tiny": tighter}))
    with pytest.raises(SystemExit, match=r"cycles_per_match grew from 31 to 32\n.*luts grew"):
        budgets.main([], PRESETS, path)


def test_every_preset_has_a_budget():
    assert json.loads(budgets.BUDGETS.read_text()).keys() == budgets.PRESETS.keys()
