"""`milift mail`."""

import click
import numpy as np

from .._encoding import Encoder
from ..cost import DirectDecision
from .experiment import read_money, read_weight, require
from .features import features_for, training_features
from .files import Notes, open_table
from .lists import open_customers, write_list
from .options import Options


def run(given: Options) -> None:
    notes = Notes()
    table = open_customers(given, ["chance", "expected_amount", "expected_profit"], notes)
    money = read_money(table, Options(**vars(given), value="1"))
    assert money  # the cost is required
    past = open_table(given.train, given, notes)
    responded = past.flags(given.responded)
    require(past, given.responded, responded, np.isin(responded, (0, 1)), "0 and 1, or no and yes")
    amount, weight = past.numbers(given.amount, responded == 1), read_weight(past, given)
    roles, sides = (
        (given.responded, given.amount, given.weight),
        [(responded == 1, ("did not respond", "responded"))],
    )
    X = training_features(past, given, roles, np.arange(past.n_rows), sides, notes)
    for name in X:
        table.find(name)  # before the fit, which is slow

    decider = DirectDecision(random_state=given.seed).fit(X, responded, amount, weight)
    click.echo(f"Fitted on {len(X):,} rows and {X.shape[1]} features of {given.train.name}.")
    new = features_for(Encoder.from_data(decider._encoder), table)
    chance, gift = decider._chances_and_amounts(new)
    write_list(table, chance * gift, money, {"chance": chance, "expected_amount": gift}, given)
