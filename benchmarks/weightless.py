"""The accuracy, memory and learning time of DARN and NTuple on public tables.

    python benchmarks/weightless.py DATA_FOLDER [--on verilator] [--seeds 5] [--validate]

The score is that of the default seed, learnt wherever --on says. The range is over --seeds seeds
on the golden model. For choosing parameters, --validate scores a fifth of the training rows.
"""

import argparse
import time
import warnings
from pathlib import Path

import datasets
from sklearn.base import clone

from gatelearn import DARN, NTuple

MODELS = {
    "NTuple": NTuple(),
    "NTuple, small": NTuple(32, cell_inputs=6, levels=8),
    "DARN": DARN(),
    "DARN, plain": DARN(4, counter_bits=4, encoding="binary", wiring="ordered", balance=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--on", default="golden")
    parser.add_argument("--sets", nargs="+", choices=datasets.NAMES, default=["letter", "satimage"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    print("| Data | Model | Accuracy, % | Range over seeds | Counters, KiB | Golden, CPU s |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in arguments.sets:
        split = datasets.load(arguments.folder, name)
        X, y, X_test, y_test = split.fold(0) if arguments.validate else split
        for title in arguments.models:
            model = clone(MODELS[title]).set_params(on=arguments.on)
            accuracy = 100 * model.fit(X, y).score(X_test, y_test)
            started = time.process_time()
            seeded = [
                100
                * clone(MODELS[title]).set_params(random_state=seed).fit(X, y).score(X_test, y_test)
                for seed in range(arguments.seeds)
            ]
            seconds = (time.process_time() - started) / arguments.seeds
            print(
                f"| {name} | {title} | {accuracy:.2f} | {min(seeded):.1f} to {max(seeded):.1f} "
                f"| {model.memory_bits_ / 8192:.1f} | {seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
