import json
import re

import pytest

from gatelearn.boards import floorplan
from gatelearn.boards.catalog import DEVICES
from gatelearn.host import yowasp

PATH = "logic.core.engine.datapath"


def array(rows, blocks, luts):
    rams = [f"row{r}.prototypes.ram.0.{n}" for r in range(rows) for n in range(blocks)]
    rams += [f"judge{r}.records.0.0" for r in range(rows)]
    cells = {f"{PATH}.{name}": {"type": "DP16KD", "attributes": {}} for name in rams}
    cells |= {f"{PATH}.row0.sum{n}": {"type": "CCU2C"} for n in range(luts // 2)}
    return cells | {"logic.ring.0.0": {"type": "DP16KD", "attributes": {}}}


def pinned(cells, part):
    return floorplan.pin_rams(cells, DEVICES[part].die, DEVICES[part].size.luts)


def place(cells, name):
    return [int(n) for n in re.findall(r"\d+", cells[f"{PATH}.{name}"]["attributes"]["BEL"])[:2]]


def test_rows_lie_side_by_side_with_their_lanes_in_order():
    cells = array(26, 6, 50_000)
    assert pinned(cells, "85F") and not cells["logic.ring.0.0"]["attributes"]
    for row in range(26):
        blocks = [place(cells, f"row{row}.prototypes.ram.0.{n}") for n in range(6)]
        xs, ys = zip(*blocks, place(cells, f"judge{row}.records.0.0"), strict=True)
        assert list(ys) == sorted(ys)
        assert all(abs(x - 126 * (row + 0.5) / 26) < 12 for x in xs)


@pytest.mark.parametrize("sizes", [(8, 6, 15_000), (27, 3, 50_000)], ids=["small", "narrow"])
def test_some_arrays_are_left_to_the_placer(sizes):
    cells = array(*sizes)
    assert not pinned(cells, "85F")
    assert not any(cell.get("attributes") for cell in cells.values())


@pytest.mark.parametrize("part", ["25F", "45F", "85F"])
def test_nextpnr_has_every_site(part, tmp_path):
    size = DEVICES[part].size
    cells = array(4, size.ram_blocks // 4 - 1, size.luts // 2)
    assert pinned(cells, part)
    blank = {"parameters": {}, "port_directions": {}, "connections": {}}
    rams = {name: cell | blank for name, cell in cells.items() if cell.get("attributes")}
    assert len({cell["attributes"]["BEL"] for cell in rams.values()}) == size.ram_blocks
    top = {"attributes": {"top": 1}, "ports": {}, "netnames": {}, "cells": rams}
    (tmp_path / "top.json").write_text(json.dumps({"modules": {"top": top}}))
    options = f"--{part[:2]}k --package CABGA381 --json top.json --no-route --write placed.json"
    yowasp.run("nextpnr-ecp5", options.split(), tmp_path)
    (placed,) = json.loads((tmp_path / "placed.json").read_text())["modules"].values()
    for name, cell in rams.items():
        assert placed["cells"][name]["attributes"]["NEXTPNR_BEL"] == cell["attributes"]["BEL"]
