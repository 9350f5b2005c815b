"""The ZISC array against its golden model."""

from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gatelearn.drivers.driver import Driver, commands, headers
from gatelearn.drivers.packing import pack_bytes, unpack
from gatelearn.golden.rbf import Neurons
from gatelearn.golden.zisc import Zisc
from gatelearn.hdl.protocol import Op
from gatelearn.hdl.rbf.zisc import ZiscConfig
from gatelearn.sim.amaranth import AmaranthLink
from gatelearn.sim.verilator import VerilatorLink
from tests.hdl.rbf.episodes import check_answers, check_state, play
from tests.hdl.rbf.shapes import (
    EUCLID,
    EVERYTHING,
    IN_TURNS,
    ONE_BEAT,
    SMALLEST,
    THE_CHIP,
    WIDEST,
    random_shape,
)

QUICK = {"everything": EVERYTHING, "one-beat": ONE_BEAT, "the-chip": THE_CHIP, "widest": WIDEST}
QUICK |= {"euclid": EUCLID, "in-turns": IN_TURNS}


def on_verilator(shape, **link):
    config = ZiscConfig(**shape)
    return Driver(VerilatorLink(config, **link), config)


@pytest.mark.parametrize(("stalls", "reply_stalls"), [(0, 0), (0.5, 0.5), (0.97, 0), (0, 0.97)])
@pytest.mark.parametrize("name", QUICK)
def test_on_verilator(name, stalls, reply_stalls):
    driver = on_verilator(QUICK[name], stalls=stalls, reply_stalls=reply_stalls)
    for seed in range(40):
        play(driver, seed, lessons=120)


@pytest.mark.parametrize("seed", range(4))
def test_on_amaranth(seed):
    config = ZiscConfig(**(random_shape(seed, most=6) if seed else SMALLEST))
    with closing(AmaranthLink(config, stalls=0.3 * (seed % 2))) as link:
        play(Driver(link, config), seed, lessons=30, questions=4)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(30))
def test_in_any_shape(seed):
    driver = on_verilator(random_shape(seed, most=40), stalls=0.4 * (seed % 3))
    for episode in range(100):
        play(driver, episode, lessons=160)


def test_the_episodes_reach_the_corners():
    driver = on_verilator(ONE_BEAT)
    seen = set()
    for seed in range(40):
        golden = play(driver, seed, lessons=120)
        neurons = golden.neurons
        distances = golden.distances(neurons.prototypes)
        corners = {
            "full": len(neurons) == driver.config.neurons,
            "not full": not golden.full,
            "degenerate": neurons.degenerate.any(),
            "d == field": (distances == neurons.fields).any(),
            "tie": (np.diff(np.sort(distances)[:, :3]) == 0).any(),
        }
        seen |= {name for name, reached in corners.items() if reached}
    assert seen == corners.keys()


@pytest.mark.parametrize("stalls", [0, 0.7])
def test_commands_of_every_kind_may_follow_each_other(stalls):
    driver = on_verilator(ONE_BEAT, stalls=stalls)
    config, random = driver.config, np.random.default_rng(1)
    golden = Zisc(
        neurons=Neurons.none(config.length), limit=config.neurons, min_field=2, max_field=0x4000
    )
    words, expected = [], []
    for vector in random.integers(8, size=(600, 1, config.length), dtype=np.uint8):
        op, value = (
            random.choice([Op.LEARN, Op.RECOGNIZE, Op.FORGET], p=[0.5, 0.49, 0.01]),
            random.integers(3),
        )
        if op == Op.FORGET:
            golden.neurons = Neurons.none(config.length)
            words.append(headers(op))
            continue
        words.append(commands(op, value, pack_bytes(vector)))
        if op == Op.LEARN:
            golden.lesson(vector[0], value)
        else:
            expected.append(golden.recognize(vector, 1 + value))

    count = sum(matches.status.size for matches in expected)
    replies = driver.link.exchange(np.hstack(words), count * config.answer_words, 0)
    for name, found in unpack(config.answer, replies.reshape(count, -1)).items():
        assert_array_equal(found, np.hstack([getattr(m, name) for m in expected])[0], name)
    check_state(driver, golden)


def test_neurons_move_from_one_shape_to_another():
    source = on_verilator(EVERYTHING)
    golden = play(source, seed=2, lessons=120)
    entries = source.read(len(golden.neurons))
    settings = list(source.config.settings.members)

    config = ZiscConfig(**EVERYTHING | {"rows": 1, "lanes": 8, "queries": 1})
    target = Driver(AmaranthLink(config, stalls=0.2), config)
    target.set(dict(zip(settings, source.get(*settings), strict=True)))
    target.write(entries)
    check_state(target, golden)
    check_answers(target, golden, golden.neurons.prototypes[:3] // 2, ranks=2)


def test_write_replaces_or_appends_and_read_past_the_end_is_zero():
    driver = on_verilator(ONE_BEAT)
    config = driver.config
    first, second = np.array([[[0x01020304, 5, 0x10007]], [[0x0A0B0C0D, 9, 0x20003]]], np.uint32)
    driver.write(first.repeat(config.neurons + 3, axis=0))
    assert driver.get("count") == [config.neurons]

    driver.forget()
    driver.write(first.repeat(2, axis=0))
    driver.link.exchange(commands(Op.WRITE, [1, 3], second.repeat(2, axis=0)), 0, 0)
    assert driver.get("count") == [2]
    assert_array_equal(driver.read(4), np.vstack([first, second, 0 * first, 0 * first]))


def test_bytes_past_the_end_of_a_vector_are_ignored():
    driver = on_verilator(ONE_BEAT)
    driver.learn(np.zeros((1, driver.config.length), np.uint8), [1])
    rubbish = np.array([[0, 0xFFFFFF00]], np.uint32)
    reply = driver.link.exchange(commands(Op.RECOGNIZE, 0, rubbish), 2, 0)
    assert unpack(driver.config.answer, reply)["distance"] == 0


def test_the_largest_distance_fits():
    driver = on_verilator(WIDEST)
    driver.set({"max_field": 0xFFFF})
    driver.learn(np.zeros((1, 256), np.uint8), [0x7FFF])
    answer = driver.recognize(np.full((1, 256), 255, np.uint8))
    assert (answer["distance"], answer["category"], answer["status"]) == (65_280, 0x7FFF, 1)
