"""The cycle formulas against simulation."""

import numpy as np
import pytest

from gatelearn.drivers.driver import Driver
from gatelearn.hdl.rbf.zisc import ZiscConfig
from gatelearn.sim.verilator import VerilatorLink
from tests.hdl.rbf.shapes import EUCLID, EVERYTHING, IN_TURNS, ONE_BEAT, THE_CHIP, WIDEST

ROOMY = dict(length=5, neurons=200, rows=8, lanes=5)
SHAPES = [EVERYTHING, ONE_BEAT, THE_CHIP, WIDEST, EUCLID, IN_TURNS, ROOMY]


def filled(shape, count):
    """Fields of zero never fire, so each lesson that has a category commits."""
    config = ZiscConfig(**shape)
    driver = Driver(VerilatorLink(config), config)
    driver.set({"min_field": 0, "max_field": 0})
    driver.learn(vectors(driver, count), np.ones(count))
    return driver


def vectors(driver, count):
    return np.zeros((count, driver.config.length), np.uint8)


def cycles(driver, work):
    work(1)  # gives the datapath to the right controller
    [before] = driver.get("cycles")
    work(1)
    return driver.get("cycles")[0] - before


def interval(driver, work, repeats=120):
    """What each further command adds to a long run of them."""
    short, long = (cycles(driver, lambda _, n=n: work(n)) for n in (repeats, 2 * repeats))
    return pytest.approx((long - short) / repeats, abs=0.1)


def check_match_cycles(driver, count):
    config = driver.config

    def match(n, ranks=1):
        driver.recognize(vectors(driver, n), ranks)

    assert config.match_cycles(count) == interval(driver, match)
    assert config.match_latency(count) == cycles(driver, match)
    ranked = [cycles(driver, lambda n, k=k: match(n, k)) for k in (2, 3)]
    assert config.runner_up_cycles(count) == ranked[1] - ranked[0]


@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_matches_and_lessons(shape, share):
    count = int(share * shape["neurons"])
    driver = filled(shape, count)
    check_match_cycles(driver, count)
    without_commit = interval(driver, lambda n: driver.learn(vectors(driver, n), np.zeros(n)))
    assert driver.config.lesson_cycles(count, commits=False) == without_commit


@pytest.mark.parametrize("count", [1, 41, 81, 185])
def test_lessons_that_commit(count):
    spent = []
    for lessons in (4, 6):
        driver = filled(ROOMY, count)
        driver.cycles = 0
        driver.learn(vectors(driver, lessons), np.ones(lessons))
        spent.append(driver.cycles)
    assert (spent[1] - spent[0]) / 2 == driver.config.lesson_cycles(count)


@pytest.mark.parametrize("shape", SHAPES)
def test_reads_and_writes(shape):
    driver = filled(shape, shape["neurons"])
    entries = driver.read(8)
    assert driver.config.read_cycles == interval(driver, driver.read, repeats=4)
    assert driver.config.write_cycles == interval(driver, lambda n: driver.write(entries[:n]), 4)


def test_a_part_full_array_keeps_up_with_its_input_on_an_ecp5():
    for config in ZiscConfig(length=26, neurons=1024, family="ecp5").shapes():
        assert config.match_cycles(1) == max(config.beats / config.queries, config.load_cycles)


def test_a_full_array_leaves_no_gap_in_any_shape_that_build_may_choose():
    for config in ZiscConfig(length=26, neurons=1024, family="ice40").shapes():
        scan = -(-1024 // config.rows) * -(-26 // config.lanes) / config.queries
        assert config.cycles_per_match == max(scan, config.load_cycles)
