"""Simulated customers, with every kind of column that a fresh sample could make look changed."""

import numpy as np
import pandas as pd

from milift_fast._checks import drift_findings
from milift_fast._data import Encoder, Table


def customers(random, n_rows):
    towns = np.arange(1, 401) ** -0.8
    return pd.DataFrame(
        {
            "zip": random.choice(["02134", "10001", "60601", "94105"], n_rows),
            "tier": random.choice(
                ["Gold", "Silver", "gold", None], n_rows, p=[0.3, 0.6, 0.001, 0.099]
            ),
            "town": random.choice(
                [f"{name} {at}" for name in ("town", "TOWN") for at in range(200)],
                n_rows,
                p=towns / towns.sum(),
            ),
            "spend": random.lognormal(4, 1, n_rows).round(2),
            "refunds": (random.random(n_rows) < 0.1)
            * random.lognormal(3, 1, n_rows)
            * random.choice([1, -1], n_rows, p=[0.98, 0.02]),
            "months": random.integers(1, 13, n_rows),
            "rating": np.where(
                random.random(n_rows) < 0.3, np.nan, random.integers(5, size=n_rows) / 10
            ),
            "member": 1 * (random.random(n_rows) < 0.35),
            "ratio": np.where(random.random(n_rows) < 0.4, np.inf, random.random(n_rows)),
            "rare": np.where(random.random(n_rows) < 0.9, np.nan, random.random(n_rows)),
            "flag": random.random(n_rows) < 0.02,
            "joined": pd.Timestamp("2020")
            + pd.to_timedelta(random.integers(999, size=n_rows), "D"),
        }
    )


def false_alarms(n_trials, n_trained, n_new):
    """The share of fresh samples that get any finding."""
    random = np.random.default_rng(1)

    def alarms():
        encoder = Encoder.learn(Table(customers(random, n_trained)))
        return any(drift_findings(encoder, Table(customers(random, n_new))))

    return np.mean([alarms() for _ in range(n_trials)])
