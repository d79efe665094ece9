"""Finds the randomised column, when what customers did was taken for the treatment."""

import re

import numpy as np

from .._data import Column, Rows
from .._messages import option
from .finding import Finding
from .names import Names

_ASSIGNMENT_NAME = re.compile(
    r"assign|random|alloc|intent|variant|(^|[\W_])(itt|arm|ab|bucket)($|[\W_])|test.?group", re.I
)
_MIN_SHARE_OF_ROWS = 0.05
_MIN_GAP = 0.1
_STANDARD_ERRORS = 6.0
_MOST_CROSSOVERS = 0.1  # as a share of the treated share


def assignment_finding(name: str, column: Column, rows: Rows, names: Names) -> Finding | None:
    """A finding if hardly anyone is treated at one of the column's few values, and some elsewhere.

    The column then came before the treatment. One that came after it, such as who opened a
    message, has it the other way round: one of its values holds only treated rows.
    """
    values = column.comparable()
    if len(np.unique(values[:200])) > rows.n_arms + 1:  # which spares most columns a sort
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    if not 1 < len(distinct) <= rows.n_arms + 1:
        return None
    is_treated = rows.arm != 0
    sizes = np.bincount(codes)
    shares = np.bincount(codes, is_treated) / sizes
    lowest = int(np.where(sizes >= _MIN_SHARE_OF_ROWS * rows.n_rows, shares, 1).argmin())
    share = is_treated.mean()
    without = shares[lowest]
    elsewhere = is_treated[codes != lowest].mean()
    error = np.sqrt(share * (1 - share) * (1 / sizes[lowest] + 1 / (rows.n_rows - sizes[lowest])))
    if elsewhere - without <= _STANDARD_ERRORS * error or 1 - elsewhere <= without / 2:
        return None
    is_named = _ASSIGNMENT_NAME.search(name) and elsewhere - without > _MIN_GAP
    if not is_named and without > _MOST_CROSSOVERS * share:
        return None
    message = (
        f"{without:.0%} of the rows are treated at one value of {name!r}, and {elsewhere:.0%} "
        f"elsewhere, so {names.treatment!r} may be what customers did, and not what was drawn at "
        f"random. If {name!r} is the randomised column, make it the treatment, and leave "
        f"{names.treatment!r} out. If it says who was eligible, use only the eligible rows; and "
        f"if it is neither, name it in {option('keep')}"
    )
    return Finding("assignment", name, message, is_serious=True)
