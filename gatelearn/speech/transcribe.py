"""A model's answers for a recording, as labels with times."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import convolve1d

from .audio import read_audio
from .corpus import Texts, list_corpus, spans_of
from .front_end import Floats, FrontEnd, audible
from .labels import SILENCES, Span

SPEECH_RANGE_DB = 30
# About 100 ms of windows vote on each one, the nearest with the most weight.
VOTE = np.array([1, 2, 3, 4, 5, 4, 3, 2, 1])


def transcribe(model: Any, path: Path) -> list[Span]:
    """Label a recording through the front end that `model` learnt from. Silence gets no label."""
    front_end = FrontEnd.of(model)
    samples = read_audio(path, front_end.rate)
    seconds = len(samples) / front_end.rate
    spans = [Span(0, seconds, "")]
    if front_end.unit == "segment":
        try:
            [recording] = list_corpus(path)
        except ValueError:
            raise ValueError(
                f"this model labels segments, so {path} needs a label file beside it to mark them"
            ) from None
        spans = spans_of(recording, seconds)
    features, start, end, _ = front_end.vectors(samples, spans)
    guesses = model.predict(features).astype(str)
    knows_silence = any(str(label).lower() in SILENCES for label in model.classes_)
    if np.ptp(samples) == 0 and not knows_silence:
        return []
    if front_end.unit != "frame":
        return list(map(Span, start.tolist(), end.tolist(), guesses.tolist()))

    if not knows_silence:
        guesses = np.where(audible(features[:, -1], SPEECH_RANGE_DB), guesses, "")
    # Windows overlap, so each speaks for its middle half.
    middles = (start + end) / 2
    return _runs(_smoothed(guesses), np.r_[0, (middles[1:] + middles[:-1]) / 2, seconds])


def _smoothed(guesses: Texts) -> Texts:
    names = np.unique(guesses)
    votes = convolve1d((guesses[:, None] == names).astype(np.uint8), VOTE, axis=0, mode="nearest")
    return names[votes.argmax(axis=1)]


def _runs(guesses: Texts, edges: Floats) -> list[Span]:
    spans, at, times = [], 0, edges.round(3).tolist()
    for label, run in groupby(guesses.tolist()):
        first, at = at, at + len(list(run))
        if label:
            spans.append(Span(times[first], times[at], label))
    return spans
