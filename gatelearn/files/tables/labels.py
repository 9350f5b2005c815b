"""The column of labels: what it may hold, and what looks like a mistake."""

import re
import unicodedata
import warnings
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from .cells import LABEL_NAMES, key
from .sheet import Coded, Sheet

MAX_LABEL_LENGTH = 200


def read_labels(sheet: Sheet, column: int, coded: Coded, required: bool) -> NDArray[np.str_] | None:
    words, codes = coded
    if not required and set(words) <= {"", "?"}:
        return None
    for code, word in enumerate(words):
        if word in ("", "?") or len(word) > MAX_LABEL_LENGTH:
            reason = "the label is missing; fill it in, delete the row, or give --label"
            if len(word) > 1:
                reason = f"a label has at most {MAX_LABEL_LENGTH} characters; shorten it"
            raise sheet.fault(int(np.argmax(codes == code)), column, reason)
    # A program that keeps its labels among floats writes class 1 as 1.0, or 1.000e+00.
    if all(re.fullmatch(r"-?\d{1,15}[.,]\d*([eE]\+?\d\d?)?", word) for word in words):
        numbers = [float(word.replace(",", ".")) for word in words]
        if all(number.is_integer() for number in numbers) and len(set(numbers)) == len(set(words)):
            words = [str(int(number)) for number in numbers]
    _warn_of_slips(sheet, column, coded)
    return np.array(words)[codes]


def check_guess(sheet: Sheet, column: int, coded: Coded) -> None:
    """A column that was taken for want of a better one must at least look like classes."""
    if sheet.label is not None or (sheet.names and key(sheet.names[column]) in LABEL_NAMES):
        return
    words, rows = set(coded.words), len(coded.codes)
    fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", word) for word in words)
    if (fractions and len(words) > min(rows // 2, 20)) or len(words) > max(0.9 * rows, 300):
        raise ValueError(
            f"{sheet.column_name(column)} has {len(words):,} values in {rows:,} rows, which do "
            "not look like classes; say which column is the label with --label"
        )


def _warn_of_slips(sheet: Sheet, column: int, coded: Coded) -> None:
    """`Rose` among many a `rose` is likely a slip. It stays a class, as hId beside hid must."""
    words, codes = coded
    uses: Counter[str] = Counter()
    for word, count in zip(words, np.bincount(codes).tolist(), strict=True):
        uses[word] += count
    commonest: dict[str, str] = {}
    for word, count in uses.most_common():
        letters = re.sub(r"\W", "", unicodedata.normalize("NFKC", word).casefold())
        usual = commonest.setdefault(letters, word)
        if len(letters) > 2 and not letters.isdigit() and 3 * count <= uses[usual]:
            row = int(np.argmax(codes == words.index(word)))
            reason = f"{word!r} counts as another class than {usual!r}; correct it if it is a slip"
            warnings.warn(str(sheet.fault(row, column, reason)), stacklevel=5)
            return
