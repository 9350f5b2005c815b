"""Formats that a library reads whole: .npy, .npz, ARFF and LIBSVM."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatelearn.hdl.protocol import MAX_LENGTH

from .cells import number_reader, tidy
from .sheet import SAMPLE_ROWS, Coded, Floats, Sheet

_FEATURE_KEYS = ("x", "features", "data")
_LABEL_KEYS = ("y", "labels", "label", "target", "class")


class ArraySheet(Sheet):
    def __init__(
        self, columns: Sequence[NDArray[Any]], names: list[str] | None, label: int | None = None
    ) -> None:
        if not columns or not len(columns[0]):
            raise ValueError("there are no rows")
        if any(column.ndim != 1 or column.dtype.kind not in "biufSUO" for column in columns):
            raise ValueError("a column holds neither real numbers nor text")
        self._columns = columns
        heads = [[_text(cell) for cell in column[:SAMPLE_ROWS]] for column in columns]
        sample = [list(row) for row in zip(*heads, strict=True)]
        super().__init__(names=names, sample=sample, label=label)

    def load(self, numbers: Sequence[int], texts: Sequence[int]) -> tuple[Floats, list[Coded]]:
        values = np.empty((len(self._columns[0]), len(numbers)), order="F")
        for place, column in enumerate(numbers):
            values[:, place] = self._numbers(column)
        return np.ascontiguousarray(values), [self._coded(column) for column in texts]

    def row_name(self, row: int) -> str:
        return f"row {row + 1}"

    def _numbers(self, column: int) -> Any:
        cells = self._columns[column]
        if cells.dtype.kind in "biuf" and np.isfinite(cells).all():
            return cells
        read = number_reader(".", thousands=False)
        values: list[float] = []
        try:
            values.extend(read(_text(cell)) for cell in cells)
        except ValueError as error:
            raise self.fault(len(values), column, error) from None
        return values

    def _coded(self, column: int) -> Coded:
        cells = self._columns[column]
        if cells.dtype == object:
            cells = np.array([_text(cell) for cell in cells])
        words, codes = np.unique(cells, return_inverse=True)
        return Coded([_text(word) for word in words], codes)


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float | np.floating):
        return "?" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "?" if cell is None else str(cell)


def numpy_sheet(content: bytes) -> Sheet:
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        arrays = {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"NumPy cannot read it ({error}); save numbers or text") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError("this is a workbook or an archive; save the table as CSV")

    def pick(keys: Sequence[str], fitting: list[str], what: str) -> NDArray[Any] | None:
        found = [name for name in arrays if name.lower() in keys] or fitting
        if len(found) > 1:
            raise ValueError(f"{' or '.join(found)} may hold the {what}; keep one, named {keys[0]}")
        return arrays.pop(found[0]) if found else None

    given_names = arrays.pop("feature_names", None)
    table = pick(_FEATURE_KEYS, [name for name, a in arrays.items() if a.ndim == 2], "features")
    if table is not None and table.ndim == 1 and table.dtype.names:
        return ArraySheet([table[name] for name in table.dtype.names], list(table.dtype.names))
    if table is None or table.ndim != 2:
        raise ValueError("there is no array with a row for each sample; reshape it to 2 dimensions")
    columns = list(table.T)
    named = given_names is not None and given_names.shape == (len(columns),)
    names = [tidy(_text(name)) for name in np.ravel(given_names)] if named else None
    labels = pick(_LABEL_KEYS, [n for n, a in arrays.items() if a.shape == (len(table),)], "labels")
    if labels is None:
        return ArraySheet(columns, names)
    if labels.size != len(table):
        raise ValueError(f"there are {len(table):,} rows but {labels.size:,} labels; give one each")
    return ArraySheet([*columns, labels.ravel()], names and [*names, "label"], len(columns))


def arff_sheet(text: str) -> Sheet:
    import arff

    try:
        relation = arff.load(io.StringIO(text, newline=None))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise ValueError(f"this ARFF file is damaged: {error}") from None
    columns = list(np.array(relation["data"], dtype=object).T)
    return ArraySheet(columns, [tidy(name) for name, _ in relation["attributes"]])


class LibsvmSheet(ArraySheet):
    """Zeros are left out of the file, so a model must say how many features there are."""

    def __init__(self, text: str, length: int | None, from_zero: bool) -> None:
        from sklearn.datasets import load_svmlight_file

        try:
            table, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"this LIBSVM file is damaged: {error}") from None
        self.from_zero = from_zero or bool((table.indices == 0).any())
        first = 0 if self.from_zero else 1
        found, most = table.shape[1] - first, length or MAX_LENGTH
        if found > most:
            raise ValueError(f"there are {found:,} features, and the model takes at most {most}")
        table.resize(len(labels), first + (length or found))
        columns = list(table.toarray().T[first:])
        super().__init__([*columns, labels], None, len(columns))
