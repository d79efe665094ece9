"""`milift demo`."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import datasets
from .._data import stratified_split
from .._inputs import Array
from .._metrics import auuc, compare, evaluate
from .._report import report, summary
from .._results import Estimate, text_table
from ..learners import UpliftEstimator


def demo(hillstrom: Path | None, seed: int, *, paper: bool = False) -> str:
    data = datasets.load_hillstrom(hillstrom) if hillstrom else datasets.simulate_campaign()
    training, test = stratified_split(data.y, data.treatment, 0.3, seed)

    def held_out_uplift(**options: Any) -> Array:
        model = UpliftEstimator(random_state=seed, **options)
        model.fit(data.X.take(training, axis=0), data.y[training], data.treatment[training])
        return model.predict(data.X.take(test, axis=0))

    y, treatment = data.y[test], data.treatment[test]
    opening = (
        f"Data: {data.description}\nTrained on {len(training):,} rows, with the others held out."
    )
    if paper:
        plain, with_bags = (
            held_out_uplift(architecture="tarnet", mil_weight=weight, bag_size=64)
            for weight in (0, 1e-3)
        )
        return f"{opening}\n\n{_bag_loss_comparison(y, plain, with_bags, treatment)}"
    outcome, value, cost = ("visit", 5, 0.2) if hillstrom else ("purchase", 10, 0.5)
    result = report(y, held_out_uplift(), treatment, value=value, cost=cost, outcome_name=outcome)
    prices = f"Say that a {outcome} is worth {value:.2f}, and a contact costs {cost:.2f}."
    return f"{opening}\n{prices}\n{summary(result)}"


def _bag_loss_comparison(y: Array, plain: Array, with_bags: Array, treatment: Array) -> str:
    cells = [["", "AUUC", "gain over random (95% interval)"]]
    cells.append(["random targeting", f"{auuc(y, np.zeros(len(y)), treatment):.4f}", ""])
    for name, uplift in (("TARNet", plain), ("TARNet + bag loss", with_bags)):
        result = evaluate(y, uplift, treatment)
        cells.append([name, f"{result.auuc.value:.4f}", _with_interval(result.over_random)])
    difference = compare(y, with_bags, plain, treatment)
    change = f"On this split the bag loss changes AUUC by {_with_interval(difference)}."
    notes = (f"Note: {note}" for note in difference.notes)
    return "\n".join([text_table(cells), "", change, *notes])


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:+.4f} ({estimate.low:+.4f} to {estimate.high:+.4f})"
