"""The one record of an experiment's rows, and the ways to divide them."""

from .hashes import row_draws, row_hashes, scrambled
from .rows import Rows, higher_is_better, inverse_propensity, scored_rows, warn_if_swapped
from .splits import equal_count_edges, stratified_folds, stratified_split
