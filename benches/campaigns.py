"""Simulated campaigns, on which a model is judged by its list. A contact costs the mean effect."""

from typing import NamedTuple

import numpy as np
import pandas as pd

N_ROWS = 40_000
N_NEW_ROWS = 30_000


class Campaign(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    arm: np.ndarray
    new: pd.DataFrame
    effect: np.ndarray  # of the new rows, with a column for each treated arm
    cost: float

    def profits(self, uplift):
        """The list's true and forecast profit, as shares of the best possible list's."""
        net = np.c_[np.zeros(len(uplift)), uplift - self.cost]
        true = np.c_[np.zeros(len(uplift)), self.effect - self.cost]
        best = true.max(1).mean()
        chosen = np.arange(len(net)), net.argmax(1)
        return true[chosen].mean() / best, net[chosen].mean() / best


def _logistic(x):
    return 1 / (1 + np.exp(-x))


def _branches(random, table, n_branches=400, as_text=True):
    branch = random.integers(n_branches, size=len(table))
    table["branch"] = [f"b{number}" for number in branch] if as_text else 1_000 + 7 * branch
    return 0.05 + random.normal(0, 0.1, n_branches)[branch]


def _box(_, x):
    return 0.2 * ((x.x0 > -0.3) & (x.x1 < 0.5) & (x.x2 > -0.6)).to_numpy()


EFFECTS = {
    "400 branches": _branches,
    "400 branches, as integers": lambda random, x: _branches(random, x, as_text=False),
    "a box of three thresholds": _box,
    "3 of 250 columns": lambda _, x: 0.1 * (x.x7 > 0.3) + 0.04 * x.x90 - 0.05 * (x.x200 < -0.5),
    "a pure interaction": lambda _, x: 0.05 + 0.07 * np.sign(x.x0 * x.x1),
    "weak": lambda _, x: 0.02 + 0.012 * x.x0 + 0.008 * x.x5,
    "rare, skewed revenue": lambda _, x: 0.03 * _logistic(2 * x.x0) + 0.012 * (x.x1 > 0.5),
    "eight like arms": lambda _, x: 0.05 + 0.05 * np.tanh(x.x0) + 0.04 * (x.x1 > 0),
    "none": lambda _, x: np.zeros(len(x)),
}


def campaign(name, seed, n_rows=N_ROWS):
    random = np.random.default_rng(seed)
    n_all = n_rows + N_NEW_ROWS
    n_columns = 250 if "250" in name else 12
    table = pd.DataFrame(random.normal(size=(n_all, n_columns)).astype("f4")).add_prefix("x")
    is_revenue = "revenue" in name
    logit = 0.5 * table.x3 - 0.4 * table.x4 + 0.3 * table.x0 + 0.3 * np.abs(table.x6)
    control = _logistic(logit.to_numpy() - (4 if is_revenue else 1.2))
    treated = (control + np.asarray(EFFECTS[name](random, table))).clip(0, 1)
    n_treated = 8 if "eight" in name else 1
    arm = random.integers(n_treated + 1, size=n_all)
    y = 1.0 * (random.random(n_all) < np.where(arm > 0, treated, control))
    effect = treated - control
    if is_revenue:
        y *= 30 * random.lognormal(size=n_all)
        effect *= 30 * np.exp(0.5)
    past = slice(n_rows)
    new = slice(n_rows, None)
    effects = np.repeat(effect[new, None], n_treated, 1)
    cost = float(effect.mean()) or 0.01
    return Campaign(table[past], y[past], arm[past], table[new], effects, cost)
