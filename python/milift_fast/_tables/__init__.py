"""Users' files, read and written by DuckDB."""

from . import columns
from .columns import Kind
from .csv import CsvOptions
from .read import read_table
from .table import FileTable

__all__ = ["CsvOptions", "FileTable", "Kind", "columns", "read_table"]
