"""Loaders of the public experiments.

Each reads `path` if given. Otherwise it downloads its file once, into the folder `cache` or the
user's cache folder, and checks the checksum.
"""

from typing import Literal

import numpy as np

from .. import _inputs
from .._io import amounts, flags, known_values, read_table
from ._dataset import Dataset
from ._download import Location, local_file

_HILLSTROM_ARMS = {"womens": "Womens E-Mail", "mens": "Mens E-Mail", "none": "No E-Mail"}


def load_hillstrom(
    path: Location | None = None,
    *,
    campaign: Literal["womens", "mens"] = "womens",
    outcome: Literal["visit", "conversion", "spend"] = "visit",
    cache: Location | None = None,
) -> Dataset:
    """Kevin Hillstrom's 2008 e-mail test (MineThatData): one of its two e-mails against none."""
    _inputs.require_choice("campaign", campaign, ("womens", "mens"))
    _inputs.require_choice("outcome", outcome, ("visit", "conversion", "spend"))
    file = local_file("hillstrom", path, cache)
    numbers = ["recency", "history", "mens", "womens", "newbie"]
    text = ["history_segment", "zip_code", "channel"]
    table = read_table(file, numbers=[*numbers, outcome], text=[*text, "segment"])
    segment = known_values(table, "segment", list(_HILLSTROM_ARMS.values()), file)
    y = amounts(table, outcome, file) if outcome == "spend" else flags(table, outcome, file)
    for arm in (campaign, "none"):
        if _HILLSTROM_ARMS[arm] not in segment:
            raise ValueError(f"{file} has no {_HILLSTROM_ARMS[arm]!r} rows; pass the whole file")
    treated = segment == _HILLSTROM_ARMS[campaign]
    kept = treated | (segment == _HILLSTROM_ARMS["none"])
    return Dataset(
        table.loc[kept, numbers + text].reset_index(drop=True),
        y[kept],
        treated[kept].astype(np.int8),
        f"Hillstrom's real experiment, {campaign[:-1]}'s e-mail against none, outcome {outcome}",
    )


def load_criteo(
    path: Location | None = None,
    *,
    outcome: Literal["visit", "conversion"] = "visit",
    cache: Location | None = None,
) -> Dataset:
    """Criteo AI Lab's advertising test, v2.1 (Diemert et al. 2018; CC BY-NC-SA 4.0; 311 MB).

    Its rows are sorted by arm. `exposure` is left out, since it follows the treatment.
    """
    _inputs.require_choice("outcome", outcome, ("visit", "conversion"))
    file = local_file("criteo", path, cache)
    features = [f"f{number}" for number in range(12)]
    table = read_table(file, numbers=[*features, "treatment", outcome])
    y = flags(table, outcome, file)
    treatment = flags(table, "treatment", file)
    return Dataset(table[features], y, treatment, f"Criteo's real experiment, outcome {outcome}")


def load_lenta(path: Location | None = None, *, cache: Location | None = None) -> Dataset:
    """The text-message test of the grocer Lenta; the outcome is a visit to a store."""
    file = local_file("lenta", path, cache)
    table = read_table(file, numbers=["response_att"], text=["group"], rest=True)
    treated = known_values(table, "group", ["test", "control"], file) == "test"
    y = flags(table, "response_att", file)
    features = table.drop(columns=["response_att", "group"])
    return Dataset(features, y, treated.astype(np.int8), "Lenta's real experiment")
