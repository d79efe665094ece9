"""Who responds, and in which direction, as the model has it."""

from collections.abc import Iterator

import numpy as np

from .._data import quoted_label
from .._explanation import CAVEAT, Explanation, as_text
from .._inputs import Array
from ..policy import printable
from .sections import Block, Paragraph, Picture, Section
from .terms import Terms
from .wording import capitalised

_MOST_COLUMNS = 3
_MOST_ARMS = 3
_LEAST_SIZE = 0.15  # of the largest column's
_LEAST_SHARE = 0.05  # of the rows, for a label to be named


def responders_section(why: Explanation | None, terms: Terms) -> Section:
    blocks: list[Block] = []
    if why and why.sizes.any():
        arms = [why.arm(label) for label in why.arms]
        largest = sorted(range(len(arms)), key=lambda arm: -arms[arm].sizes.sum())[:_MOST_ARMS]
        for arm in sorted(largest):
            if len(arms) > 1:
                blocks.append(Paragraph(terms.offers[arm], "heading"))
            blocks.append(Paragraph(" ".join(_directions(arms[arm]))))
            blocks.append(Picture("contributions", arms[arm], "Each column's part in the uplift"))
        blocks.append(Paragraph(f"These {CAVEAT}.", "quiet"))
    return Section("Who responds", blocks, is_detail=True)


def _directions(why: Explanation) -> Iterator[str]:
    sizes = why.sizes
    for place in np.argsort(-sizes)[:_MOST_COLUMNS]:
        if sizes[place] <= _LEAST_SIZE * sizes.max():
            return
        means = {name: why.values[rows, place].mean() for name, rows in _groups(why.data[place])}
        if len(means) > 1:
            least, *_, most = sorted(means, key=lambda name: means[name])
            gap = why.amount(means[most] - means[least])[1:]
            yield capitalised(
                f"the predicted uplift is {gap} higher where {printable(why.feature_names[place])} "
                f"is {most} than where it is {least}."
            )


def _groups(cells: Array) -> Iterator[tuple[str, Array]]:
    """Common values by name, or else the thirds of a number."""
    texts = np.array(list(map(as_text, cells)))
    names, counts = np.unique(texts, return_counts=True)
    if cells.dtype == object or len(names) <= _MOST_COLUMNS:
        for name, count in zip(names.tolist(), counts, strict=True):
            if count >= _LEAST_SHARE * len(cells):
                is_label = cells.dtype == object and name != "missing"
                yield quoted_label(name, count) if is_label else name, texts == name
        return
    is_present = texts != "missing"
    ordered = np.sort(cells[is_present])
    ranks = (ordered.searchsorted(cells) + ordered.searchsorted(cells, "right")) / 2
    thirds = (3 * ranks / len(ordered)).astype(int)
    for third, name in enumerate(("low", "middling", "high")):
        if (rows := is_present & (thirds == third)).any():
            yield name, rows
