"""Files, read by DuckDB."""

from .read import read_table

__all__ = ["read_table"]
