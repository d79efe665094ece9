"""Raw columns to numbers."""

from .encoder import Encoder
from .table import Table

__all__ = ["Encoder", "Table"]
