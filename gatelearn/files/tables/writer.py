"""CSV that a spreadsheet will not run, and that `read_table` reads back the same."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gatelearn.host.atomic import replacing

from .cells import guard, spell_front_end

_ROWS_AT_ONCE = 10_000


def write_csv(
    path: str | os.PathLike[str],
    columns: Mapping[str, Any],
    front_end: Mapping[str, object] | None = None,
) -> None:
    """Write `columns` of equal length. Each row repeats the `front_end`, so none can lose it."""
    names, ending = list(columns), ""
    if front_end:
        names.append("front_end")
        ending = "," + _field(spell_front_end(front_end))
    arrays = [
        values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
        for values in columns.values()
    ]
    with replacing(path) as file:
        file.write(f"{','.join(map(_field, names))}\n".encode())
        for start in range(0, max(map(len, arrays), default=0), _ROWS_AT_ONCE):
            fields = [_fields(array[start : start + _ROWS_AT_ONCE]) for array in arrays]
            rows = map(",".join, zip(*fields, strict=True))
            file.write("".join(f"{row}{ending}\n" for row in rows).encode())


def _fields(values: Any) -> list[str]:
    if values.dtype.kind == "f" and values.itemsize < 8:
        return values.astype(str).tolist()  # the shortest text at their own precision
    cells = values.tolist()
    if values.dtype.kind in "biuf":
        return list(map(str, cells))
    texts = {cell: _field(cell) for cell in set(cells) if isinstance(cell, str)}
    return [texts.get(cell) or ("" if cell is None else str(cell)) for cell in cells]


def _field(text: str) -> str:
    # Semicolons and tabs are quoted too, for a spreadsheet may take them as separators.
    text = guard(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
