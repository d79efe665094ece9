"""What the checks know beside the rows."""

from collections.abc import Collection
from typing import NamedTuple

from .imbalance import Whole
from .names import Names


class Context(NamedTuple):
    """The rows may be a sample of `n_rows`.

    Attributes:
        keep: Columns that no check may blame.
        is_observed: Whether nobody randomised, so that the features may predict the arm.
        quick: Whether to skip the checks that cost much beside a fit.
        features: Columns that were named as such, and so are no leaks, but may be groups.
        ignored: Columns that may have been recorded after the campaign.
        whole: Reads every row, if these are a sample.
    """

    names: Names
    keep: Collection[str]
    n_rows: int
    is_observed: bool = False
    quick: bool = False
    features: Collection[str] = ()
    ignored: Collection[str] = ()
    whole: Whole | None = None
