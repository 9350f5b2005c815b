"""Public tables in their standard splits, from a folder that has a sub-folder for each.

The files keep the names that the UCI Machine Learning Repository gives them.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The training file and the test file.
PAIRS = {
    "satimage": ("sat.trn", "sat.tst"),
    "pendigits": ("pendigits.tra", "pendigits.tes"),
    "optdigits": ("optdigits.tra", "optdigits.tes"),
    "shuttle": ("shuttle.trn", "shuttle.tst"),
}
NAMES = ("letter", *PAIRS, "deterding-vowel")
LETTER_TRAINING_ROWS = 16_000


class Split(NamedTuple):
    X: NDArray[Any]
    y: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]

    def fold(self, number: int, folds: int = 5) -> "Split":
        """A validation split of the training rows alone, for choosing parameters."""
        held = np.arange(len(self.y)) % folds == number
        return Split(self.X[~held], self.y[~held], self.X[held], self.y[held])


def load(folder: Path, name: str) -> Split:
    if name == "letter":
        rows = _cells(folder / name / "letter-recognition.data")
        parts = np.split(np.roll(rows, -1, axis=1), [LETTER_TRAINING_ROWS])
    elif name == "deterding-vowel":
        rows = _cells(folder / name / "vowel-context.data")
        parts = [rows[rows[:, 0] == split, 3:] for split in "01"]
    else:
        parts = [_cells(folder / name / file) for file in PAIRS[name]]
    return Split(*(half for part in parts for half in (part[:, :-1].astype(float), part[:, -1])))


def _cells(path: Path) -> NDArray[np.str_]:
    return np.loadtxt(path.read_text().replace(",", " ").splitlines(), dtype=str)
