"""Files and data frames to batches of typed columns, and back. No SQL leaves this package."""

from .checked import Rule, checked_numbers
from .csv import TextOptions
from .expected import amounts, flags, known_values
from .kinds import Kind
from .outputs import require_no_table, require_safe_outputs
from .paths import files_of, require_table_extension, would_hold
from .read import read_table
from .repeats import RepeatFinder
from .source import Reading, RowsWith, Source
from .table import path_of
from .write import Extended, NewCells, NewColumn
