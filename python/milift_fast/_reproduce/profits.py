"""The cost paper's table: five probability models by three ways to decide."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression
from tqdm.auto import tqdm

from .. import cost
from .._data import stratified_folds
from .._files import require_writable, write_atomically
from .._inputs import Array
from .._metrics import Money, mailing_rows, profit_of
from .._results import text_table
from . import donors
from .donors import Donors

COST = 0.68
_N_FOLDS = 5
_FORMAT_VERSION = 1
_TREES = [cost.SmoothedTree(), cost.CurtailedTree()]
_METHODS = ("direct", "direct + Heckman", "MetaCost")
# Each model with its published dollars on the cup's test set, by method.
_MODELS = {
    "smoothed tree": (_TREES[0], (14_093, 14_321, 12_835)),
    "curtailed tree": (_TREES[1], (13_670, 14_161, 11_283)),
    "binned naive Bayes": (cost.BinnedNaiveBayes(), (14_208, 15_094, 14_113)),
    "mean of the two trees": (cost.ProbabilityAverage(_TREES), (14_518, 14_879, 13_284)),
    "mean of all three": (cost.ProbabilityAverage(), (14_877, 15_339, 13_515)),
}
_PUBLISHED_FOR_EVERYONE = 10_560


def profit_table(
    file: Path | None, test_file: Path | None, targets: Path | None, n_repeats: int, out: Path
) -> str:
    """The table as text. Its figures are also written to `out`."""
    return report(run(file, test_file, targets, n_repeats, out))


def run(
    file: Path | None, test_file: Path | None, targets: Path | None, n_repeats: int, out: Path
) -> dict[str, Any]:
    """The record of profits: on the cup's test set if it is at hand, or else cross-validated."""
    require_writable(out)
    if out.exists() and b'"kdd98_format"' not in out.read_bytes()[:30]:
        raise ValueError(f"{out} exists and holds something else; choose another --out")
    learning = donors.learning_set(file)
    test = donors.scoring_set(test_file, targets) if test_file or not file else None
    scored = test or learning
    profits = {}
    cells = [(name, method) for name in _MODELS for method in _METHODS]
    for name, method in tqdm(cells, unit="model", disable=None, leave=False):
        deciders = [_decider(_MODELS[name][0], method, seed) for seed in range(n_repeats)]
        lists = [held_out_list(decider, learning, test) for decider in deciders]
        profits[f"{name}, {method}"] = total_profit(lists, scored)
    record = {
        "kdd98_format": _FORMAT_VERSION,
        "learning": learning.description,
        "test": test and test.description,
        "customers": float(scored.weight.sum()),
        "everyone": total_profit([np.ones(len(scored.X))], scored),
        "profits": profits,
    }
    write_atomically(out, json.dumps(record, indent=1).encode())
    return record


def _decider(probability_model: Any, method: str, seed: int) -> Any:
    options = {
        "probability_model": probability_model,
        "amount_model": LinearRegression(),
        "amount_features": donors.AMOUNT_FEATURES,
        "random_state": seed,
    }
    if method == "MetaCost":
        return cost.MetaCost(COST, **options)
    return cost.DirectDecision(COST, correction=method != "direct", **options)


def held_out_list(decider: Any, learning: Donors, test: Donors | None = None) -> Array:
    """Whom a decider contacts: in `test`, or else in each fold when fitted on the others."""
    if test:
        decider.fit(learning.X, learning.responded, learning.amount, learning.weight)
        return np.asarray(decider.predict(test.X))
    contact = np.zeros(len(learning.X), bool)
    one_arm = np.zeros(len(contact), int)
    folds = stratified_folds(learning.responded, one_arm, _N_FOLDS, decider.random_state)
    for fold in np.unique(folds):
        in_fold = folds == fold
        contact[in_fold] = held_out_list(decider, learning.take(~in_fold), learning.take(in_fold))
    return contact


def total_profit(lists: list[Array], scored: Donors) -> dict[str, Any]:
    """The lists' mean profit in dollars, with its interval over people, and each list's."""
    rows = mailing_rows(scored.amount, scored.weight)
    money = Money.of(1, COST, len(scored.X))
    mean = profit_of(np.mean(lists, 0), rows, money, 0.95).total
    repeats = [profit_of(contact, rows, money, 0.95).total.value for contact in lists]
    return mean.to_dict() | {"repeats": repeats}


def report(record: dict[str, Any]) -> str:
    def shown(profit: dict[str, Any]) -> str:
        return f"{profit['value']:,.0f} ± {profit['high'] - profit['value']:,.0f}"

    rows = [["", *(title for method in _METHODS for title in (method, "published"))]]
    for name, (_, published) in _MODELS.items():
        rows.append([name])
        for method, theirs in zip(_METHODS, published, strict=True):
            rows[-1] += [shown(record["profits"][f"{name}, {method}"]), f"{theirs:,}"]
    everyone = [shown(record["everyone"]), f"{_PUBLISHED_FOR_EVERYONE:,}"]
    rows.append(["mail everyone", *everyone, *[""] * 4])
    n_repeats = len(next(iter(record["profits"].values()))["repeats"])
    caveat = "The published figures are for the cup's test set of 96,367 people, with C4.5 trees."
    if record["test"]:
        scoring = f"Scored on {record['test']}"
    else:
        scoring = f"{_N_FOLDS}-fold cross-validation"
        caveat += " This run does not test them."
    heading = (
        f"Data: {record['learning']}.\n{scoring}; mean of {n_repeats} repeats.\n"
        f"Profit in dollars, in total for {record['customers']:,.0f} people, at ${COST} a letter, "
        "± its 95% margin."
    )
    notes = [f"Note: {note}" for note in record["everyone"]["notes"]]
    return "\n\n".join([heading, text_table(rows), caveat, *notes])
