"""What an experiment runs on: a folder of recordings, or a table."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..files.tables import TableOptions, read_table
from ..speech.corpus import Rows
from ..speech.labels import SILENCES

# Ten vowels of American English, in place of the paper's ten of New Zealand English.
VOWELS = ("iy", "ih", "eh", "ah", "aa", "ao", "uw", "er", "ey", "ow")


def table_rows(path: Path, options: TableOptions, say: Callable[[str], None]) -> tuple[Rows, bool]:
    """The rows of a table, and whether they are cepstra that a front end of ours made."""
    table = read_table(path, options)
    say(table.summary)
    assert table.labels is not None
    count, extras = len(table.labels), table.extras
    timed = {"start", "end", "utterance"} <= extras.keys()
    rows = Rows(
        table.features,
        table.labels,
        speaker=extras.get("speaker", np.full(count, "")).astype(str),
        utterance=extras.get("utterance", np.arange(count)).astype(str),
        start=extras["start"] if timed else None,
        end=extras["end"] if timed else None,
    )
    return rows, table.front_end is not None


def with_labels(rows: Rows, labels: Sequence[str]) -> Rows:
    present = np.unique(rows.labels).tolist()
    if missing := [label for label in labels if label not in present]:
        raise ValueError(f"nothing is labelled {missing[0]!r}; there are {', '.join(present[:70])}")
    return rows[np.isin(rows.labels, labels)]


def vowels_or_sounds(rows: Rows) -> Rows:
    """The ten vowels where labels are ARPAbet phones, and otherwise all but silence."""
    labels = np.unique(rows.labels).tolist()
    vowels = {label: label.lower().rstrip("012") for label in labels}
    vowels = {label: vowel for label, vowel in vowels.items() if vowel in VOWELS}
    if len(set(vowels.values())) < len(VOWELS) / 2:
        return with_labels(rows, [label for label in labels if label.lower() not in SILENCES])
    rows = with_labels(rows, list(vowels))
    # Stress marks do not make another vowel.
    plain = np.array([vowels[label] for label in rows.labels.tolist()])
    return Rows(**vars(rows) | {"labels": plain})
