"""What every estimator shares: checked input, classes that may arrive late, and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gatelearn import MODELS
from gatelearn.golden.answers import Integers
from gatelearn.hdl.config import check_range

Features = NDArray[Any]
Labels = NDArray[Any]
State = dict[str, NDArray[Any]]

MAX_CLASSES = 32_766


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A subclass keeps all that it learns in `state_`, and replaces it rather than edit it.

    That lets a failed or interrupted call leave the model as it was.

    Attributes:
        classes_: the labels, sorted.
        categories_: the labels in the order of their categories, 1, 2 and so on.
        state_: the learnt arrays, by name.
        front_end_: how audio becomes this model's features, if it learnt from speech.
        table_: which columns were which, if it learnt from a table on the command line.
    """

    state_: State
    categories_: Labels
    front_end_: dict[str, Any] | None
    table_: dict[str, Any] | None

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError for nonsense."""

    @abstractmethod
    def _start(self, X: Features, categories: Integers) -> None:
        """Set `state_` to a model that knows nothing, sized for this first data."""

    @abstractmethod
    def _learn(self, X: Features, categories: Integers) -> None: ...

    @abstractmethod
    def _guess(self, X: Features) -> Integers:
        """The best category for each sample."""

    def _encode(self, X: Features, first: bool) -> Features:
        """What `_start` and `_learn` are given for these samples."""
        return X

    def _check_state(self) -> None:
        """Raise ValueError if a `state_` that came from a file makes no sense."""

    @classmethod
    def name(cls) -> str:
        """What the command line and model files call this model."""
        return next(c.__name__.lower() for c in cls.__mro__ if c.__name__ in MODELS)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, then learn the samples in order."""
        return self._fit(X, y, None, forget=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on learning. New classes are welcome, so `classes` is optional."""
        return self._fit(X, y, classes, forget=not hasattr(self, "state_"))

    def predict(self, X: ArrayLike) -> Labels:
        """The best guess for each sample."""
        return self._labels(self._guess(self._checked(X)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, for `gatelearn.load`. A file that is there stays whole if this fails."""
        from gatelearn.files.model_file import save

        check_is_fitted(self)
        save(self, path)

    @property
    def classes_(self) -> Labels:
        return np.sort(self.categories_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def _fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, forget: bool) -> Self:
        self._check_parameters()
        with self._all_or_nothing():
            features, labels = validate_data(self, X, y, reset=forget)
            check_classification_targets(labels)
            if forget:
                self.categories_, self.front_end_, self.table_ = labels[:0].copy(), None, None
            if classes is not None:
                self._categories(np.asarray(classes))
            categories = self._categories(labels)
            features = self._encode(features, first=forget)
            if forget:
                self._start(features, categories)
            self._learn(features, categories)
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _checked(self, X: ArrayLike) -> Features:
        check_is_fitted(self)
        self._check_parameters()
        return validate_data(self, X, reset=False)

    def _categories(self, labels: Labels) -> Integers:
        """Each label's category. New labels take the next free ones, in sorted order."""
        distinct, positions = np.unique(labels, return_inverse=True)
        known = {label: index for index, label in enumerate(self.categories_.tolist())}
        new = distinct[[label not in known for label in distinct.tolist()]]
        if known and len(new) and isinstance(new[0], str) != isinstance(self.categories_[0], str):
            raise ValueError(
                f"the model has labels like {next(iter(known))!r}, but was given "
                f"{new.tolist()[0]!r}; use text or numbers throughout"
            )
        if len(known) + len(new) > MAX_CLASSES:
            raise ValueError(f"a model holds at most {MAX_CLASSES:,} classes; is the label right?")
        if len(new):
            self.categories_ = np.concatenate([self.categories_, new])
            known = {label: index for index, label in enumerate(self.categories_.tolist())}
        return 1 + np.array([known[label] for label in distinct.tolist()], np.int64)[positions]

    def _labels(self, categories: Integers) -> Labels:
        """Category 0, which answers when there is nothing to guess from, becomes None."""
        if categories.all():
            return self.categories_[categories - 1]
        return np.array([None, *self.categories_.tolist()], object)[categories]

    def _check_whole(self, name: str, low: int, high: int, optional: bool = False) -> None:
        value = getattr(self, name)
        if not (optional and value is None):
            check_range(name, value, low, high)

    def _check_choice(self, name: str, *choices: object) -> None:
        value = getattr(self, name)
        if not (np.ndim(value) == 0 and value in choices):
            raise ValueError(
                f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}"
            )
