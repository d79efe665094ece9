"""Raw columns to numbers."""

from .encoder import Encoder
from .leaks import refuse_leaks
from .table import Table

__all__ = ["Encoder", "Table", "refuse_leaks"]
