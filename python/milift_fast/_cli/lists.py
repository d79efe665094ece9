"""`milift predict` and `milift decide`."""

from typing import TYPE_CHECKING

import click
import pandas as pd

from .._encoding import Table
from .._inputs import Array
from .._tables import FileTable
from .._tables.write import write_rows
from .contact_list import Scorer, frames_with_progress, open_customers, write_list
from .features import features_for
from .files import open_model
from .money import read_money
from .notes import Notes
from .options import Options
from .provenance import recognise

if TYPE_CHECKING:
    from .._estimator.model import Model


def predict(given: Options) -> None:
    notes, model = Notes(), open_model(given.model)
    table = open_customers(given, ["uplift"], notes)
    features, score = _scorer(model, table)
    if model.provenance and recognise(model.provenance, table.frames(features))[1] == 1:
        notes.note(
            "the model was trained on these rows, so their scores would flatter it; judge it with "
            "milift evaluate --model, and not --score"
        )
    with table.reading(table.source):
        scored = (score(frame)[1] for frame in frames_with_progress(table, features))
        table.workspace.store("added", notes.by_majority(scored))
    write_rows(table, {f"{given.prefix}uplift": "uplift"}, given.out)
    click.echo(f"Wrote {table.n_rows:,} rows to {given.out}.")


def decide(given: Options) -> None:
    notes, new_columns = Notes(), ["uplift", "expected_profit"]
    model, table = open_model(given.model), open_customers(given, new_columns, notes)
    money = read_money(table, given)
    assert money  # both options are required
    if money.is_value_negative and model.lower_is_better:
        raise ValueError(
            f"{given.model} was fitted with --lower-is-better, so its uplift is the outcome "
            "avoided; give a positive --value"
        )
    write_list(table, _scorer(model, table), money, new_columns, given, notes)


def _scorer(model: "Model", table: FileTable) -> Scorer:
    def score(features: pd.DataFrame) -> tuple[Array, dict[str, Array]]:
        uplift = model.uplift(Table(features))
        return uplift, {"uplift": uplift}

    return Scorer(features_for(model.encoder, table), score)
