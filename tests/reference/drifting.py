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


def is_stopped(encoder, rows):
    return any(finding.is_serious for finding in drift_findings(encoder, Table(rows)))


def changing(name, change):
    """A function of rows and a generator that changes one column."""
    return lambda rows, random: rows.assign(**{name: change(rows[name], random)})


def _mixed(own, random):
    return random.choice(["Gold", "Silver", None], len(own), p=[0.65, 0.25, 0.1])


def _some(own, random, share):
    return random.random(len(own)) < share


# What a month can do to customers.
SHIFTS = {
    "a mean one deviation up": changing("spend", lambda own, _: own + own.std()),
    "spending that doubled": changing("spend", lambda own, _: 2.3 * own),
    "spending that halved": changing("spend", lambda own, _: own / 2),
    "inflation": changing("refunds", lambda own, _: 1.2 * own),
    "fewer refunds": changing("refunds", lambda own, random: own * _some(own, random, 0.4)),
    "tenure that grew": changing("months", lambda own, _: own + 1),
    "tenure a year on": changing("months", lambda own, _: own + 12),
    "later dates": changing("joined", lambda own, _: own + pd.Timedelta(days=1_200)),
    "one day of export": changing("joined", lambda own, _: pd.Timestamp("2024")),
    "another mix of labels": changing("tier", _mixed),
    "new labels": changing("tier", lambda own, random: own.mask(_some(own, random, 0.3), "Iron")),
    "labels in capitals": changing("tier", lambda own, _: own.str.upper() + " "),
    "more members": changing("member", lambda own, random: own | _some(own, random, 0.25)),
    "more gaps": changing("spend", lambda own, random: own.mask(_some(own, random, 0.2))),
    "better ratings": changing("rating", lambda own, _: (own + 0.1).clip(upper=0.4).round(1)),
}
# What an export can do to them.
BREAKS = {
    "cents": changing("spend", lambda own, _: 100 * own),
    "thousands": changing("spend", lambda own, _: own / 1_000),
    "rare amounts in cents": changing("refunds", lambda own, _: 100 * own),
    "days for months": changing("months", lambda own, _: 30 * own),
    "years for months": changing("months", lambda own, _: own / 12),
    "percent": changing("rating", lambda own, _: 100 * own),
    "another sign": changing("spend", lambda own, _: -own),
    "all zeros": changing("spend", lambda own, _: 0 * own),
    "mostly zeros": changing("spend", lambda own, random: own * _some(own, random, 0.1)),
    "all missing": changing("spend", lambda own, _: np.nan * own),
    "a failed join": changing("tier", lambda own, random: own.where(_some(own, random, 0.2))),
    "gaps filled with a code": changing("rating", lambda own, _: own.fillna(-1)),
    "a dead flag": changing("member", lambda own, _: 0 * own),
    "a swapped flag": changing("member", lambda own, _: 1 - own),
    "a recoded flag": changing("member", lambda own, _: own + 1),
    "one label for all": changing("tier", lambda own, _: "Silver"),
    "renamed labels": changing("tier", lambda own, _: own.str[:1]),
    "lost zeros": changing("zip", lambda own, _: own.astype(int)),
}


def shares_stopped(n_trials, n_trained, n_new):
    """For each shift and each break, the share of such files from which no list is made."""
    random = np.random.default_rng(1)
    changes = SHIFTS | BREAKS
    stopped = []
    for _ in range(n_trials):
        encoder = Encoder.learn(Table(customers(random, n_trained)))
        rows = customers(random, n_new)
        stopped.append([is_stopped(encoder, change(rows, random)) for change in changes.values()])
    return dict(zip(changes, np.mean(stopped, 0), strict=True))
