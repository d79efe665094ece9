"""`milift predict` and `milift decide`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from .._encoding import Table
from .._inputs import Array
from .._serving import Model
from .._tables import FileTable, write_rows
from .contact_list import Scorer, frames_with_progress, open_customers, write_list
from .features import features_for
from .files import open_model
from .money import read_money
from .notes import Notes
from .options import Prices, Reading, TableOut
from .provenance import Recogniser


def predict(model_path: Path, file: Path, to: TableOut, reading: Reading, notes: Notes) -> None:
    model = open_model(model_path)
    table = open_customers(file, model_path, to, ["uplift"], reading, notes)
    features, score = _scorer(model, table)
    recogniser = Recogniser(model.provenance) if model.provenance else None

    def scored() -> Iterator[dict[str, Array]]:
        for frame in frames_with_progress(table, features):
            if recogniser:
                recogniser.add(frame)
            yield score(frame)[1]

    with table.reading(table.source):
        table.workspace.store("added", notes.by_majority(scored()))
    if recogniser and recogniser.share_found == 1:
        notes.note(
            "the model was trained on these rows, so their scores would flatter it; judge it with "
            "milift evaluate --model, and not --score"
        )
    write_rows(table, {f"{to.prefix}uplift": "uplift"}, to.out)
    notes.say(f"Wrote {table.n_rows:,} rows to {to.out}.")


def decide(
    model_path: Path, file: Path, prices: Prices, to: TableOut, reading: Reading, notes: Notes
) -> None:
    model, new_columns = open_model(model_path), ["uplift", "expected_profit"]
    table = open_customers(file, model_path, to, new_columns, reading, notes)
    money = read_money(table, prices)
    assert money  # both options are required
    if money.is_value_negative and model.lower_is_better:
        raise ValueError(
            f"{model_path} was fitted with --lower-is-better, so its uplift is the outcome "
            "avoided; give a positive --value"
        )
    write_list(table, _scorer(model, table), money, new_columns, to, notes)


def _scorer(model: Model, table: FileTable) -> Scorer:
    def score(features: pd.DataFrame) -> tuple[Array, dict[str, Array]]:
        uplift = model.uplift(Table(features))
        return uplift, {"uplift": uplift}

    return Scorer(features_for(model.encoder, table), score)
