"""What a host other than our driver may do, and what the cycle formulas promise."""

import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from amaranth.back import rtlil

from gatelearn.drivers.driver import Driver, commands, headers
from gatelearn.drivers.packing import pack_bytes, unpack
from gatelearn.hdl.core import Core
from gatelearn.hdl.protocol import Op
from gatelearn.sim.amaranth import AmaranthLink
from gatelearn.sim.verilator import VerilatorLink
from tests.hdl.weightless.configs import LARGE, SMALL
from tests.hdl.weightless.twins import Twins

each_large = pytest.mark.parametrize("name", LARGE)


def on_verilator(name, stalls=0):
    return Twins(LARGE[name]).attach(VerilatorLink(LARGE[name], stalls=stalls))


@each_large
@pytest.mark.parametrize("stalls", [0, 0.6])
def test_commands_of_every_kind_back_to_back(name, stalls):
    twins = on_verilator(name, stalls)
    config, golden = twins.config, twins.golden
    vectors, categories = twins.samples(150)
    words, checks, size = [], [], 0
    for i, op in enumerate(twins.random.choice([Op.LEARN, Op.RECOGNIZE, Op.READ], 150)):
        vector = vectors[i : i + 1]
        if op == Op.LEARN:
            golden.learn(vector, categories[i : i + 1])
            words.append(commands(op, categories[i], pack_bytes(vector)))
        elif op == Op.RECOGNIZE:
            checks.append((op, size, golden.recognize(vector)))
            words.append(commands(op, 0, pack_bytes(vector)))
            size += config.answer_words
        else:
            entries = twins.image().entries
            entry = (
                twins.random.choice(np.flatnonzero(entries.any(axis=1))) if entries.any() else None
            )
            if entry is not None:
                checks.append((op, size, entries[entry]))
                words.append(headers(op, entry))
                size += config.entry_words

    (replies,) = twins.driver.link.exchange(np.hstack(words), size, config.patience)
    for op, start, expected in checks:
        if op == Op.READ:
            assert replies[start : start + config.entry_words].tolist() == expected.tolist()
        else:
            twins.compare(
                unpack(config.answer, replies[start : start + config.answer_words]), expected
            )
    twins.check_state()


@pytest.mark.parametrize("name", ["darn-one-cell", "ntuple-wide"])
def test_runners_up_repeat_the_answer_and_wait_for_a_slow_host(name):
    twins = Twins(SMALL[name])
    twins.scramble()
    vectors, _ = twins.samples(2)
    with closing(AmaranthLink(SMALL[name], stalls=0.95)) as link:
        found = twins.attach(link).driver.recognize(vectors, ranks=12)
    for rank in range(12):
        answers = {field: values[:, rank] for field, values in found.items()}
        twins.compare(answers, twins.golden.recognize(vectors))


@each_large
def test_a_lesson_for_no_class_is_counted_and_changes_nothing(name):
    twins = on_verilator(name)
    twins.learn(5, classes=2)
    categories = np.array([0, twins.config.classes + 1, 1 << 16 | 1])
    twins.driver.learn(twins.samples(3)[0], categories)
    assert twins.driver.get("ignored") == [3]
    twins.check_state()


@each_large
def test_forget_clears_all_but_the_thresholds(name):
    twins = on_verilator(name)
    config, driver = twins.config, twins.driver
    driver.write(np.full((config.entries, config.entry_words), 0xFFFF_FFFF, np.uint32))
    driver.learn(*twins.samples(5))
    driver.forget()
    entries = driver.read(config.entries)
    assert (entries[: config.threshold_window.stop, 0] == 255).all()
    assert not entries[config.threshold_window.stop :].any()
    assert driver.get("classes") == [0]


@each_large
def test_entries_past_the_end_hold_nothing(name):
    twins = on_verilator(name)
    config, link = twins.config, twins.driver.link
    beyond = np.array([config.entries, 1 << 20, (1 << 24) - 1])
    ones = np.full((3, config.entry_words), 0xFFFF_FFFF, np.uint32)
    link.exchange(commands(Op.WRITE, beyond, ones), 0, config.patience)
    assert not link.exchange(headers(Op.READ, beyond), config.entry_words, config.patience).any()
    twins.check_state()


@each_large
def test_min_classes_brings_classes_into_use(name):
    driver = on_verilator(name).driver
    for asked, in_use in (3, 3), (1000, driver.config.classes), (1, 1):
        driver.set({"min_classes": asked})
        assert driver.get("classes") == [in_use]


@each_large
def test_a_core_says_what_it_is(name):
    link = on_verilator(name).driver.link
    assert Driver.identify(link, type(LARGE[name])).config == LARGE[name]


@pytest.mark.parametrize("name", ["darn-3-ragged", "ntuple-padded"])
def test_no_wire_is_named_like_a_bit_of_another(name):
    """Yosys's ABC9 pass would join the two."""
    assert not re.findall(r"wire .*\[", rtlil.convert(Core(SMALL[name]), emit_src=False))


def test_thresholds_start_evenly_spaced():
    config = replace(SMALL["darn-3-ragged"], levels=4)
    with closing(AmaranthLink(config)) as link:
        assert Driver(link, config).read(8)[:, 0].tolist() == [51, 102, 153, 204] * 2


@pytest.mark.parametrize("name", [*LARGE, "darn-2", "darn-one-cell", "ntuple-padded"])
def test_the_cycle_formulas_are_exact(name):
    config = (LARGE | SMALL)[name]
    with closing((VerilatorLink if name in LARGE else AmaranthLink)(config)) as link:
        driver = Driver(link, config)
        driver.set({"margin": 10**6} if config.model == "ntuple" else {})
        vectors, categories = Twins(config).samples(20)

        def interval(send):
            send(slice(10))
            ten = driver.cycles
            send(slice(20))
            thirty, driver.cycles = driver.cycles, 0
            return (thirty - 2 * ten) / 10

        assert interval(lambda i: driver.recognize(vectors[i])) == config.cycles_per_match
        assert (
            interval(lambda i: driver.learn(vectors[i], categories[i])) == config.cycles_per_learn
        )
