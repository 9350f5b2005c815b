"""Tables of separated text."""

import io
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

from ..table_options import TableOptions
from .cells import number_reader
from .dialect import Row, find_decimal, find_separator, first_rows, split, usual_width
from .header import SAY_HEADER, find_header
from .sheet import SAMPLE_ROWS, Coded, Floats, Sheet


class TextSheet(Sheet):
    def __init__(self, content: bytes, encoding: str, options: TableOptions) -> None:
        self._content, self._encoding = content, encoding
        lines = list(islice(self._lines(), SAMPLE_ROWS + (options.header or 0)))
        self._separator = find_separator(lines, options.separator)
        names, rows = find_header(first_rows(lines, self._separator), options)
        self._first_line = rows[0].line
        self._decimal = find_decimal(rows, options.decimal)
        self._read_number = number_reader(self._decimal, thousands=options.decimal is not None)

        self._columns = len(names) if names else usual_width(rows)
        sample = [(cells + [""] * self._columns)[: self._columns] for _, cells in rows]
        # Separators at the end of each line make no column.
        filled = [i for i, cells in enumerate(zip(*sample, strict=True)) if any(cells)]
        width = 1 + max(filled + [i for i, name in enumerate(names or []) if name])
        super().__init__(names=names and names[:width], sample=[row[:width] for row in sample])

    def load(self, numbers: Sequence[int], texts: Sequence[int]) -> tuple[Floats, list[Coded]]:
        # Text is numbered as it is met, so that the whole table is one array of floats.
        words: dict[int, dict[str, int]] = {
            column: defaultdict(count().__next__)
            for column in range(self.width)
            if column not in numbers
        }
        values = self._load_clean(words)
        if values is None:
            words = {column: defaultdict(count().__next__) for column in words}
            values = self._load_carefully(words)
        for column, seen in words.items():
            for word, code in seen.items():
                if "\n" in word and word.count(self._separator) >= self.width - 1:
                    row = int(np.argmax(values[:, column] == code))
                    raise self.fault(row, column, "a quote runs on over other rows; close it")
        coded = [Coded(list(words[i]), values[:, i].astype(np.intp)) for i in texts]
        # In place and in blocks, for a second copy would be a third of the memory used.
        for block in np.array_split(values, 1 + values.size // 100_000):
            block[:, : len(numbers)] = block.take(numbers, axis=1)
        return values[:, : len(numbers)], coded

    def row_name(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).line}"

    def _load_clean(self, words: dict[int, dict[str, int]]) -> Floats | None:
        """NumPy's parser is several times faster. It gives up on all that needs a second look."""
        if self._decimal != ".":
            return None
        try:
            values = np.loadtxt(
                self._lines(self._first_line),
                delimiter=None if self._separator == " " else self._separator,
                converters={column: seen.__getitem__ for column, seen in words.items()},
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except (ValueError, TypeError):
            return None
        quoted = any('"' in word for seen in words.values() for word in seen)
        clean = values.shape[1] == self.width and not quoted and np.isfinite(values).all()
        return values if clean else None

    def _load_carefully(self, words: dict[int, dict[str, int]]) -> Floats:
        width = self.width
        readers = [words[i].__getitem__ if i in words else self._read_number for i in range(width)]
        values = array("d")
        for row, (line, cells) in enumerate(self._rows()):
            try:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise IndexError
                values.extend(read(cell) for read, cell in zip(readers, cells, strict=False))
            except (IndexError, ValueError) as error:
                where, reason = f"line {line}", str(error)
                if isinstance(error, IndexError):
                    reason = (
                        f"the other rows have {width} values, and this {len(cells)}; correct it"
                    )
                else:
                    where += f", {self.column_name(len(values) % width)}"
                hint = "" if row or self.names else f". If it is no sample, {SAY_HEADER}"
                raise ValueError(f"{where}: {reason}{hint}") from None
        return np.frombuffer(values).reshape(-1, width)

    def _lines(self, first: int = 1) -> Iterator[str]:
        lines = io.TextIOWrapper(io.BytesIO(self._content), self._encoding)
        return islice(lines, first - 1, None)

    def _rows(self) -> Iterator[Row]:
        return split(self._lines(self._first_line), self._separator, self._first_line)
