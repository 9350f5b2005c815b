"""The word finder in RTL, against its golden model."""

import numpy as np
import pytest

from gatelearn.golden import words as golden
from gatelearn.golden.cepstra import HOP, RATE
from gatelearn.golden.fast.words import FastWordFinder
from gatelearn.hdl.audio.words import FIELD, LENGTH, WordProgram, Words
from tests.golden.sounds import WORDS, babble, extremes, hiss, mixed, silence, word
from tests.hdl.audio.feeding import feed


def agreeing(samples, **timing):
    run, words = feed(Words, samples, LENGTH, **timing), FastWordFinder().hear(samples)
    assert [*zip(run.starts, run.ends, strict=True)] == [found[:2] for found in words]
    assert run.vectors.tolist() == [found.vector.tolist() for found in words]
    return run


def test_it_shares_its_limits_and_fits_nine_ram_blocks():
    firmware = WordProgram().firmware()
    assert (FIELD, LENGTH) == (golden.FIELD, golden.LENGTH)
    assert max(len(firmware.code), len(firmware.tables)) <= 1024 and firmware.ram_words <= 8192


def test_words_at_the_extremes_agree():
    samples = mixed(
        3.3,
        (0, silence(3.3) - 200),
        (0.1, word("uw eh", 0.15, 20)),
        (0.5, np.full(3, 300)),  # a click
        (0.8, word("aa iy", 0.2, 60_000)),
        (1.23, word("ih er", 0.1, 30_000)),  # as soon as the last has ended
        (1.6, hiss(0.1, 300)),  # a breath
        (1.85, extremes()),
    )
    run = agreeing(samples, stall=2000)
    assert len(run.vectors) == 5 and 0.2 < run.hearing / run.cycles < 0.6


def test_words_in_changing_noise_agree():
    samples = mixed(
        5,
        (0.2, hiss(1.4, 300)),
        (0.4, word("aa iy", 0.2)),  # before the floor has caught up
        (0.85, word("er", 0.1, 1500)),
        (1.45, word("uw eh", 0.25)),  # and the noise stops within it
        (2, babble(3, 500)),
        (4.4, word("iy aa", 0.3)),
    )
    assert list(agreeing(samples).starts // 10) == [4, 14, 44]


def test_the_longest_word_is_answered_in_300_ms_and_no_sample_waits():
    period, end = 1024, 0.2 + 1.46
    sound = word("aa iy uw ae iy ao eh uw", end - 0.2)
    sound *= 0.1 + np.cos(np.linspace(0, 5 * np.pi, len(sound))) ** 2
    run = agreeing(mixed(end + 0.4, (0.2, sound)), period=period)
    assert (run.ends - run.starts) * HOP / RATE > 1.45
    assert run.sent_at / period / RATE < end + 0.3 and run.longest_wait <= 261


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_random_streams_agree(seed):
    random = np.random.default_rng(seed)
    placed, at = [(0, hiss(20, 10 ** random.uniform(-1, 2), seed) + random.uniform(-9e3, 9e3))], 0
    while (at := at + random.exponential(0.6)) < 17:
        length, level = 2.5 * random.uniform(0.15, 1) ** 2, 10 ** random.uniform(1.5, 4.5)
        kinds = word(random.choice(WORDS), length, level), hiss(length, level / 9)
        placed.append((at, [*kinds, kinds[0], babble(length, level / 9)][random.integers(4)]))
        at += length * random.uniform()
    assert len(agreeing(mixed(20, *placed), stall=5000).vectors) > 0
