"""`milift demo`."""

from pathlib import Path

import click
import numpy as np

from .. import datasets
from .._encoding import Encoder, Table
from .._inputs import Array
from .._results import Estimate, text_table
from .._splits import stratified_split
from .._training.data import Batch
from .._training.trainer import Settings, as_outcomes, raw_predictions, seeded, train
from ..metrics import auuc, compare, evaluate
from ..nn import TARNet


def run(hillstrom: Path | None, seed: int) -> None:
    data = datasets.load_hillstrom(hillstrom) if hillstrom else datasets.simulate_campaign()
    training, test = stratified_split(data.y, data.treatment, 0.3, seed)
    plain, with_bags = (held_out_uplift(data, training, test, weight, seed) for weight in (0, 1e-3))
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


def held_out_uplift(
    data: datasets.Experiment, training: Array, test: Array, mil_weight: float, seed: int
) -> Array:
    table = Table(data.X)
    parts = [
        training[part]
        for part in stratified_split(data.y[training], data.treatment[training], 0.15, seed)
    ]
    encoder = Encoder.learn(table, parts[0])
    fitting, validation, held_out = (
        Batch.of(encoder.encode(table, rows), data.y[rows], data.treatment[rows])
        for rows in (*parts, test)
    )
    settings = Settings(max_steps=2000, steps_per_check=25, patience=10, mil_weight=mil_weight)
    with seeded(seed):
        network = TARNet(encoder.width, d_hidden=(64, 32, 16))
        train(network, fitting, validation, settings)
    treated, control = as_outcomes(network, raw_predictions(network, held_out.x))
    return (treated - control).numpy()
