"""Synthetic vowels, so that examples and tests need no recordings. They are not speech."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from ..host.atomic import replacing
from ..host.extras import needing
from .front_end import Floats

# The first three formants in Hz: Peterson and Barney's averages for men (JASA 24, 1952).
FORMANTS = {
    "iy": (270, 2290, 3010),
    "ih": (390, 1990, 2550),
    "eh": (530, 1840, 2480),
    "ae": (660, 1720, 2410),
    "aa": (730, 1090, 2440),
    "ao": (570, 840, 2410),
    "uh": (440, 1020, 2240),
    "uw": (300, 870, 2240),
    "ah": (640, 1190, 2390),
    "er": (490, 1350, 1690),
}
BANDWIDTHS = (70, 100, 150)
PAUSE_SECONDS = 0.06


def write_vowels(
    folder: str | Path,
    *,
    speakers: int = 12,
    utterances: int = 6,
    rate: int = 16_000,
    seed: int = 0,
) -> None:
    """Write `folder/SPEAKER/N.wav` with a .phn beside each: ten vowels in a random order.

    Voices differ in pitch and in the length of the vocal tract, and each has its own accent.
    """
    with needing("speech"):
        import soundfile

    rng = np.random.default_rng(seed)
    for number in range(speakers):
        high = number % 2 == 0
        home = Path(folder, f"{'f' if high else 'm'}{number // 2 + 1:02}")
        home.mkdir(parents=True, exist_ok=True)
        pitch = rng.uniform(180, 240) if high else rng.uniform(95, 140)
        tract = rng.uniform(1.08, 1.22) if high else rng.uniform(0.93, 1.07)
        accent = {v: tract * rng.normal(1, 0.04, 3) * formants for v, formants in FORMANTS.items()}
        for take in range(1, utterances + 1):
            pieces, lines, at = [], [], 0
            for vowel in rng.permutation(list(accent)):
                sound = _vowel(accent[vowel], pitch, rate, rng)
                at += (pause := round(PAUSE_SECONDS * rate))
                lines.append(f"{at} {at + len(sound)} {vowel}\n")
                at += len(sound)
                pieces += [np.zeros(pause), sound]
            samples = np.concatenate([*pieces, np.zeros(pause)])
            with replacing(home / f"{take}.wav") as file:
                soundfile.write(file, rng.normal(samples, 3e-4), rate, "PCM_16", format="WAV")
            with replacing(home / f"{take}.phn") as file:
                file.write("".join(lines).encode())


def _vowel(formants: Floats, pitch: float, rate: int, rng: np.random.Generator) -> Floats:
    """A falling buzz through one resonator a formant."""
    length = round(rng.uniform(0.09, 0.16) * rate)
    glide = pitch * rng.normal(1, 0.06) * np.linspace(1.05, 0.95, length)
    sound = np.diff(np.floor(np.cumsum(glide / rate)), prepend=-1)
    for frequency, width in zip(formants * rng.normal(1, 0.025, 3), BANDWIDTHS, strict=True):
        pole = np.exp((2j * frequency - width) * np.pi / rate)
        sound = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], sound)
    sound -= sound.mean()
    return sound / np.abs(sound).max() * rng.uniform(0.2, 0.5) * np.hanning(length) ** 0.25
