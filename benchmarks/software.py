"""Time each feature through Python and the command line, small and large; rewrites their table.

    python benchmarks/software.py [WORD ...]

With words, only the jobs whose titles have one are run, and the page is left as it is.
"""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any, NamedTuple

import numpy as np
import soundfile
from page import rewrite
from threadpoolctl import threadpool_limits

import gatelearn
from gatelearn.bench.table import BLANK, markdown, si
from gatelearn.bench.workload import clusters
from gatelearn.cli.parameters import spell
from gatelearn.sim.voice import RATE, spoken

CLASSES, LENGTH, PIXELS = 4, 26, 784
# Larger tables repeat this many samples. The model that classifies has learnt from fewer.
DISTINCT_ROWS, TAUGHT_ROWS = 10_000, 1000
ARRAY = {"neurons": 256}


class Run(NamedTuple):
    python: Callable[[], object] | None
    command: str


class Job(NamedTuple):
    title: str
    unit: str
    sizes: tuple[int, int]
    prepare: Callable[[int], Run]


def table(length: int, rows: int) -> tuple[Any, Any]:
    """It is saved as table.csv too."""
    X, y = clusters(length, CLASSES, min(rows, DISTINCT_ROWS))
    text = "".join(f"{','.join(map(str, x))},c{c}\n" for x, c in zip(X.tolist(), y, strict=True))
    with Path("table.csv").open("w") as file:
        file.writelines([text] * (rows // len(X)))
    return np.resize(X, (rows, length)), np.resize(y, rows)


def taught(name: str, settings: dict[str, Any], length: int = LENGTH, on: str = "golden") -> Any:
    """It is saved as taught.npz too, and its simulator is built."""
    X, y = table(length, TAUGHT_ROWS)
    model = gatelearn.model_class(name)(**settings).fit(X, y)
    model.save("taught.npz")
    if on != "golden":
        model.set_params(on=on).predict(X[:1])
    return model


def estimator(name: str, length: int = LENGTH, on: str = "golden", **settings: Any) -> list[Job]:
    options = f"--on {on}" + f" --ignore {length + 1}" * (name == "novelty")

    def learn(rows: int) -> Run:
        fit = partial(taught(name, settings, length, on).fit, *table(length, rows))
        return Run(fit, f"learn table.csv --model {name} {spell(settings)} {options} -o m.npz")

    def classify(rows: int) -> Run:
        predict = partial(taught(name, settings, length, on).predict, table(length, rows)[0])
        return Run(predict, f"classify taught.npz table.csv {options} -o answers.csv")

    unusual = [f"{key}={value}" for key, value in settings.items() if key not in ARRAY]
    title = " ".join([name, *unusual, *[f"of {length} features"] * (length != LENGTH), f"on {on}"])
    most = 10_000 if on != "golden" or length != LENGTH else 200_000
    return [
        Job(f"Learn {title}", "rows", (100, 10_000), learn),
        Job(f"Classify {title}", "rows", (100, most), classify),
    ]


def calibrate(rows: int) -> Run:
    work = partial(taught("lvq", ARRAY).calibrate, table(LENGTH, rows)[0])
    return Run(work, "calibrate taught.npz table.csv -o m.npz")


def hear(on: str, seconds: int) -> Run:
    ear = gatelearn.Listener()
    for take in range(3):
        ear.teach("lights", spoken(1, take), RATE)
    ear.save("words.npz")
    sound = np.tile(np.r_[np.zeros(RATE * 3 // 4), spoken(1, 9)], seconds)
    soundfile.write("sound.wav", sound, RATE)
    ear = gatelearn.Listener.load("words.npz", on)
    ear.hear(sound[:RATE], RATE)
    return Run(partial(ear.hear, sound, RATE), f"listen -m words.npz sound.wav --on {on}")


def explore(rows: int) -> Run:
    table(LENGTH, rows)
    return Run(None, "explore table.csv --board icebreaker --trials 4 --jobs 1")


def export(neurons: int) -> Run:
    taught("zisc", {"neurons": neurons})
    return Run(None, "export --from taught.npz --bus wishbone --out core")


def boards(count: int) -> Run:
    return Run(None, "boards" + " --board ecpix5" * (count == 1))


def jobs() -> Iterator[Job]:
    for name in "zisc", "ecf", "lvq", "softlvq", "novelty":
        yield from estimator(name, **ARRAY)
    for name in "darn", "ntuple", "mlp", "comb":
        yield from estimator(name)
    yield from estimator("lvq", **ARRAY, bits=4)
    yield from estimator("lvq", **ARRAY, norm="l2")
    yield from estimator("lvq", PIXELS, **ARRAY, project=32)
    yield from estimator("zisc", on="verilator", **ARRAY)
    yield from estimator("ntuple", on="verilator")
    yield Job("Calibrate lvq", "rows", (100, 200_000), calibrate)
    yield Job("Hear on golden", "seconds", (2, 600), partial(hear, "golden"))
    yield Job("Hear on verilator", "seconds", (1, 5), partial(hear, "verilator"))
    yield Job("Explore, four trials", "rows", (100, 4000), explore)
    yield Job("Export a baked zisc", "neurons", (64, 4096), export)
    yield Job("Size a core", "boards", (1, 10), boards)


def measured(run: Run) -> list[str]:
    """Processor time, in Python and through the command."""
    in_python = (
        si(timeit(run.python, number=1, timer=time.process_time), "s") if run.python else BLANK
    )
    command = [sys.executable, "-m", "gatelearn", *run.command.split()]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"gatelearn {run.command} failed")
    return [in_python, si(usage.ru_utime + usage.ru_stime, "s")]


def main() -> None:
    warnings.simplefilter("ignore")
    words, rows = sys.argv[1:], []
    for job in jobs():
        if not words or any(word in job.title for word in words):
            row = [job.title, f"{job.sizes[0]:,} and {job.sizes[1]:,} {job.unit}"]
            for size in job.sizes:
                with TemporaryDirectory() as scratch, chdir(scratch):
                    row += measured(job.prepare(size))
            print(*row, sep="; ", flush=True)
            rows.append(row)
    if not words:
        header = ["Job", "Small and large", "Python", "Command", "Python, large", "Command, large"]
        rewrite("features", markdown(header, rows, labels=2), "results/software.md")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # for the commands
    with threadpool_limits(1):
        main()
