"""What a model remembers of its fit: its rows, on which it would look too good, and its money.

Rows are known by their features, so a copy of the table in another format is still the same table.
"""

import dataclasses
import hashlib
import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._data import Batch, Field, Table, row_hashes, scrambled
from .._inputs import Array
from .._io import Source
from .._messages import option, terminal
from .._models import Model
from .design import Design, named_columns
from .notes import Notes
from .prices import Prices
from .trial import Trial

_SKETCH_ROWS = 256
_MIN_SKETCH_ROWS = 10
_CANDIDATES = 16 * _SKETCH_ROWS
_SAME_LIMIT = 0.01
# A whole hash of a narrow row could be solved for its cells. With so many bits more than it takes
# to number the rows, one in 16,384 of a table's hashes is found again by chance.
_SPARE_BITS = 14
_MOST_FOUND_BY_CHANCE = 0.01


class _Fingerprints:
    def __init__(self) -> None:
        self._in_order = hashlib.sha256()
        self._total = 0

    def add(self, features: Table) -> Array:
        """Returns the rows' hashes."""
        hashes = scrambled(row_hashes([features.column(name) for name in features.names]))
        self._in_order.update(hashes.astype("<u8").tobytes())
        self._total = (self._total + int(hashes.sum())) % 2**64
        return hashes

    def to_dict(self) -> dict[str, Any]:
        return {"fingerprint": self._in_order.hexdigest(), "in_any_order": self._total}


def provenance_of(
    source: Source,
    training: Trial,
    features: Sequence[Field],
    *,
    seen: Trial,
    design: Design,
    prices: Prices | None,
    seed: int,
) -> dict[str, Any]:
    """The record that a model's file keeps, as `docs/formats.md` describes it.

    `training` is the rows of the fit that was judged, and `seen` those of the one that is saved.
    """
    path = source.path
    exempt = {
        "ignore": sorted(named_columns(source, design.ignore)),
        "keep": sorted(named_columns(source, design.keep)),
    }
    return _record_of_rows(seen, features) | {
        "held_out": [seed, training.split.share if training.split else 0],
        "n_trained": training.n_rows,
        "options": dataclasses.asdict(design) | exempt,
        "judged": {
            "file": path and (path.name if path.is_absolute() else str(path)),
            "n_rows": training.n_whole,
            "labels": training.labels,
            "prices": prices.as_given if prices else None,
            "limit": list(prices.limit[:2]) if prices else [None, None],
            "terms": _other_terms(prices) if prices else {},
            "currency": prices.currency if prices else "",
        },
    }


def _record_of_rows(training: Trial, features: Sequence[Field]) -> dict[str, Any]:
    """Fingerprints of the whole table, and the lowest hashes of rows that were trained on."""
    fingerprints = _Fingerprints()
    lowest = np.empty(0, np.uint64)
    counts = np.empty((2, 0))  # of each hash's rows, and of those that were trained on
    for _, trained in training.every_batch(features):
        hashes = fingerprints.add(Batch(trained.span, trained.load).table(features))
        added = np.stack([np.ones(len(hashes)), np.zeros(len(hashes))])
        added[1, trained.numbers - trained.span.start] = 1
        is_low = hashes <= (lowest[-1] if len(lowest) == _CANDIDATES else hashes.max())
        lowest, places = np.unique(np.r_[lowest, hashes[is_low]], return_inverse=True)
        counts = np.stack([np.bincount(places, line) for line in np.c_[counts, added[:, is_low]]])
        lowest = lowest[:_CANDIDATES]
        counts = counts[:, :_CANDIDATES]
    # Where most rows have twins, finding one again would prove nothing.
    is_telling = (counts == 1).all(0) & (counts[0].mean() < 2)
    n_dropped = max(64 - training.n_whole.bit_length() - _SPARE_BITS, 0)
    sketch = lowest[is_telling][:_SKETCH_ROWS] >> np.uint64(n_dropped)
    return fingerprints.to_dict() | {"sketch": sketch.tolist(), "dropped_bits": n_dropped}


class Recogniser:
    """Looks for a model's training rows in a table's batches, as they pass."""

    def __init__(self, provenance: dict[str, Any]) -> None:
        self._provenance = provenance
        self._fingerprints = _Fingerprints()
        self._sketch = np.array(provenance["sketch"], np.uint64)
        self._is_found = np.zeros(len(self._sketch), bool)
        self._n_dropped = provenance.get("dropped_bits", 0)
        self._n_rows = 0

    def add(self, features: Table) -> None:
        hashes = self._fingerprints.add(features) >> np.uint64(self._n_dropped)
        self._n_rows += len(hashes)
        self._is_found |= np.isin(self._sketch, hashes[hashes <= self._sketch.max(initial=0)])

    @property
    def is_training_table(self) -> bool:
        return self._fingerprints.to_dict().items() <= self._provenance.items()

    @property
    def share_found(self) -> float | None:
        """Of the training rows; `None` if too few of them were unlike all others.

        That is so too in a table hundreds of times as large, where they are a negligible part.
        """
        if self._fingerprints.to_dict()["in_any_order"] == self._provenance["in_any_order"]:
            return 1.0
        if self._n_rows / 2 ** (64 - self._n_dropped) > _MOST_FOUND_BY_CHANCE:
            return None
        return float(self._is_found.mean()) if len(self._sketch) >= _MIN_SKETCH_ROWS else None


def treated_labels(model: Model) -> Sequence[Any]:
    """A model of one treated arm calls it 1, but its fit may have known a label."""
    labels = model.labels or (model.provenance or {}).get("judged", {}).get("labels")
    return labels[1:] if labels else model.arms


def currency_of(model: Model | None) -> str:
    """The one that the model's fit was given, if any."""
    provenance = model.provenance if model else None
    return str((provenance or {}).get("judged", {}).get("currency", ""))


def note_other_prices(
    model: Model, path: Path | None, prices: Prices, n_customers: int, notes: Notes
) -> None:
    """If a list is not the one that the model's report judged. Limits count per customer."""
    if not model.provenance or not (judged := model.provenance.get("judged")):
        return
    limit = prices.limit.for_share(judged["n_rows"] / n_customers)
    is_same_limit = all(
        now == then or (now and then and math.isclose(now, then, rel_tol=_SAME_LIMIT))
        for now, then in zip(limit[:2], judged["limit"], strict=True)
    )
    terms = _other_terms(prices)
    as_given = prices.as_given
    if model.doses and len(set(as_given[1:])) == 1:  # whose list may have other doses than its arms
        as_given = [as_given[0], *[as_given[1]] * len(model.arms)]
    if is_same_limit and (as_given, terms) == (judged["prices"], judged.get("terms", {})):
        return
    before = "no value or cost"
    if judged["prices"]:
        before = _as_options(judged["prices"], judged["limit"], model.arms, judged.get("terms", {}))
        if any(total is not None for total in judged["limit"]):
            before += f" for {judged['n_rows']:,} rows"
    options = _as_options(prices.as_given, limit[:2], prices.outlook.arms, terms)
    # A model that was fitted on every row has none held out.
    file = judged["file"] if model.provenance["held_out"][1] else "NEW_TEST"
    call = f"test.evaluate(model, {options})"
    if terminal():
        command = ["milift", "evaluate", file or "TEST", "--model", str(path)]
        call = f"{shlex.join(command)} {options}"
    notes.note(
        f"the model was judged with {before}, so this is not the list of its report. To judge "
        f"this one, run:\n  {call}"
    )


def _other_terms(prices: Prices) -> dict[str, Any]:
    terms = {name: given for name, given in prices.options.items() if name != "value"}
    if prices.limit.min_roi is not None:
        terms["min_roi"] = prices.limit.min_roi
    if prices.limit.max_effects:
        terms["max_effect"] = dict(prices.limit.max_effects)
    return terms


def _as_options(
    prices: Sequence[Any], limit: Sequence[Any], arms: Sequence[Any], terms: dict[str, Any]
) -> str:
    def plain(amount: float | str) -> float | str:
        return int(amount) if isinstance(amount, float) and amount.is_integer() else amount

    value, *costs = map(plain, prices)
    cost = dict(zip(arms, costs, strict=True)) if len(set(costs)) > 1 else costs[0]
    options = [option("value", value), option("cost", cost)]
    for keyword, total in zip(("budget", "max_contacts"), limit, strict=True):
        if total is not None:
            options.append(option(keyword, plain(round(total, 2))))
    options += [option(keyword, given) for keyword, given in terms.items()]
    return (" " if terminal() else ", ").join(options)
