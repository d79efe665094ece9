"""`milift demo`."""

from pathlib import Path

import click
import numpy as np

from .. import datasets
from .._estimator.estimator import UpliftEstimator
from .._inputs import Array
from .._metrics import auuc, compare, evaluate
from .._results import Estimate, text_table
from .._splits import stratified_split


def run(hillstrom: Path | None, seed: int) -> None:
    data = datasets.load_hillstrom(hillstrom) if hillstrom else datasets.simulate_campaign()
    training, test = stratified_split(data.y, data.treatment, 0.3, seed)
    plain, with_bags = (
        _held_out_uplift(data, training, test, weight, seed) for weight in (0, 1e-3)
    )
    y, treatment = data.y[test], data.treatment[test]
    cells = [["", "AUUC", "gain over random (95% interval)"]]
    cells.append(["random targeting", f"{auuc(y, np.zeros(len(y)), treatment):.4f}", ""])
    for name, uplift in (("TARNet", plain), ("TARNet + bag loss", with_bags)):
        result = evaluate(y, uplift, treatment)
        cells.append([name, f"{result.auuc.value:.4f}", _with_interval(result.over_random)])
    difference = compare(y, with_bags, plain, treatment)
    click.echo(f"Data: {data.description}")
    click.echo(f"Trained on {len(training):,} rows, scored on {len(test):,} held-out rows.\n")
    click.echo(text_table(cells))
    click.echo(f"\nOn this split the bag loss changes AUUC by {_with_interval(difference)}.")
    for note in difference.notes:
        click.echo(f"Note: {note}")


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:+.4f} ({estimate.low:+.4f} to {estimate.high:+.4f})"


def _held_out_uplift(
    data: datasets.Experiment, training: Array, test: Array, mil_weight: float, seed: int
) -> Array:
    model = UpliftEstimator("tarnet", mil_weight, 64, random_state=seed)
    model.fit(data.X.take(training, axis=0), data.y[training], data.treatment[training])
    return model.predict(data.X.take(test, axis=0))
