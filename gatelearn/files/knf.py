"""The knowledge files of the CM1K and NM500 libraries: a header, then one record a neuron.

What the format cannot hold stays in a companion, an ordinary model file with `.npz` added to the
name. The neurons always come from the .knf, since a chip may have gone on learning.
"""

import os
import re
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatelearn.golden.chip import CATEGORY, CONTEXT, DEGENERATE, LSUP, NOTHING
from gatelearn.golden.rbf import Neurons
from gatelearn.hdl.config import check_range
from gatelearn.hdl.rbf.geometry import MAX_NEURONS
from gatelearn.host.atomic import replacing
from gatelearn.models import zisc
from gatelearn.models.base import MAX_CLASSES, Classifier, Features, State

from . import model_file

FORMAT = 0x1704
COMPONENTS = 256
HEADER, FIELDS = 4, 4  # integers in the header, and in a record beside its components
CHIP_MAX_FIELD = 0x4000
MAX_BYTES = 4 * (HEADER + NOTHING * (COMPONENTS + FIELDS))


class CompanionWarning(UserWarning):
    """A chip that loads the .knf needs something that is only in its companion."""


def save_knf(model: Classifier, path: str | os.PathLike[str], bits: int = 16) -> None:
    """Most libraries read 16-bit integers. General Vision's reads 32 on a 32-bit board."""
    if not isinstance(model, zisc.ZISC):
        raise ValueError(f"a .knf file holds a ZISC, not a {type(model).__name__}; save as .npz")
    if bits not in (16, 32):
        raise ValueError(f"a .knf file has integers of 16 or 32 bits, not {bits!r}")
    numbers = _whole_numbers(model)
    state, count = model.state_, len(model.state_["fields"])
    records = np.column_stack(
        [
            state["contexts"] | LSUP * state["lsup"],
            np.pad(state["prototypes"], ((0, 0), (0, COMPONENTS - model.n_features_in_))),
            state["fields"],
            state["min_fields"],
            _chip_categories(model) | DEGENERATE * state["degenerate"],
        ]
    )
    with replacing(path) as file:
        file.write(np.r_[FORMAT, COMPONENTS, count, 0, records.ravel()].astype(f"<u{bits // 8}"))
        file.flush()
        model_file.save(model, _companion(path))

    lacks = []
    if numbers is None:
        pairs = [f"{n}={label!r}" for n, label in enumerate(model.categories_[:12].tolist(), 1)]
        lacks.append(f"the labels ({', '.join(pairs)}{', ...' * (len(model.categories_) > 12)})")
    if model.scale_:
        lacks.append("the scale that turns features into bytes")
    if lacks:
        warnings.warn(
            f"{path} cannot hold {' or '.join(lacks)}; keep {_companion(path)} beside it",
            CompanionWarning,
            stacklevel=3,
        )


def load_knf(path: str | os.PathLike[str], length: int | None = None, **params: Any) -> zisc.ZISC:
    """`length` is that of the vectors, which the file does not record. `params` are ZISC's."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        neurons = _neurons(_records(content))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if _companion(path).exists():
        model = _with_companion(path, neurons)
        if length not in (None, model.n_features_in_):
            raise ValueError(f"{path} has vectors of {model.n_features_in_} bytes, not {length}")
    else:
        model = ZISC.of(neurons, length)
    model.set_params(**params)._check_parameters()
    return model


class ZISC(zisc.ZISC):
    """A model from a chip. The chips keep no vector length, so the first data sets it.

    Until then it is taken to end with the last component that is not zero in every neuron.
    """

    _uncut: NDArray[np.uint8] | None = None

    @classmethod
    def of(cls, neurons: Neurons, length: int | None) -> Self:
        floor, networks = int(neurons.min_fields[-1]), set(neurons.contexts | LSUP * neurons.lsup)
        model = cls(
            min_field=floor,
            max_field=max(floor, CHIP_MAX_FIELD),
            context=int(neurons.contexts[0]),
            norm="lsup" if neurons.lsup[0] else "l1",
            scale=None,
        )
        if len(networks) > 1:
            warnings.warn(
                f"the file has {len(networks)} contexts, and the model starts in the first "
                f"neuron's: context={model.context}, norm={model.norm!r}",
                stacklevel=4,
            )
        used = 1 + int(np.flatnonzero(neurons.prototypes.any(axis=0)).max(initial=0))
        labels, categories = np.unique(neurons.categories, return_inverse=True)
        model.fit(np.zeros((1, used), np.uint8), [1])
        model.categories_ = labels.astype(np.int64)
        model.state_ |= vars(neurons) | {"categories": (categories + 1).astype(np.uint16)}
        model._cut(neurons.prototypes, used if length is None else length)
        model._uncut = neurons.prototypes if length is None else None
        return model

    def _cut(self, prototypes: NDArray[np.uint8], length: int) -> None:
        check_range("length", length, 1, COMPONENTS)
        self.state_ = self.state_ | {"prototypes": np.asfortranarray(prototypes[:, :length])}
        self.n_features_in_, self._uncut = length, None

    def _settle_length(self, X: ArrayLike) -> None:
        if self._uncut is not None and np.ndim(X) == 2:
            length, used = np.shape(X)[1], self.n_features_in_
            self._cut(self._uncut, length)
            if length < used:
                warnings.warn(
                    f"the neurons have {used} components and the data {length}; as on the chip, "
                    f"only the first {length} count",
                    stacklevel=4,
                )

    def _checked(self, X: ArrayLike) -> Features:
        self._settle_length(X)
        return super()._checked(X)

    def _fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, forget: bool) -> Self:
        self._settle_length(X)
        return super()._fit(X, y, classes, forget)


def _companion(path: str | os.PathLike[str]) -> Path:
    return Path(f"{path}.npz")


def _whole_numbers(model: Classifier) -> list[int] | None:
    """The labels, if every one of them can be a chip's category."""
    labels = model.categories_.tolist()
    texts = [str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in labels]
    if all(re.fullmatch(r"[1-9][0-9]{0,4}", text) and int(text) <= CATEGORY for text in texts):
        return list(map(int, texts))
    return None


def _numbering(model: Classifier) -> list[int]:
    return _whole_numbers(model) or list(range(1, len(model.categories_) + 1))


def _chip_categories(model: Classifier) -> NDArray[np.int64]:
    return np.array([0, *_numbering(model)])[model.state_["categories"]]


def _records(content: bytes) -> NDArray[np.uint16]:
    size = 4 if content[2:4] == b"\0\0" else 2
    if len(content) < HEADER * size or len(content) > MAX_BYTES:
        raise ValueError("this is too short or too long for a .knf file")
    integers = np.frombuffer(content, f"<u{size}", len(content) // size)
    mark, components, count, _ = integers[:HEADER].tolist()
    if mark >> 8 != FORMAT >> 8 or mark < FORMAT or not 1 <= components <= COMPONENTS:
        raise ValueError(f"this is not a .knf file: those begin with {FORMAT:#x} and the size 256")
    # The libraries move 256 components whatever the header says.
    if len(integers) != HEADER + count * (components + FIELDS):
        components = COMPONENTS
    found, rest = divmod(len(content) // size - HEADER, components + FIELDS)
    # A full chip counts its neurons as 0xFFFF.
    if rest or len(content) % size or (found < count and count & NOTHING != NOTHING):
        raise ValueError(f"the file is cut short or damaged after {found:,} neurons; copy it again")
    records = integers[HEADER:].reshape(found, components + FIELDS).astype(np.uint16)
    ends = (records[:, -1] & CATEGORY == 0) | (records[:, -1] == NOTHING)
    records = records[: np.append(ends, True).argmax()]
    if len(records) < count and count & NOTHING != NOTHING:
        raise ValueError(f"neuron {len(records) + 1:,} of {count:,} has no category; it is damaged")
    return records


def _neurons(records: NDArray[np.uint16]) -> Neurons:
    if not 1 <= len(records) <= MAX_NEURONS:
        raise ValueError(f"it holds {len(records):,} neurons, and a model has 1 to {MAX_NEURONS:,}")
    contexts, components, (fields, floors, categories) = (
        records[:, 0],
        records[:, 1:-3],
        records[:, -3:].T.copy(),
    )
    if (wide := (components > 255).any(axis=1)).any():
        raise ValueError(f"neuron {wide.argmax() + 1:,} has a component over 255; it is damaged")
    if len(set(categories & CATEGORY)) > MAX_CLASSES:
        raise ValueError(f"a model holds at most {MAX_CLASSES:,} classes")
    return Neurons(
        prototypes=np.pad(components, ((0, 0), (0, COMPONENTS - components.shape[1]))).astype("u1"),
        fields=fields,
        categories=categories & CATEGORY,
        degenerate=categories >= DEGENERATE,
        min_fields=floors,
        contexts=(contexts & CONTEXT).astype(np.uint8),
        lsup=contexts & LSUP != 0,
    )


def _with_companion(path: str | os.PathLike[str], neurons: Neurons) -> zisc.ZISC:
    """Prototypes never move, so the companion's are the first of a file that belongs with it."""
    model = model_file.load(_companion(path))
    prototypes = neurons.prototypes[:, : model.n_features_in_]
    known = len(model.state_["fields"]) if isinstance(model, zisc.ZISC) else 0
    if not (
        isinstance(model, zisc.ZISC)
        and np.array_equal(prototypes[:known], model.state_["prototypes"])
        and np.array_equal(neurons.categories[:known], _chip_categories(model))
    ):
        raise ValueError(
            f"{_companion(path)} belongs to another model than {path}; move it away to load the "
            "neurons alone"
        )
    numbering = _numbering(model)
    if new := sorted(set(neurons.categories.tolist()) - set(numbering)):
        textual = isinstance(model.categories_[0], str)
        labels = [*model.categories_.tolist(), *(map(str, new) if textual else new)]
        if len(set(labels)) < len(labels):
            raise ValueError(f"{path} has new categories, {new}, that clash with the labels")
        model.categories_ = np.array(labels)
    positions = np.zeros(CATEGORY + 1, np.uint16)
    positions[numbering + new] = np.arange(len(model.categories_)) + 1
    changed: State = {
        "prototypes": np.asfortranarray(prototypes),
        "categories": positions[neurons.categories],
    }
    model.state_ = model.state_ | vars(neurons) | changed
    if model.neurons:
        model.neurons = max(model.neurons, len(neurons))
    return model
