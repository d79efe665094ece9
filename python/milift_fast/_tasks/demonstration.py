"""`milift demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._data import stratified_split
from .._inputs import Array
from .._metrics import auuc, compare, evaluate
from .._results import Estimate, text_table
from .experiment import Experiment

if TYPE_CHECKING:
    from ..datasets import Dataset


def demo(hillstrom: Path | None, seed: int, *, paper: bool = False) -> str:
    import pandas as pd

    from .. import datasets

    data = datasets.load_hillstrom(hillstrom) if hillstrom else datasets.simulate_campaign()
    if paper:
        return f"Data: {data.description}\n{_bag_loss_comparison(data, seed)}"
    outcome, value, cost = ("visit", 5, 0.2) if hillstrom else ("purchase", 10, 0.5)
    features = data.X if hillstrom else pd.DataFrame(data.X).add_prefix("x")
    table = features.assign(**{outcome: data.y, "contacted": data.treatment})
    test = Experiment(table, outcome=outcome, treatment="contacted")
    fitted = test.fit(value=value, cost=cost, seed=seed, detail=False)
    return f"Data: {data.description}\n{fitted.report.to_text()}"


def _bag_loss_comparison(data: "Dataset", seed: int) -> str:
    from ..learners import UpliftEstimator

    training, test = stratified_split(data.y, data.treatment, 0.3, seed)
    y = data.y[test]
    treatment = data.treatment[test]

    def held_out_uplift(mil_weight: float) -> Array:
        model = UpliftEstimator("tarnet", mil_weight, bag_size=64, random_state=seed)
        model.fit(data.X.take(training, axis=0), data.y[training], data.treatment[training])
        return model.predict(data.X.take(test, axis=0))

    plain = held_out_uplift(0)
    with_bags = held_out_uplift(1e-3)
    cells = [
        ["", "AUUC", "gain over random (95% interval)"],
        ["random targeting", f"{auuc(y, np.zeros(len(y)), treatment):.4f}", ""],
    ]
    for name, uplift in (("TARNet", plain), ("TARNet + bag loss", with_bags)):
        result = evaluate(y, uplift, treatment)
        cells.append([name, f"{result.auuc.value:.4f}", _with_interval(result.over_random)])
    difference = compare(y, with_bags, plain, treatment)
    lines = [
        f"Trained on {len(training):,} rows, with the others held out.\n",
        text_table(cells),
        f"\nOn this split the bag loss changes AUUC by {_with_interval(difference)}.",
        *(f"Note: {note}" for note in difference.notes),
    ]
    return "\n".join(lines)


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:+.4f} ({estimate.low:+.4f} to {estimate.high:+.4f})"
