"""An experiment in memory: its rows, its feature columns and their encoding, and its splits."""

from .arms import (
    MOST_ARMS,
    by_arm,
    distinct_labels,
    in_arm_order,
    labelled_rows,
    listed,
    per_arm,
    treated_arms,
    uplift_names,
)
from .background import background_of
from .balance import require_random_arms, warn_unless_random_arms
from .batch import Batch, Field
from .categories import common_labels
from .column import MIN_ROWS_TO_SHOW, Column, Labels, Notation, Numbers, joined_column
from .doses import Doses
from .encoder import MAX_CATEGORIES, Encoder, LabelCoding, NumberCoding
from .groups import MOST_GROUPS, GroupDraws, group_ids, n_buckets, numbered, require_two_groups
from .hashes import row_draws, row_hashes, scrambled
from .people import (
    holds_contact_details,
    identifies_people,
    is_named_as_an_id,
    is_named_for_people,
    quoted_label,
)
from .rows import (
    Baseline,
    Rows,
    higher_is_better,
    inverse_propensity,
    is_estimated,
    scored_rows,
    warn_if_swapped,
)
from .spellings import folded, matched_labels, tidied
from .splits import cross_fitting_folds, equal_count_edges, stratified_folds, stratified_split
from .table import ALL_ROWS, NO_TREATMENT, Table, table_and_rows
from .written import (
    MISSING,
    MOST_CODES,
    WrittenColumn,
    WrittenKind,
    likely_kind,
    shown_decimal_mark,
    written_values,
)
