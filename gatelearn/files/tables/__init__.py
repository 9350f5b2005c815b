"""Tables of samples, as people and their programs save them."""

from ..table_options import TableOptions
from .reader import Table, read_table
from .roles import Layout
from .writer import write_csv

__all__ = ["Layout", "Table", "TableOptions", "read_table", "write_csv"]
