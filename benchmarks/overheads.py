"""What the Python side costs, each beside something to judge it by; rewrites the docs' table.

    python benchmarks/overheads.py

Times are the best of a few runs, in processor time; the start-up times are by the wall clock.
"""

import ctypes
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from page import rewrite
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from gatelearn import ZISC
from gatelearn.bench.table import markdown, si
from gatelearn.bench.workload import Workload
from gatelearn.drivers.driver import commands
from gatelearn.drivers.packing import pack_bytes
from gatelearn.hdl.protocol import Op
from gatelearn.models.scale import Scale
from gatelearn.sim.verilator import compiled, core_verilog

Rows = Iterator[tuple[str, str, str]]
SHAPE = {"neurons": 1024, "rows": 4, "lanes": 26}
SIZES = [(64, 26), (1024, 4), (1024, 26), (1024, 256)]
START = f"""
import time; start = time.perf_counter()
from gatelearn import ZISC
model = ZISC(on="verilator", **{SHAPE}); imported = time.perf_counter()
model.fit([range(26), range(1, 27)], [0, 1])
print(time.perf_counter() - start, imported - start)
"""


def main() -> None:
    warnings.simplefilter("ignore")
    rows = [*million_rows(), *golden(), *verilator(), *start_up()]
    rewrite(
        "overheads", markdown(["", "Measured", "Beside"], rows, labels=3), "results/software.md"
    )


def best(*works: Callable[[], object], runs: int = 5) -> list[float]:
    """The works take turns, so that a busy machine slows them alike."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return np.min([[seconds(work) for work in works] for _ in range(runs)], axis=0).tolist()


def full(neurons: int, length: int, rows: int) -> tuple[ZISC, np.ndarray]:
    """A model with its usual scale, and floats to ask it about."""
    blank = ZISC(**SHAPE | {"neurons": neurons})
    workload = Workload.made_up(blank, blank.core_config(length))
    X = np.resize(workload.questions, (rows, length)).astype(float)
    model = blank.fit(X[:10], np.arange(10))
    model.state_, model.scale_ = (
        workload.model.state_,
        Scale.given((0, 255), length),
    )
    return model, X


def million_rows() -> Rows:
    model, X = full(1024, 26, 1_000_000)
    tenth, whole = best(lambda: model.predict(X[:100_000]), lambda: model.predict(X), runs=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 ** (sys.platform != "darwin")
    title = "Golden `predict`, 1,024 x 26, a million rows"
    yield f"{title}: time", si(whole, "s"), f"{whole / tenth:.1f} times that of 100,000 rows"
    yield f"{title}: peak memory", si(peak, "B"), f"{si(X.nbytes, 'B')} of it is the input"


def golden() -> Rows:
    for neurons, length in SIZES:
        model, X = full(neurons, length, min(50_000, 200_000_000 // (neurons * (length + 10))))
        brute = KNeighborsClassifier(1, algorithm="brute", metric="manhattan")
        brute.fit(model.prototypes_.astype(float), model.labels_)
        ours, theirs = best(partial(model.predict, X), partial(brute.predict, X))
        yield (
            f"Golden `predict`, {neurons:,} x {length}: rows a second",
            si(len(X) / ours),
            f"{si(len(X) / theirs)} for scikit-learn's brute-force L1 neighbour",
        )


def verilator() -> Rows:
    model, X = full(1024, 26, 1000)
    model.set_params(on="verilator").predict(X[:1])
    config = model.core_config(26)
    feed = compiled(core_verilog(config), Path(__file__).with_name("bare_loop.cpp")).feed
    feed.argtypes, feed.restype = [ctypes.c_void_p, ctypes.c_uint64], ctypes.c_uint64

    entries = model.image(config).entries
    neurons = commands(Op.WRITE, np.arange(len(entries)), entries)
    questions = commands(Op.RECOGNIZE, 0, pack_bytes(model.to_bytes(X)))
    feed(neurons.ctypes, neurons.size)
    ask = partial(feed, questions.ctypes, questions.size)
    cycles = ask()
    ours, bare = best(partial(model.predict, X), ask, runs=10)
    yield (
        "Verilator through `predict`, 4 x 26 lanes: cycles a second",
        si(model.cycles_ / ours),
        f"{si(cycles / bare)} for a bare C++ loop",
    )


def start_up() -> Rows:
    def python(*arguments: str) -> tuple[float, str]:
        start = time.perf_counter()
        printed = subprocess.check_output([sys.executable, *arguments], text=True)
        return time.perf_counter() - start, printed

    helped, _ = min(python("-m", "gatelearn", "--help") for _ in range(5))
    bare, _ = min(python("-c", "") for _ in range(5))
    yield "`gatelearn --help`", si(helped, "s"), f"{si(bare, 's')} of it is Python's own start"
    whole, importing = map(float, min(python("-c", START) for _ in range(3))[1].split())
    yield (
        "From `import` to a first `fit` on a cached simulator",
        si(whole, "s"),
        f"{si(importing, 's')} of it is importing, mostly scikit-learn",
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
