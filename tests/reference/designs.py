"""Simulated trials with groups, baselines, skewed amounts, cross-evaluation or no randomisation."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import milift_fast as mf
from tests.reference.coverage import profits, statistics


def ends(estimate):
    return np.array([[estimate.value], [estimate.low], [estimate.high]])


def shares_missed(trials, true):
    """For each figure, how often the truth lay below its interval, and how often above."""
    misses = {name: [] for name in true}
    for found in trials:
        for name, own in misses.items():
            own.append([true[name] < found[name][1], true[name] > found[name][2]])
    return {name: np.mean(own, axis=0) for name, own in misses.items()}


def stores(random, n_groups, is_unequal, is_whole, mean_size=40):
    """Stores differ in their level, in their customers' scores and in their effect."""
    sizes = random.lognormal(-0.28, 0.75, n_groups) if is_unequal else np.ones(n_groups)
    store = np.repeat(np.arange(n_groups), np.ceil(mean_size * sizes).astype(int))
    level, wealth, response = random.normal(size=(3, n_groups))[:, store]
    x, noise, luck = random.normal(size=(3, len(store)))
    x = 0.9 * x + 0.4 * wealth
    arms = random.permutation(n_groups)[store] if is_whole else random.integers(2, size=len(store))
    control, effect = 0.4 * level + 0.3 * x + luck, 0.2 + 0.3 * x + 0.2 * response
    return store, x + 0.5 * noise, x - noise, arms % 2, control, effect


def every_figure(y, good, poor, treatment, **options):
    found = statistics(y, good, poor, treatment, **options)
    money = profits(y, good, poor, treatment, **options)
    return found | {"profit": money["profit"], "profit curve": money["depth curve"]}


def linear_effects(y, good, treatment, **options):
    lines = (np.polyfit(good[treatment == arm], y[treatment == arm], 1) for arm in (1, 0))
    p_treated, p_control = (np.polyval(line, good) for line in lines)
    return mf.effects.from_predictions(y, treatment, p_treated, p_control, **options)


def scored_figures(y, good, treatment, **options):
    effects = linear_effects(y, good, treatment, **options)
    return {"effects.ate": ends(effects.ate()), "rate": ends(effects.rate(good, "qini"))}


def true_figures(good, poor, control, effect):
    """Of a population in which both outcomes are known."""
    y, treatment = np.r_[control + effect, control], np.repeat([1, 0], len(good))
    good, poor = np.tile(good, 2), np.tile(poor, 2)
    found = every_figure(y, good, poor, treatment) | scored_figures(y, good, treatment)
    return {name: values[0] for name, values in found.items()}


def with_groups(n_groups, is_unequal, is_whole, n_trials):
    random = np.random.default_rng(1)
    _, good, poor, _, control, effect = stores(random, 500_000, False, True, mean_size=2)

    def trial():
        store, good, poor, arm, control, effect = stores(random, n_groups, is_unequal, is_whole)
        y = control + arm * effect
        found = every_figure(y, good, poor, arm, groups=store)
        return found | scored_figures(y, good, arm, groups=store)

    return shares_missed(
        (trial() for _ in range(n_trials)), true_figures(good, poor, control, effect)
    )


def scores_with_groups(n_groups, is_unequal, is_whole, n_trials, strength):
    """The figures of doubly robust scores. `strength` multiplies every customer's effect."""
    random = np.random.default_rng(1)

    def figures(y, good, arm, **options):
        effects = linear_effects(y, good, arm, **options)
        toc = effects.toc(good, [0.1, 0.3, 0.5, 0.8])
        gains = mf.policy.gain_curve(np.exp(good), effects, cost=1, n_points=21)
        return {
            "ate": ends(effects.ate()),
            "rate": ends(effects.rate(good, "qini")),
            "toc": np.array([toc.value, toc.low, toc.high]),
            "gain curve": np.array([gains.value, gains.low, gains.high])[:, [2, 6, 10, 20]],
        }

    def trial():
        store, good, _, arm, control, effect = stores(random, n_groups, is_unequal, is_whole)
        return figures(control + strength * arm * effect, good, arm, groups=store)

    _, good, _, _, control, effect = stores(random, 200_000, False, True, mean_size=2)
    y = np.r_[control + strength * effect, control]
    everyone = figures(y, np.tile(good, 2), np.repeat([1, 0], len(good)))
    true = {name: values[0] for name, values in everyone.items()}
    return shares_missed((trial() for _ in range(n_trials)), true)


def spenders(random, n_rows):
    """Last month's spend predicts this month's."""
    x, noise = random.normal(size=(2, n_rows))
    before = random.gamma(2, 20, n_rows)
    control = 0.9 * before + random.normal(0, 9, n_rows)
    return before, x + 0.5 * noise, x - noise, control, 2 + 2 * x


def with_a_baseline(n_trials, n_rows=1_000):
    random = np.random.default_rng(1)
    true = true_figures(*spenders(random, 1_000_000)[1:])

    def trial():
        before, good, poor, control, effect = spenders(random, n_rows)
        arm = random.integers(2, size=n_rows)
        return every_figure(control + arm * effect, good, poor, arm, baseline=before)

    del true["effects.ate"], true["rate"]
    return shares_missed((trial() for _ in range(n_trials)), true)


def orders(random, n_rows, sigma):
    return (random.random(n_rows) < 0.1) * random.lognormal(3, sigma, n_rows)


def with_skewed_amounts(n_trials, sigma, n_rows=20_000, control_share=0.1):
    """Nothing has any effect."""
    random = np.random.default_rng(1)

    def trial():
        y, score = orders(random, n_rows, sigma), random.normal(size=n_rows)
        arm = random.random(n_rows) > control_share
        result = mf.evaluate(y, score, arm)
        profit = mf.policy.profit(score > 0, y, arm, value=1, cost=0)
        found = {"AUUC": result.auuc, "ATE": result.ate, "over random": result.over_random}
        return {name: ends(own) for name, own in (found | {"profit": profit}).items()}

    true = dict.fromkeys(["AUUC", "ATE", "over random", "profit"], np.zeros(1))
    return shares_missed((trial() for _ in range(n_trials)), true)


def growth_with_equal_arms(n_trials, sigma, n_rows=20_000):
    """The average effect's error over the textbook one, in each trial."""
    random, ratios = np.random.default_rng(1), []
    for _ in range(n_trials):
        y, arm = orders(random, n_rows, sigma), random.random(n_rows) < 0.5
        plain = sum(own.var() / len(own) for own in (y[arm], y[~arm])) ** 0.5
        ratios.append(mf.evaluate(y, random.normal(size=n_rows), arm).ate.se / plain)
    return np.array(ratios)


class LinearLearner:
    def fit(self, X, y, treatment):
        treated, control = (
            LinearRegression().fit(X[treatment == arm], y[treatment == arm]) for arm in (1, 0)
        )
        self.coef_ = treated.coef_ - control.coef_
        return self

    def predict(self, X):
        return X @ self.coef_


def cross_evaluated(n_trials, strength, n_rows=1_000, n_features=5):
    """The truth is the folds' models' own mean gain, which for normal features has a closed
    form."""
    random = np.random.default_rng(1)

    def trial():
        X, arm = random.normal(size=(n_rows, n_features)), random.integers(2, size=n_rows)
        y = 0.5 * X[:, 1] + strength * arm * X[:, 0] + random.normal(size=n_rows)
        result = mf.cross_evaluate(LinearLearner(), X, y, arm)
        slopes = np.array(
            [np.linalg.lstsq(X[at := result.fold == k], result.uplift[at])[0] for k in range(5)]
        )
        gain = (
            strength * np.mean(slopes[:, 0] / np.linalg.norm(slopes, axis=1)) / (4 * np.pi) ** 0.5
        )
        return {"over random": ends(result.over_random) - gain, "ATE": ends(result.ate)}

    true = dict.fromkeys(["over random", "ATE"], np.zeros(1))
    return shares_missed((trial() for _ in range(n_trials)), true)


def confounded(random, n_rows, strength):
    """Those who would buy anyway are likelier to be contacted. The average effect is `strength`."""
    X = random.normal(size=(n_rows, 4))
    arm = random.random(n_rows) < expit(0.8 * X[:, 0] - 0.6 * (X[:, 1] > 0) + 0.3)
    y = X[:, 0] + 0.5 * (X[:, 1] > 0) + 0.3 * X[:, 2] ** 2 + random.normal(size=n_rows)
    return X, y + strength * arm * (1 + X[:, 3]), arm.astype(int)


def with_estimated_propensities(n_trials, strength, n_rows=2_000):
    random = np.random.default_rng(1)

    def trial():
        X, y, arm = confounded(random, n_rows, strength)
        with warnings.catch_warnings(action="ignore", category=mf.DataWarning):
            effects = mf.effects.cross_fit(X, y, arm, propensity="estimate")
        found = {"effects.ate": effects.ate(), "on the treated": effects.ate("treated")}
        found["rate"] = effects.rate(X[:, 0] + X[:, 3], "qini")
        return {name: ends(own) for name, own in found.items()}

    true = {
        "effects.ate": strength,
        "on the treated": strength,
        "rate": strength / (8 * np.pi) ** 0.5,
    }
    return shares_missed((trial() for _ in range(n_trials)), true)


def file_with_no_effect(design, random):
    """A table for `milift fit`, and the options that describe its design."""
    if design == "confounded":
        X, y, arm = confounded(random, 2_000, 0)
        return pd.DataFrame(X).add_prefix("x").assign(y=y, arm=arm), "--observational"
    if design.endswith("groups"):
        n_groups = int(design.split()[0])
        shape = "unequal" in design, "whole" in design, 2_400 / n_groups
        store, good, poor, arm, y, _ = stores(random, n_groups, *shape)
        area = random.normal(size=n_groups)[store]
        columns = {"store": store, "good": good, "poor": poor, "area": area, "arm": arm, "y": y}
        return pd.DataFrame(columns), "--group store"
    n_rows = 20_000 if design == "skewed, 10% control" else 1_500
    before, good, poor, y, _ = spenders(random, n_rows)
    table = pd.DataFrame({"before": before, "good": good, "poor": poor, "y": y})
    if design == "skewed, 10% control":
        return table.assign(y=orders(random, n_rows, 1.2), arm=random.random(n_rows) > 0.1), ""
    options = {"baseline": "--baseline before", "cross-evaluated": "--folds 3"}
    return table.assign(arm=random.integers(2, size=n_rows)), options[design]
