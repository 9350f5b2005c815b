"""Shapes that tests share, so that each is compiled once."""

import numpy as np

SMALLEST = dict(length=1, neurons=1, rows=1, lanes=1, norm="lsup", category_bits=3)
ONE_BEAT = dict(length=5, neurons=41, rows=2, lanes=5, queries=2, backlog=1)
EVERYTHING = dict(length=7, neurons=23, rows=3, lanes=3, queries=3, norm="both", contexts=True)
THE_CHIP = dict(length=4, neurons=12, rows=12, lanes=1, backlog=1)
EUCLID = dict(length=13, neurons=20, rows=2, lanes=5, queries=2, norm="l2", bits=3)
IN_TURNS = dict(length=8, neurons=37, rows=4, lanes=2, queries=2, norm="both", contexts=True)
WIDEST = dict(length=256, neurons=14, rows=1, lanes=36, category_bits=15, backlog=1)


def random_shape(seed, most):
    random = np.random.default_rng(seed)
    length, lanes, neurons, rows = random.integers(
        1, [most, most, 4 * most, 2 + most // 4]
    ).tolist()
    norm = str(random.choice(["l1", "lsup", "both", "l2"]))
    return dict(
        length=length,
        lanes=lanes,
        neurons=neurons,
        rows=rows,
        norm=norm,
        queries=int(random.integers(1, 6)),
        bits=int(random.choice([8, 1 + seed % 7])),
        backlog=int(random.integers(3)),
        contexts=norm == "both" or bool(random.integers(2)),
    )
