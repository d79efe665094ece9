"""Raw columns to numbers."""

from .column import Column, Labels, Numbers
from .encoder import MAX_CATEGORIES, Encoder, LabelCoding, NumberCoding
from .table import ALL_ROWS, NO_TREATMENT, Table, table_and_rows
