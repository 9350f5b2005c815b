"""The ways to count how many answers were right, and their means over draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..speech.corpus import Rows, Texts

MEASURES = ("overall", "strict", "balanced", "by_vote")


def score(rows: Rows, guesses: Texts, sure: NDArray[np.bool_], classes: Texts) -> dict[str, Any]:
    """Score the best guesses. `sure` marks those that the model called identified."""
    truth, guess = np.searchsorted(classes, rows.labels), np.searchsorted(classes, guesses)
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, guess), 1)
    right, counts = truth == guess, confusion.sum(axis=1)
    present = counts > 0

    def by_class(hits: NDArray[np.bool_]) -> dict[str, float]:
        shares = np.bincount(truth, hits, len(classes))[present] / counts[present]
        return dict(zip(classes[present].tolist(), shares.tolist(), strict=True))

    segment = segments(rows)
    votes = np.zeros((segment.max() + 1, len(classes)), np.int32)
    np.add.at(votes, (segment, guess), 1)
    first_rows = np.unique(segment, return_index=True)[1]
    return {
        "overall": float(right.mean()),
        "strict": float((right & sure).mean()),
        "balanced": float(np.mean(list(by_class(right).values()))),
        "by_vote": float((votes.argmax(axis=1) == truth[first_rows]).mean()),
        "per_class": by_class(right),
        "per_class_strict": by_class(right & sure),
        "confusion": confusion.tolist(),
    }


def segments(rows: Rows) -> NDArray[np.intp]:
    """Number the whole sounds: each is a run of overlapping frames with one label."""
    if rows.start is None or rows.end is None:
        return np.arange(len(rows))
    order = np.lexsort([rows.start, rows.labels, rows.utterance, rows.speaker])
    before, after = order[:-1], order[1:]
    apart = rows.start[after] >= rows.end[before]
    for column in rows.labels, rows.utterance, rows.speaker:
        apart |= column[after] != column[before]
    numbers = np.empty(len(rows), np.intp)
    numbers[order] = np.r_[0, np.cumsum(apart)][: len(rows)]
    return numbers


def seconds(rows: Rows) -> float | None:
    """The time that the rows cover, counting once what overlapping frames share."""
    if rows.start is None or rows.end is None:
        return None
    segment = segments(rows)
    start, end = np.full(count := len(np.unique(segment)), np.inf), np.zeros(count)
    np.minimum.at(start, segment, rows.start)
    np.maximum.at(end, segment, rows.end)
    return float((end - start).sum())


def summarise(scores: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Means over the draws, with each measure's `spread` and its value in each of the `draws`."""
    draws = {measure: [one[measure] for one in scores] for measure in MEASURES}
    return {
        **{measure: mean(values) for measure, values in draws.items()},
        "per_class": means([one["per_class"] for one in scores]),
        "per_class_strict": means([one["per_class_strict"] for one in scores]),
        "spread": {measure: spread(values) for measure, values in draws.items()},
        "draws": draws,
        "confusion": np.sum([one["confusion"] for one in scores], axis=0).tolist(),
    }


def mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def means(records: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """Each key's mean over the records that have it."""
    keys = sorted({key for record in records for key in record})
    return {key: mean([record.get(key) for record in records]) for key in keys}


def spread(values: Sequence[float]) -> float | None:
    """The sample standard deviation."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
