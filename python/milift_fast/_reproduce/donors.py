"""The KDD Cup 1998 mailing, from the cup's files or from a sample, as the same nine features."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._inputs import Array
from .._io import Source, amounts, known_values, read_table
from ..datasets import load_kdd98, local_file

AMOUNT_FEATURES = ["last gift", "recent average gift"]

_LEARNING_DONORS = 4_843
_LEARNING_OTHERS = 90_569
_RECENT_GIFTS = [f"RAMNT_{promotion}" for promotion in range(3, 25)]
# Each feature's column in the cup's files, and its nearest counterpart in the sample.
_NUMBERS = {
    "income": ("INCOME", "INCOME_GROUP"),
    "first gift's date": ("FISTDATE", "MONTHS_SINCE_FIRST_GIFT"),
    "last gift's date": ("LASTDATE", "MONTHS_SINCE_LAST_GIFT"),
    "frequency": ("RFA_2F", "FREQUENCY_STATUS_97NK"),
    "gifts": ("NGIFTALL", "LIFETIME_GIFT_COUNT"),
    "promotions": ("NUMPROM", "LIFETIME_PROM"),
    "last gift": ("LASTGIFT", "LAST_GIFT_AMT"),
}


class Donors(NamedTuple):
    X: pd.DataFrame
    responded: Array
    amount: Array
    weight: Array
    description: str

    def take(self, rows: Array) -> "Donors":
        return Donors(
            X=self.X[rows],
            responded=self.responded[rows],
            amount=self.amount[rows],
            weight=self.weight[rows],
            description=self.description,
        )


def learning_set(file: Path | None) -> Donors:
    """The cup's learning set, or the sample of it if that is what `file` holds."""
    if file and file.suffix.lower() != ".zip" and "Donate" in Source(file):
        return _sample(file)
    return _original(local_file("kdd98 learning", file, cache=None))


def scoring_set(file: Path | None, targets: Path | None) -> Donors:
    """The cup's test set."""
    file = local_file("kdd98 test", file, cache=None)
    return _original(file, local_file("kdd98 targets", targets, cache=None))


def _original(file: Path, targets: Path | None = None) -> Donors:
    mailing = load_kdd98(file, part="test" if targets else "learning", targets=targets)
    table = mailing.X
    numbers = [column for column, _ in _NUMBERS.values()]
    for column in (*numbers, *_RECENT_GIFTS, "PEPSTRFL"):
        if column not in table or (column != "PEPSTRFL" and table[column].dtype.kind != "f"):
            raise ValueError(f"{file} has no usable column {column!r}; pass the cup's file whole")
    features = _features(
        table[numbers],
        recent_average=table[_RECENT_GIFTS].mean(axis=1),
        star=table["PEPSTRFL"].notna(),
    )
    weight = np.ones(len(table))
    return Donors(features, mailing.responded, mailing.amount, weight, mailing.description)


def _sample(file: Path) -> Donors:
    numbers = [column for _, column in _NUMBERS.values()]
    extras = ["RECENT_AVG_GIFT_AMT", "PEP_STAR", "Donation.Amount"]
    table = read_table(file, numbers=numbers + extras, text=["Donate"])
    gave = known_values(table, "Donate", ["Yes", "No"], file) == "Yes"
    table.loc[~gave, "Donation.Amount"] = 0
    if gave.all() or not gave.any():
        raise ValueError(f"{file} needs both donors and others; pass the whole sample")
    # The sample holds too few non-donors; this gives it the learning set's response rate.
    weight = np.where(gave, 1, _LEARNING_OTHERS / _LEARNING_DONORS * gave.sum() / (~gave).sum())
    features = _features(table[numbers], table["RECENT_AVG_GIFT_AMT"], table["PEP_STAR"] == 1)
    description = "a real sample of the KDD Cup 1998 learning set, with non-donors weighted up"
    return Donors(features, gave, amounts(table, "Donation.Amount", file), weight, description)


def _features(numbers: pd.DataFrame, recent_average: pd.Series, star: pd.Series) -> pd.DataFrame:
    table = numbers.set_axis(list(_NUMBERS), axis=1)
    table["gifts per promotion"] = table["gifts"] / table.pop("promotions").clip(lower=1)
    return table.assign(**{"recent average gift": recent_average, "star donor": star})
