"""What a user can say about a table that does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """A column is given by its name, or by its number from 1."""

    label: str | None = None
    ignore: Sequence[str] | None = None
    speaker: str | None = None
    header: int | None = None  # the line that names the columns; 0 for none
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
