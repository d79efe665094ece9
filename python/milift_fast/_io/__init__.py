"""Users' files, read and written by DuckDB."""

from . import columns
from .columns import Kind
from .csv import CsvOptions
from .expected import amounts, flags, known_values
from .paths import files_of, has_table_extension, require_table_extension, would_hold
from .read import read_table
from .table import FileTable
from .write import text_list, write_rows
