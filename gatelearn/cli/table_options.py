"""The options of every command that reads a table."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from gatelearn.files import table_options

from .spread import spread


@dataclass(frozen=True, kw_only=True)
class TableOptions(table_options.TableOptions):
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The labels, by name or by number from 1.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Not features, such as id,date or 1-3.")
    ] = None
    speaker: Annotated[
        str | None, Option(metavar="COLUMN", help="The speakers, if not in a column named speaker.")
    ] = None
    header: Annotated[
        int | None, Option(min=0, metavar="LINE", help="Where the columns are named; 0 if nowhere.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="MARK", help="Any one character, or tab, or space.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="Either . or , (the other may group thousands).")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as cp1251, if not Unicode or Windows-1252.")
    ] = None


with_table_options = spread(TableOptions)
