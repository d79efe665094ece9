"""Raw columns to numbers."""

from .encoder import MAX_CATEGORIES, Encoder, NumberCoding
from .table import Column, Labels, Numbers, Table, table_and_rows
