"""`milift mail`."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._checks import Target, feature_findings
from .._data import Encoder, Table
from .._inputs import Array
from .._io import columns
from ..cost import DirectDecision
from .contact_list import Scorer, open_customers, require_new, write_list
from .features import candidate_features, context_of, usable_features
from .files import open_table
from .money import read_money
from .notes import Notes
from .options import Features, Prices, Reading, TableOut
from .watched import Watched


def mail(
    train: Path,
    file: Path,
    roles: tuple[str, str, str | None],
    seed: int,
    chosen: Features,
    prices: Prices,
    to: TableOut,
    reading: Reading,
    notes: Notes,
) -> None:
    """`roles` names the columns of `train` that say who responded, the amount and any weight."""
    new_columns = ["chance", "expected_amount", "expected_profit"]
    require_new(table := open_customers(file, train, to, reading, notes), to, new_columns)
    money = read_money(table, replace(prices, value="1"))
    assert money  # the cost is required
    past, (response, amount, weight) = open_table(train, reading, notes), roles
    flag = columns.checked(past, response, "flags")
    wanted = {"responded": flag, "amount": columns.numbers(past, amount, f"{flag} = 1")}
    weighting = {"weight": columns.checked(past, weight, "weights")} if weight else {}
    results = past.frame(wanted | weighting)
    responded, amounts = (np.asarray(results[name]) for name in wanted)
    kinds = candidate_features(past, chosen, roles, notes)
    X = past.frame(columns.as_kinds(past, kinds))
    target = Target(responded == 1, "did not respond", "responded")
    findings = feature_findings(Table(X), [target], context_of(past, chosen))
    kinds = usable_features(past, kinds, findings, notes)
    features = columns.as_kinds(table, kinds)  # before the fit, which is slow

    decider = DirectDecision(random_state=seed)
    decider.fit(X[list(kinds)], responded, amounts, results.get("weight"))
    notes.say(f"Fitted on {len(X):,} rows and {len(kinds)} features of {train.name}.")

    with warnings.catch_warnings(action="ignore"):  # which the fit has given
        watched = Watched(Encoder.learn(Table(X[list(kinds)])), table.n_rows)

    def score(frame: pd.DataFrame) -> tuple[Array, dict[str, Array]]:
        with watched.scoring(frame):
            chance, gift = decider.predict_proba(frame)[:, 1], decider.predict_amount(frame)
        return chance * gift, {"chance": chance, "expected_amount": gift}

    write_list(table, Scorer(features, score), money, new_columns, to, notes)
    notes.found(watched.drift())
