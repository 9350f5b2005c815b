"""The RBF models with default parameters, beside nearest neighbour, on public tables.

    python benchmarks/tables.py DATA_FOLDER [--sets pendigits] [--on verilator]

Anywhere but on golden, every answer and all learnt state are checked against golden as well.
"""

import argparse
import warnings
from pathlib import Path

from datasets import NAMES, load
from sklearn.neighbors import KNeighborsClassifier

import gatelearn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES[:4])
    parser.add_argument("--models", nargs="+", default=["zisc", "ecf", "lvq"])
    parser.add_argument("--on", default="golden")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    print("| Set | Model | Accuracy, % | Strict, % | Neurons |\n| --- | --- | --: | --: | --: |")
    for name in arguments.sets:
        X, y, X_test, y_test = load(arguments.folder, name)
        for norm in (1, 2):
            score = (
                KNeighborsClassifier(1, p=norm, algorithm="brute").fit(X, y).score(X_test, y_test)
            )
            print(f"| {name} | nearest neighbour, L{norm} | {100 * score:.1f} | | {len(X):,} |")
        for kind in arguments.models:
            with gatelearn.watch(check=arguments.on != "golden"):
                model = gatelearn.model_class(kind)(on=arguments.on).fit(X, y)
                seen = model.recognize(X_test)
            right = seen.label == y_test
            strict = right & (seen.status == "identified")
            print(
                f"| {name} | {type(model).__name__} | {100 * right.mean():.1f} "
                f"| {100 * strict.mean():.1f} | {len(model.labels_):,} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
