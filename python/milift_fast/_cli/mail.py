"""`milift mail`."""

import click
import numpy as np
import pandas as pd

from .._encoding import Encoder
from .._inputs import Array
from .._tables import columns
from ..cost import DirectDecision
from .contact_list import Scorer, open_customers, write_list
from .features import candidate_features, features_for, usable_features
from .files import open_table
from .money import read_money
from .notes import Notes
from .options import Options


def run(given: Options) -> None:
    notes, new_columns = Notes(), ["chance", "expected_amount", "expected_profit"]
    table = open_customers(given, new_columns, notes)
    money = read_money(table, Options(**vars(given), value="1"))
    assert money  # the cost is required
    past = open_table(given.train, given, notes)
    flag = columns.checked(past, given.responded, "flags")
    wanted = {"responded": flag, "amount": columns.numbers(past, given.amount, f"{flag} = 1")}
    weighting = {"weight": columns.checked(past, given.weight, "weights")} if given.weight else {}
    results = past.frame(wanted | weighting)
    responded, amount = (np.asarray(results[name]) for name in wanted)
    weight = results.get("weight")
    roles = given.responded, given.amount, given.weight
    X = past.frame(candidate_features(past, given, roles, notes))
    sides = [(responded == 1, ("did not respond", "responded"))]
    X = X[usable_features(past, given, X, sides, notes)]
    for name in X:
        table.find(name)  # before the fit, which is slow

    decider = DirectDecision(random_state=given.seed).fit(X, responded, amount, weight)
    click.echo(f"Fitted on {len(X):,} rows and {X.shape[1]} features of {given.train.name}.")

    def score(features: pd.DataFrame) -> tuple[Array, dict[str, Array]]:
        chance, gift = decider._chances_and_amounts(features)
        return chance * gift, {"chance": chance, "expected_amount": gift}

    scorer = Scorer(features_for(Encoder.from_data(decider._encoder), table), score)
    write_list(table, scorer, money, new_columns, given, notes)
