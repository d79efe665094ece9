"""A simulated test of several offers, whose best one differs between people."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

import milift_fast as mf
from tests.reference.designs import ends, shares_missed

VALUE = 10


class OfferTest(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    arm: np.ndarray
    effect: np.ndarray  # (n, treated arms)
    cost: np.ndarray

    def true_profit(self, actions):
        gains = np.c_[np.zeros(len(actions)), VALUE * self.effect - self.cost]
        return gains[np.arange(len(actions)), actions].mean()


def offer_test(random, n_rows, n_arms, strength=1.0, n_features=12):
    """Each offer follows a column of its own: smoothly if it is odd, and in a step if even."""
    X, offers = random.normal(size=(n_rows, n_features)), np.arange(n_arms - 1)
    base = -1.5 + 0.5 * X[:, -1] + 0.3 * X[:, -2] * X[:, 0] + 0.3 * np.abs(X[:, -3])
    own = np.where(offers % 2, 0.9 * (X[:, offers] > 0.4) - 0.1, 0.2 + 0.5 * np.tanh(X[:, offers]))
    chances = expit(base[:, None] + np.c_[np.zeros(n_rows), strength * own])
    arm = random.integers(n_arms, size=n_rows)
    y = (random.random(n_rows) < chances[np.arange(n_rows), arm]).astype(int)
    return OfferTest(X, y, arm, chances[:, 1:] - chances[:, :1], 0.3 + 0.1 * offers)


def _guess(test):
    """A fixed model, which is right in part."""
    n_treated = len(test.cost)
    return 0.05 + 0.05 * test.X[:, :n_treated] + 0.02 * test.X[:, 1 : n_treated + 1]


def coverage(n_trials, n_arms, strength, n_rows=4_000, group_size=None):
    random, spends = np.random.default_rng(1), [0.05, 0.1, 0.2, 0.3]
    everyone = offer_test(random, 1_000_000, n_arms, strength)
    money = {"value": VALUE, "cost": everyone.cost}

    def lists(test):
        return mf.policy.allocate(_guess(test), **money), np.ones(len(test.y), int)

    def trial():
        test = offer_test(random, n_rows, n_arms, strength)
        (chosen, plain), design = lists(test), {"control": 0}
        if group_size:
            design["groups"] = np.arange(n_rows) // group_size
        level = np.full((n_rows, n_arms - 1), 0.25)
        effects = mf.effects.from_predictions(test.y, test.arm, level, level[:, 0], **design)
        curve = mf.policy.gain_curve(_guess(test), effects, **money)
        profit = mf.policy.profit(chosen, test.y, test.arm, **money, **design)
        return {
            "profit": ends(profit),
            "per contact": ends(profit.per_contact),
            "paired": ends(mf.policy.compare(chosen, plain, test.y, test.arm, **money, **design)),
            "gain band": np.hstack([ends(curve.at(spend)) for spend in spends]),
        }

    chosen, plain = lists(everyone)
    curve = mf.policy.gain_curve(_guess(everyone), everyone.effect, **money)
    true = {
        "profit": (profit := everyone.true_profit(chosen)),
        "per contact": profit / (chosen > 0).mean(),
        "paired": profit - everyone.true_profit(plain),
        "gain band": np.array([curve.at(spend).value for spend in spends]),
    }
    return shares_missed((trial() for _ in range(n_trials)), true)
