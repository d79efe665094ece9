"""`milift predict` and `milift decide`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from .._data import MOST_ARMS, Table, per_arm, uplift_names
from .._inputs import Array
from .._io import FileTable, columns
from .arms import is_labelled, score_columns
from .contact_list import (
    Scorer,
    frames_with_progress,
    open_customers,
    require_new,
    write,
    write_list,
)
from .features import features_for
from .files import open_model
from .judged import labels_of, note_other_money
from .money import read_money
from .notes import Notes
from .options import Prices, Reading, TableOut, UsageError
from .provenance import Recogniser
from .watched import Watched


def predict(model_path: Path, file: Path, to: TableOut, reading: Reading, notes: Notes) -> None:
    model = open_model(model_path)
    table, names = (
        open_customers(file, model_path, to, reading, notes),
        uplift_names("uplift", model.arms),
    )
    require_new(table, to, names)
    features, stored = features_for(model.encoder, table), [f"arm{at}" for at in range(len(names))]
    watched = Watched(model.encoder, table.n_rows)
    recogniser = Recogniser(model.provenance) if model.provenance else None

    def scored() -> Iterator[dict[str, Array]]:
        for frame in frames_with_progress(table, features):
            if recogniser:
                recogniser.add(frame)
            with watched.scoring(frame):
                uplift = model.uplift(Table(frame)).reshape(len(frame), -1)
            yield dict(zip(stored, uplift.T, strict=True))

    with table.reading(table.source):
        table.workspace.store("added", scored())
    notes.found(watched.drift())
    if recogniser and recogniser.share_found == 1:
        notes.note(
            "the model was trained on these rows, so their scores would flatter it; judge it with "
            "milift evaluate --model, and not --score"
        )
    write(
        table, dict(zip((to.prefix + name for name in names), stored, strict=True)), to.out, notes
    )
    notes.say(f"Wrote {table.n_rows:,} rows to {to.out}.")


def decide(
    model_path: Path, file: Path, prices: Prices, to: TableOut, reading: Reading, notes: Notes
) -> None:
    model = open_model(model_path)
    table, labels = open_customers(file, model_path, to, reading, notes), labels_of(model)
    arms = labels[1:] if labels else model.arms
    new_columns = [*["action"] * (len(arms) > 1), "uplift", "expected_profit"]
    require_new(table, to, new_columns)
    money = read_money(table, prices, arms)
    assert money  # both options are required
    if money.is_value_negative and model.lower_is_better:
        raise ValueError(
            f"{model_path} was fitted with --lower-is-better, so its uplift is the outcome "
            "avoided; give a positive --value"
        )

    watched = Watched(model.encoder, table.n_rows)

    def score(features: pd.DataFrame) -> tuple[Array, dict[str, Array]]:
        with watched.scoring(features):
            uplift = model.uplift(Table(features))
        return uplift, {"uplift": uplift}

    scorer = Scorer(features_for(model.encoder, table), score, arms)
    write_list(table, scorer, money, new_columns, to, notes)
    notes.found(watched.drift())
    note_other_money(model, model_path, money, table.n_rows, notes)


def decide_by_scores(
    scores: Sequence[str], file: Path, prices: Prices, to: TableOut, reading: Reading, notes: Notes
) -> None:
    """The scores are any tool's predicted effects."""
    table = open_customers(file, None, to, reading, notes)
    arms = _scored_arms(table, scores)
    (names, *others) = score_columns(table, scores, arms).values()
    if others:
        raise UsageError("give one --score, or --score LABEL=COL for each of several offers")
    new_columns = [*["action"] * (len(arms) > 1), "expected_profit"]
    require_new(table, to, new_columns)
    money = read_money(table, prices, arms)
    assert money
    wanted = {f"arm{at}": columns.numbers(table, name) for at, name in enumerate(names)}
    notes.note(
        "the scores are read as predicted effects, in the outcome's unit. Ranks or chances of "
        "responding give a wrong list; milift evaluate --score measures what this one earns"
    )
    scorer = Scorer(wanted, lambda frame: (per_arm(frame.to_numpy(float)), {}), arms)
    write_list(table, scorer, money, new_columns, to, notes)


def _scored_arms(table: FileTable, scores: Sequence[str]) -> list[str]:
    if labelled := [text.rpartition("=")[0] for text in scores if is_labelled(text, table)]:
        arms = sorted(set(labelled))
    elif scores[0] in table:
        arms = ["1"]
    else:
        start = f"{scores[0]}_"
        arms = sorted(name.removeprefix(start) for name in table.names if name.startswith(start))
    if len(arms) > MOST_ARMS:
        raise ValueError(f"--score names {len(arms)} offers; give at most {MOST_ARMS}")
    return arms or ["1"]
