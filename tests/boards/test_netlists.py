"""The scenarios that hold the RTL to the golden models, run on what synthesis makes of it."""

from contextlib import closing

import numpy as np
import pytest

from gatelearn import ZISC
from gatelearn.boards.serial_link import SerialLink
from gatelearn.drivers.driver import Driver
from gatelearn.hdl.core import Core
from gatelearn.hdl.rbf.ecf import EcfConfig
from gatelearn.hdl.rbf.lvq import LvqConfig
from gatelearn.hdl.rbf.zisc import ZiscConfig
from gatelearn.hdl.weightless.darn import DarnConfig
from gatelearn.hdl.weightless.ntuple import NTupleConfig
from gatelearn.sim.board import SimulatedBoard, board_logic
from gatelearn.sim.cable import Cable
from gatelearn.sim.verilator import VerilatorLink
from tests.boards.netlist import netlist
from tests.hdl.rbf.episodes import play
from tests.hdl.weightless.twins import Twins

pytestmark = pytest.mark.long

ARRAY = {"length": 7, "neurons": 40, "rows": 2, "lanes": 4}
WEIGHTLESS = {"length": 5, "classes": 3, "rows": 2, "cell_inputs": 4, "levels": 4}
RAM = {"ice40": "SB_RAM40_4K", "ecp5": "DP16KD"}


def name(config):
    return f"{config.model}-{config.family}{'-spram' * getattr(config, 'spram', False)}"


def on_netlist(config):
    sources, cells = netlist(Core(config), config.family)
    assert RAM[config.family] in cells
    assert ("OUTREG" in cells) == (config.family == "ecp5")
    assert ("SB_SPRAM256KA" in cells) == getattr(config, "spram", False)
    return closing(VerilatorLink(config, stalls=0.2, sources=sources))


@pytest.mark.parametrize(
    "config",
    [
        ZiscConfig(**ARRAY, family="ice40"),
        ZiscConfig(**ARRAY, family="ice40", spram=True),
        ZiscConfig(**ARRAY, family="ecp5", queries=2),
        ZiscConfig(length=5, neurons=600, rows=1, lanes=2, family="ecp5"),
        EcfConfig(**ARRAY, family="ice40", voters=3),
        LvqConfig(**ARRAY, family="ecp5"),
        LvqConfig(**ARRAY, family="ice40"),
    ],
    ids=name,
)
def test_the_array(config):
    with on_netlist(config) as link:
        for seed in range(20):
            play(Driver(link, config), seed)


@pytest.mark.parametrize(
    "config",
    [
        DarnConfig(**WEIGHTLESS, family="ice40"),
        NTupleConfig(**WEIGHTLESS, family="ice40", cells=12, lanes=2),
        DarnConfig(**WEIGHTLESS, family="ecp5"),
    ],
    ids=name,
)
def test_the_weightless_core(config):
    with on_netlist(config) as link:
        for seed in range(3):
            Twins(config, seed).attach(link).exercise(60)


@pytest.mark.parametrize("family", ["ice40", "ecp5"])
def test_a_baked_model_answers_and_goes_on_learning_at_the_uart_pins(family):
    X = np.random.default_rng(0).integers(256, size=(90, 7), dtype=np.uint8)
    y = X[:, 0] // 64 + 1
    model = ZISC(40, scale=None).fit(X[:30], y[:30])
    config = model.core_config(**ARRAY, family=family)
    sources, _ = netlist(board_logic(config, model.image(config)), family)
    driver = Driver.identify(SerialLink(Cable(SimulatedBoard(sources))), ZiscConfig)
    assert driver.config == config
    found = driver.recognize(X)["distance"][:, 0]
    np.testing.assert_array_equal(found, model.recognize(X).distance)
    driver.learn(X[30:60], y[30:60])
    entries = model.partial_fit(X[30:60], y[30:60]).image(config).entries
    np.testing.assert_array_equal(driver.read(*driver.get("count")), entries)
