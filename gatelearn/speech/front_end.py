"""The front end: how sound becomes vectors. A table carries it, and a model remembers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from ..host.extras import needing
from .audio import Samples
from .labels import Span

Floats = NDArray[np.float64]
Unit = Literal["frame", "segment", "recording"]

# Coghill et al. take 512 samples at 22.05 kHz, half overlapped. Other rates keep that duration.
PAPER_RATE = 22_050
HOP_SECONDS = 256 / PAPER_RATE
MIN_RATE, MAX_RATE = 8_000, 192_000
MEL_BANDS = 40
# Resamplers and recorders disagree in the top tenth of the band, so the filters stop below it.
TOP_OF_BAND = 0.9
CEPSTRA = {"frame": 25, "segment": 16, "recording": 16}
WORD_PARTS = 5
WORD_RANGE_DB = 30
DECIMALS = 4
CHUNK = 1 << 18


class Vectors(NamedTuple):
    """One row a vector: its features, its time in seconds, and the span that it came from."""

    features: Floats
    start: Floats
    end: Floats
    span: NDArray[np.intp]


@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    """One vector a `unit`, from audio brought to `rate`."""

    unit: Unit = "frame"
    rate: int

    def __post_init__(self) -> None:
        if self.unit not in get_args(Unit):
            raise ValueError(f"the unit must be frame, segment or recording, not {self.unit!r}")
        if not isinstance(self.rate, int) or not MIN_RATE <= self.rate <= MAX_RATE:
            raise ValueError(f"the rate must be {MIN_RATE:,} to {MAX_RATE:,} Hz, not {self.rate!r}")

    @classmethod
    def of(cls, model: Any) -> Self:
        """The front end of the table that `model` learnt from."""
        saved: Mapping[str, Any] | None = getattr(model, "front_end_", None)
        if not saved:
            raise ValueError(
                "this model did not learn from recordings; "
                "teach one from a table that gatelearn features made"
            )
        if set(saved) != {"unit", "rate"}:
            raise ValueError(f"this release does not know the front end {saved}; upgrade gatelearn")
        return cls(**saved)

    @property
    def hop(self) -> int:
        """Samples from one window to the next. A window is two hops long."""
        return round(HOP_SECONDS * self.rate)

    @property
    def names(self) -> list[str]:
        names = [*(f"mfcc{i + 1}" for i in range(CEPSTRA[self.unit])), "log_energy"]
        if self.unit != "recording":
            return names
        return [f"part{part + 1}_{name}" for part in range(WORD_PARTS) for name in names]

    def vectors(self, samples: Samples, spans: Sequence[Span]) -> Vectors:
        """The vectors of these spans. A window belongs to the span that holds its middle."""
        frames = self.frames(samples)
        step = self.hop / self.rate
        middles = step * np.arange(1, len(frames) + 1)
        start, end = np.array([span[:2] for span in spans], float).reshape(-1, 2).T
        first, stop = np.searchsorted(middles, [start, end])
        # A span that is shorter than a hop still counts, with the window nearest to it.
        empty = first == stop
        first[empty] = np.clip(np.rint((start + end)[empty] / 2 / step) - 1, 0, len(frames) - 1)
        stop[empty] = first[empty] + 1

        if self.unit == "frame":
            span = np.repeat(np.arange(len(spans)), stop - first)
            index = np.arange(len(span)) + (stop - np.cumsum(stop - first))[span]
            features, start, end = frames[index], middles[index] - step, middles[index] + step
        else:
            summary = _word if self.unit == "recording" else _average
            rows = [summary(frames[a:b]) for a, b in zip(first, stop, strict=True)]
            features, span = np.reshape(rows, (-1, len(self.names))), np.arange(len(spans))
        return Vectors(features.round(DECIMALS), start.round(DECIMALS), end.round(DECIMALS), span)

    def frames(self, samples: Samples) -> Floats:
        """The cepstra and then the log energy of every window."""
        with needing("speech"):
            import kaldi_native_fbank as kaldi

        # The energy floor gives digital silence a log energy of 0, near the quietest real sound.
        options = kaldi.MfccOptions(
            num_ceps=CEPSTRA[self.unit] + 1, cepstral_lifter=0, energy_floor=1
        )
        options.mel_opts.num_bins = MEL_BANDS
        options.mel_opts.high_freq = TOP_OF_BAND * self.rate / 2
        framing = options.frame_opts
        framing.samp_freq, framing.window_type, framing.dither = self.rate, "hamming", 0
        # Kaldi rounds these down to whole samples.
        framing.frame_shift_ms = 1000 * (self.hop + 0.5) / self.rate
        framing.frame_length_ms = 1000 * (2 * self.hop + 0.5) / self.rate

        mfcc = kaldi.OnlineMfcc(options)
        if len(samples) < 2 * self.hop:
            samples = np.pad(samples, (0, 2 * self.hop - len(samples)))
        for at in range(0, len(samples), CHUNK):
            # The binding reads a list twice as fast as an array.
            mfcc.accept_waveform(self.rate, samples[at : at + CHUNK].tolist())
        mfcc.input_finished()
        frames = np.array([mfcc.get_frame(i) for i in range(mfcc.num_frames_ready)], float)
        return np.roll(frames, -1, axis=1)


def audible(log_energy: Floats, range_db: float) -> NDArray[np.bool_]:
    """Which windows are within `range_db` of the loudest."""
    return log_energy >= log_energy.max() - range_db * np.log(10) / 10


def _average(frames: Floats) -> Floats:
    return frames.mean(axis=0)


def _word(frames: Floats) -> Floats:
    """Trim the silence, and average each of a fixed number of equal parts."""
    loud = np.flatnonzero(audible(frames[:, -1], WORD_RANGE_DB))
    # Repeating each window lets a word of any length divide evenly.
    word = frames[loud[0] : loud[-1] + 1].repeat(WORD_PARTS, axis=0)
    word[:, -1] -= word[:, -1].max()
    return word.reshape(WORD_PARTS, -1, word.shape[1]).mean(axis=1).ravel()
