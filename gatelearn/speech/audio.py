"""Recordings: finding them, and reading each as one channel at a chosen rate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.extras import needing

Samples = NDArray[np.float32]

# The suffix only finds a file. Its header says what is in it, so SPHERE named .wav is fine.
SUFFIXES = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".avr", ".caf", ".flac", ".ircam", ".mp3", ".nist", ".oga"}
    | {".ogg", ".opus", ".paf", ".pvf", ".rf64", ".sf", ".snd", ".sph", ".svx", ".voc", ".w64"}
    | {".wav", ".wave", ".wv1", ".wve"}
)
FULL_SCALE = 32768


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def files_under(folder: Path) -> list[Path]:
    """Every file at any depth, in a fixed order, but for hidden ones such as macOS's `._a.wav`."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # A second link to a folder would put the same recordings in training and in test.
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def find_recordings(source: Path) -> list[Path]:
    """The recordings under a folder, or the one that `source` is."""
    source.stat()
    found = list(filter(is_audio, files_under(source))) if source.is_dir() else [source]
    if not found:
        raise ValueError(f"{source} holds no recordings (.wav, .flac, .sph, .ogg, .mp3 and others)")
    return found


def rate_of(path: Path) -> int:
    with _opened(path) as sound:
        return int(sound.samplerate)


def read_audio(path: Path, rate: int) -> Samples:
    """The recording at `rate`, in the units of 16-bit samples whatever its own width."""
    with needing("speech"):
        import soxr

    with _opened(path) as sound:
        own_rate = sound.samplerate
        if own_rate < rate:
            raise ValueError(
                f"{path} is sampled at {own_rate:,} Hz and lacks the upper band of features made "
                f"at {rate:,} Hz; make the features that the model learns with --rate {own_rate}"
            )
        channels = sound.read(sound.frames, dtype="float32", always_2d=True)
    if not len(channels):
        raise ValueError(f"{path} holds no samples; remove it or record it again")
    if not np.isfinite(channels).all():
        raise ValueError(f"{path} holds samples that are not numbers; export it again")
    samples = _mixed(channels) * FULL_SCALE
    return samples if own_rate == rate else soxr.resample(samples, own_rate, rate)


def _mixed(channels: Samples) -> Samples:
    if channels.shape[1] == 1:
        return channels[:, 0]
    # A dead channel would halve the level, and one wired backwards would cancel the sound.
    power = np.einsum("ij,ij->j", channels, channels)
    agreement = channels[:, power.argmax()] @ channels
    weights = np.where(agreement < 0, -1, 1) * (power >= power.max() / 1000)
    return channels @ (weights / np.abs(weights).sum()).astype(np.float32)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with needing("speech"):
        import soundfile

    with path.open("rb") as file:
        try:
            with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                yield sound
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(".")
            raise ValueError(f"{path} cannot be read as audio ({cause}); save it as WAV") from None
