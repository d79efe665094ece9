"""Which of a column's labels a model may hold."""

import math

import numpy as np

from .column import MIN_ROWS_TO_SHOW, Labels
from .people import holds_contact_details, is_contact_detail
from .spellings import folded


def common_labels(
    column: Labels, most: float = math.inf, fewest_rows: int = MIN_ROWS_TO_SHOW
) -> list[str]:
    """The commonest labels. Spellings of one stay apart if each has enough rows of its own."""
    if holds_contact_details(column):
        return []
    counts = np.bincount(column.values_present(), minlength=len(column.labels))
    spellings: dict[str, dict[str, int]] = {}
    for label, count in zip(column.labels, counts.tolist(), strict=True):
        spellings.setdefault(folded(label), {})[label] = count
    common = [counted for counted in spellings.values() if sum(counted.values()) >= fewest_rows]
    categories: list[str] = []
    for counted in sorted(common, key=lambda counted: (-sum(counted.values()), min(counted))):
        if len(categories) >= most:
            break
        apart = [label for label, count in counted.items() if count >= fewest_rows]
        kept = apart or [max(sorted(counted), key=counted.__getitem__)]
        categories += [label for label in kept if not is_contact_detail(label)]
    return sorted(categories)
