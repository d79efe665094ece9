"""Files, read by DuckDB."""

from .read import column_names, read_table

__all__ = ["column_names", "read_table"]
