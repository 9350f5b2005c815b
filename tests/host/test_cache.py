import errno
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from gatelearn.host import simulators
from gatelearn.host.atomic import replacing
from gatelearn.host.cache import cached
from gatelearn.host.process import ToolError


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GATELEARN_CACHE", str(tmp_path / "a cache"))


def built(key, log):
    def make(folder):
        with log.open("a") as file:
            file.write("built\n")
        (folder / "result").write_text(key)

    return cached("test", [key], make) / "result"


@pytest.mark.parametrize("damage", ["result", "checksums.json"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: path.write_text("[1")])
def test_an_entry_is_built_once_and_again_if_damaged(tmp_path, damage, harm):
    log = tmp_path / "log"
    result = built("a", log)
    assert built("a", log) == result != built("b", tmp_path / "other")
    assert log.read_text().count("built") == 1
    harm(result.with_name(damage))
    assert built("a", log).read_text() == "a"
    assert log.read_text().count("built") == 2


def test_an_interrupted_build_is_not_kept(tmp_path):
    def interrupted(folder):
        (folder / "result").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("test", ["a"], interrupted)
    assert built("a", tmp_path / "log").read_text() == "a"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_share_one_build(tmp_path):
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        results = set(pool.map(built, ["a"] * 16, [tmp_path / "log"] * 16))
    assert [result.read_text() for result in results] == ["a"]
    assert (tmp_path / "log").read_text() == "built\n"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(type(failure)), replacing(tmp_path / "model") as file:
        file.write(b"half of the new")
        raise failure
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model": b"old"}


def test_a_missing_or_old_simulator_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="verilator is not installed; run: gatelearn setup"):
        simulators.find("verilator")
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22\n")
    (tmp_path / "verilator").chmod(0o755)
    with pytest.raises(ToolError, match=r"5\.006 is older than 5\.036"):
        simulators.find("verilator")
