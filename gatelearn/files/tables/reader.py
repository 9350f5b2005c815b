"""From a file of any format to features and labels."""

import codecs
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..encoding import encoding_of
from ..table_options import TableOptions
from .arrays import LibsvmSheet, arff_sheet, numpy_sheet
from .cells import parse_front_end, tidy
from .labels import check_guess, read_labels
from .roles import TIMES, Layout, Roles, assign
from .sheet import Coded, Floats, Sheet
from .text import TextSheet


@dataclass(frozen=True)
class Table:
    features: Floats
    labels: NDArray[np.str_] | None
    extras: dict[str, NDArray[Any]]  # any of speaker, utterance, start and end
    front_end: dict[str, Any] | None  # how the features were taken from audio
    layout: Layout
    summary: str

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.layout.names) if self.layout.names else None


def read_table(
    path: str | os.PathLike[str], options: TableOptions | None = None, layout: Layout | None = None
) -> Table:
    """A table to learn from or, given a model's `layout`, one for it that may have no labels."""
    options = options or TableOptions()
    try:
        sheet = _open(Path(path).read_bytes(), options, layout)
        return _read(sheet, options, layout)
    except UnicodeError:
        raise ValueError(f"{path}: this is not text in that encoding; give --encoding") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _open(content: bytes, options: TableOptions, layout: Layout | None) -> Sheet:
    if content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return numpy_sheet(content)
    encoding = _encoding(content, options.encoding)
    head = content[: 1 << 16].decode(encoding, errors="replace")
    if not head.strip():
        raise ValueError("the file is empty")
    if "\0" in head[:32]:
        raise ValueError("this is not a table; save it as CSV, or give --encoding")
    if re.search(r"(?im)^\s*@relation\b", head):
        return arff_sheet(content.decode(encoding))
    if _is_libsvm(head):
        length, from_zero = (layout.length, layout.from_zero) if layout else (None, False)
        return LibsvmSheet(content.decode(encoding), length, from_zero)
    return TextSheet(content, encoding, options)


def _encoding(content: bytes, given: str | None) -> str:
    if given is None:
        if not (found := encoding_of(content)):
            raise ValueError("this is not a table; save it as CSV, or give --encoding")
        return found
    try:
        b"    ".decode(given, errors="ignore")
    except LookupError:
        raise ValueError(f"there is no encoding {given!r}; try utf-8 or cp1251") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def _is_libsvm(head: str) -> bool:
    rows = (line.partition("#")[0].split() for line in head.splitlines())
    _, *pairs = next((row for row in rows if len(row) > 1), [""])
    return bool(pairs) and all(re.fullmatch(r"(\d+|qid):[^:,;]+", pair) for pair in pairs)


def _read(sheet: Sheet, options: TableOptions, layout: Layout | None) -> Table:
    roles = assign(sheet, options, layout)
    times = {name: column for name, column in roles.extras.items() if name in TIMES}
    texts = {name: column for name, column in roles.extras.items() if name not in TIMES}
    if roles.label is not None:
        texts["label"] = roles.label
    values, loaded = sheet.load([*roles.features, *times.values()], list(texts.values()))
    coded = {
        name: Coded([tidy(word) for word in words], codes)
        for name, (words, codes) in zip(texts, loaded, strict=True)
    }

    length = len(roles.features)
    extras: dict[str, NDArray[Any]] = dict(zip(times, values[:, length:].T, strict=True))
    for name in coded.keys() & {"speaker", "utterance"}:
        extras[name] = np.array(coded[name].words, dtype=object)[coded[name].codes]
    labels = front_end = None
    if roles.label is not None:
        labels = read_labels(sheet, roles.label, coded["label"], required=layout is None)
        if labels is not None and options.label is None and layout is None:
            check_guess(sheet, roles.label, coded["label"])
    if "front_end" in coded:
        front_end = _front_end(sheet, texts["front_end"], coded["front_end"])
    learnt = replace(roles.layout(sheet), from_zero=getattr(sheet, "from_zero", False))
    summary = _summary(sheet, roles if labels is not None else roles._replace(label=None), values)
    return Table(values[:, :length], labels, extras, front_end, learnt, summary)


def _front_end(sheet: Sheet, column: int, coded: Coded) -> dict[str, Any] | None:
    first = parse_front_end(coded.words[coded.codes[0]])
    for code, word in enumerate(coded.words):
        if parse_front_end(word) != first:
            reason = "another front end than the first row's; make all the features the same way"
            raise sheet.fault(int(np.argmax(coded.codes == code)), column, reason)
    return first or None


def _summary(sheet: Sheet, roles: Roles, values: Floats) -> str:
    label = "no labels"
    if roles.label is not None:
        label = f"the label is {sheet.column_name(roles.label)}"
    used = set(roles.used)
    names = sheet.names or [""] * sheet.width
    aside = ", ".join(name or f"column {i + 1}" for i, name in enumerate(names) if i not in used)
    text = f"{len(values):,} rows of {len(roles.features)} features; {label}"
    return text + (f"; not features: {aside}" if aside else "")
