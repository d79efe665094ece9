"""Users' files, read and written by DuckDB."""

from .csv import CsvOptions
from .read import read_table
from .table import FileTable, Kind

__all__ = ["CsvOptions", "FileTable", "Kind", "read_table"]
