"""From features to bytes, by a range that the first fit fixes."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gatelearn.golden.answers import Bytes

KINDS = ("feature", "shared", None)
# A value further outside its range than this share of it is worth a warning.
FAR = 0.5
BLOCK_VALUES = 1 << 16


class ClippingWarning(UserWarning):
    """Data lies far outside the scale of the first fit."""


@dataclass(frozen=True)
class Scale:
    """For each feature, `low` becomes 0 and `high` becomes 255."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, X: NDArray[Any], kind: str) -> Self:
        low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
        if kind == "shared":
            low[:], high[:] = low.min(), high.max()
        return cls(low, high)

    def to_bytes(self, X: NDArray[Any]) -> Bytes:
        # Halves, so that the widest range of floats does not overflow.
        half_span = self.high / 2 - self.low / 2
        varies = half_span > 0
        # A feature that never varied is always 0, and is judged by the others' typical range.
        typical = np.median(half_span[varies]) if varies.any() else np.finfo(float).tiny
        half_span = np.where(varies, half_span, typical)
        ceiling = 255 * varies

        vectors = np.empty(X.shape, np.uint8)
        far = np.zeros(X.shape[1], int)
        step = max(1, BLOCK_VALUES // X.shape[1])
        for start in range(0, len(X), step):
            level = np.multiply(X[start : start + step], 0.5, dtype=float)
            with np.errstate(over="ignore"):
                level -= self.low / 2
                level /= half_span
                level *= 255
            if level.min() < 0 or level.max() > 255 or not varies.all():
                clipped = level.clip(0, ceiling)
                far += (np.abs(level - clipped) > FAR * 255).sum(axis=0)
                level = clipped
            vectors[start : start + step] = np.rint(level, out=level)
        if far.any():
            self._warn(X, far)
        return vectors

    def _warn(self, X: NDArray[Any], far: NDArray[np.int64]) -> None:
        worst = int(far.argmax())
        warnings.warn(
            f"{far.sum():,} of {X.size:,} values ({100 * far.sum() / X.size:.2g}%) lie far outside "
            f"the scale of the first fit and were clipped. Most are in feature {worst + 1}, which "
            f"spans {X[:, worst].min():g} to {X[:, worst].max():g} here, and "
            f"{self.low[worst]:g} to {self.high[worst]:g} in the scale",
            ClippingWarning,
            stacklevel=2,
        )


def as_bytes(X: NDArray[Any]) -> Bytes:
    """Features that are bytes already."""
    with np.errstate(invalid="ignore"):
        vectors = X.astype(np.uint8)
    if (changed := vectors != X).any():
        row, feature = np.unravel_index(changed.argmax(), X.shape)
        raise ValueError(
            f"with scale=None every value must be a whole number from 0 to 255, but feature "
            f"{feature + 1} of sample {row + 1} is {X[row, feature]:g}; use scale='feature'"
        )
    return vectors
