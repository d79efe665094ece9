"""A small simulated experiment whose features are as untidy as a real table's."""

import numpy as np
import pandas as pd

import milift_fast as mf


def untidy(n_rows=600):
    random = np.random.default_rng(0)
    gaps = random.random(n_rows) < 0.2
    table = pd.DataFrame(
        {
            "amount": np.where(gaps, np.nan, random.lognormal(0, 4, n_rows)),
            "visits": pd.array(np.where(gaps, None, random.poisson(3, n_rows)), "Int64"),
            "member": random.random(n_rows) < 0.5,
            "consent": pd.array(random.choice([True, False, None], n_rows), "boolean"),
            "city": random.choice(["Köln", "None", "=1+1", None], n_rows),
            "tier": pd.Categorical(random.choice(["gold", "iron", None], n_rows)),
            "joined": pd.to_datetime(
                np.where(gaps, np.nan, random.integers(0, 9000, n_rows)), unit="D"
            ),
            "seen": pd.to_datetime(random.integers(0, 10**9, n_rows), unit="s", utc=True),
            "idle": pd.to_timedelta(random.integers(0, 90, n_rows), unit="D"),
            "empty": np.nan,
            "constant": 7,
        }
    )
    return table, random.integers(0, 2, n_rows), random.integers(0, 2, n_rows)


def quick(**options):
    return mf.UpliftEstimator(**{"max_steps": 5, "random_state": 0, "d_hidden": (8, 4)} | options)
