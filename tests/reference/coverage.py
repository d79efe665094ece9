"""How often intervals hold the truth, in simulated trials."""

import numpy as np
from scipy.special import expit

import milift_fast as mf

SCENARIOS = {
    "balanced arms": {},
    "85% treated": {"treated_share": 0.85},
    "tied scores": {"tied": True},
    "revenue": {"revenue": True},
    "sampling weights": {"weights": "sampling"},
    "frequency weights": {"weights": "frequency", "tied": True},
    "unequal propensities": {"treated_share": None},
    "propensities, sampling weights": {"treated_share": None, "weights": "sampling"},
    "propensities, frequency weights": {
        "treated_share": None,
        "weights": "frequency",
        "tied": True,
    },
}


def customers(random, n_rows, tied):
    x, noise = random.normal(size=(2, n_rows))
    good, poor = x + 0.5 * noise, x - noise
    if tied:
        good, poor = (np.digitize(score, [-1.2, -0.4, 0.1, 0.7, 1.6]) for score in (good, poor))
    return x, good, poor, expit(-1 + 0.9 * x), expit(-1.3 + 0.3 * x)


def statistics(y, good, poor, treatment, **options):
    """Each statistic's values, and the ends of their intervals."""
    result = mf.evaluate(y, good, treatment, **options)
    found = {"AUUC": result.auuc, "ATE": result.ate, "over random": result.over_random}
    found["paired"] = mf.compare(y, good, poor, treatment, **options)
    found = {name: np.array([[e.value], [e.low], [e.high]]) for name, e in found.items()}
    data = y, good, treatment
    for name, curve in {
        "curve": mf.uplift_curve(*data, n_points=11, **options),
        "joint curve": mf.uplift_curve(*data, n_points=11, ranking="joint", **options),
        "Qini curve": mf.qini_curve(*data, n_points=11, **options),
    }.items():
        found[name] = np.array([curve.value, curve.low, curve.high])[:, 1:]
    table = mf.uplift_by_quantile(*data, n_quantiles=5, **options)
    return found | {"slices": np.array([table.uplift, table.low, table.high])}


def profits(y, good, poor, treatment, **options):
    """The same for money, with a value and a cost that differ between rows."""
    money = {"value": np.where(poor > 0, 12, 8), "cost": np.where(poor > 1, 2.0, 0.7)} | options
    first, second = good > 0.5, poor > 0.5
    profit = mf.policy.profit(first, y, treatment, **money)
    found = {"profit": profit, "per contact": profit.per_contact}
    found["paired"] = mf.policy.compare(first, second, y, treatment, **money)
    found = {name: np.array([[e.value], [e.low], [e.high]]) for name, e in found.items()}
    for over in ("depth", "budget"):
        curve = mf.policy.profit_curve(good / 9, y, treatment, over=over, n_points=21, **money)
        found[f"{over} curve"] = np.array([curve.value, curve.low, curve.high])[:, 2::2]
    return found


def truth(measure, n_rows, tied, revenue):
    """The statistics of a large population in which both expected outcomes are known."""
    _, good, poor, *rates = customers(np.random.default_rng(0), n_rows, tied)
    expected = np.concatenate(rates) * (np.exp(3.32) if revenue else 1)
    found = measure(expected, np.tile(good, 2), np.tile(poor, 2), np.repeat([1, 0], n_rows))
    return {name: values[0] for name, values in found.items()}


def trial(measure, random, n_rows, treated_share=0.5, tied=False, revenue=False, weights=None):
    x, good, poor, treated_rate, control_rate = customers(random, n_rows, tied)
    chance = treated_share or np.where(x > 0, 0.8, 0.3)
    treatment = random.random(n_rows) < chance
    y = random.random(n_rows) < np.where(treatment, treated_rate, control_rate)
    if revenue:
        y = y * random.lognormal(3, 0.8, n_rows)
    rows, options = np.array([y, good, poor, treatment, np.broadcast_to(chance, n_rows)]), {}
    if weights == "sampling":
        rows = rows[:, y | (random.random(n_rows) < 0.3)]
        options["sample_weight"] = np.where(rows[0], 1, 1 / 0.3)
    if weights == "frequency":
        rows, counts = np.unique(rows, axis=1, return_counts=True)
        options = {"sample_weight": counts, "weight_kind": "frequency"}
    return measure(*rows[:4], propensity=None if treated_share else rows[4], **options)


def coverage(scenario, n_trials, n_rows, population, measure=statistics):
    """Each statistic's coverage by 95% intervals, point by point."""
    options = SCENARIOS[scenario]
    true = truth(measure, population, options.get("tied", False), options.get("revenue", False))
    random, hits = np.random.default_rng(1), dict.fromkeys(true, 0)
    for _ in range(n_trials):
        for name, (_, low, high) in trial(measure, random, n_rows, **options).items():
            hits[name] += (low <= true[name]) & (true[name] <= high)
    return {name: count / n_trials for name, count in hits.items()}


def coverage_of_the_best_depth(n_trials, n_rows):
    """Where no list earns anything: the coverage of the curve's peak, and of `best_profit`."""
    random, hits = np.random.default_rng(1), []
    for _ in range(n_trials):
        effect, y, treatment = random.normal(size=n_rows), *(random.random((2, n_rows)) < 0.5)
        curve = mf.policy.profit_curve(effect, y, treatment, value=1, cost=0, n_points=21)
        hits.append([curve.low[curve.best] <= 0, curve.best_profit.p_value > 0.05])
    return np.mean(hits, axis=0)
