"""What must not change a result: the order of rows and columns, spellings, units and levels."""

import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf

N = 1_500
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@dataclass(frozen=True)
class Trial:
    X: pd.DataFrame
    y: np.ndarray
    arm: np.ndarray
    score: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None
    unit: float = 1.0
    level: float = 0.0

    @property
    def outcome(self):
        return self.y * self.unit + self.level

    @property
    def design(self):
        return {"sample_weight": self.weight, "groups": self.groups}

    @property
    def money(self):
        return {"value": 2 / self.unit, "cost": 1.0}

    def take(self, rows):
        columns = {name: getattr(self, name)[rows] for name in ("y", "arm", "score", "weight")}
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X.iloc[rows].reset_index(drop=True), groups=groups, **columns)


def trial(is_grouped):
    random = np.random.default_rng(int(is_grouped))
    X = pd.DataFrame(random.normal(size=(N, 2)), columns=["age", "spend"])
    X["city"] = random.choice(["Lyon", "Nice", "Paris"], N)
    arm = random.integers(0, 2, N)
    score = 0.5 + 0.5 * X.age.to_numpy()
    y = X.spend.to_numpy() + arm * score + random.normal(size=N)
    groups = random.integers(0, 300, N) if is_grouped else None
    return Trial(X, y, arm, score, random.uniform(0.5, 3, N), groups)


def figures(*results, unit=1.0):
    return np.hstack([np.r_[each.value, each.low, each.high] for each in results]) / unit


def of_metrics(t):
    data = t.outcome, t.score, t.arm
    whole = mf.evaluate(*data, **t.design)
    slices = mf.uplift_by_quantile(*data, **t.design)
    curve = mf.uplift_curve(*data, n_points=11, **t.design)
    paired = mf.compare(t.outcome, t.score, t.X.spend.to_numpy(), t.arm, **t.design)
    estimates = figures(whole.ate, whole.auuc, curve, paired)
    return np.r_[estimates, slices.uplift, slices.high] / t.unit


def of_profits(t):
    shared = t.money | t.design
    profit = mf.policy.profit(t.score > 0.5, t.outcome, t.arm, **shared)
    paired = mf.policy.compare(t.score > 0.5, t.score > 1, t.outcome, t.arm, **shared)
    curve = mf.policy.profit_curve(t.score * t.unit, t.outcome, t.arm, n_points=11, **shared)
    return figures(profit, profit.per_contact, paired, curve)


def of_effects(t):
    untreated = t.X.spend.to_numpy() * t.unit + t.level
    uplift = t.score * t.unit
    effects = mf.effects.from_predictions(
        t.outcome, t.arm, untreated + uplift, untreated, **t.design
    )
    projection = effects.projection(t.X)
    age = list(projection.label).index("age")
    in_units = figures(
        *map(effects.ate, ("all", "treated", "control", "overlap")),
        effects.rate(t.score),
        effects.toc(t.score),
        effects.by_quantile(t.score),
    )
    by_city = np.sort(effects.by_segment(t.X.city).high)
    gain = mf.policy.gain_curve(uplift, effects, n_points=11, **t.money)
    sensitivity = effects.sensitivity().to_dict()
    return np.r_[
        np.r_[in_units, by_city, projection.value[age], projection.high[age]] / t.unit,
        figures(effects.calibration(), gain),
        effects.overlap().effective_treated,
        [value for name, value in sensitivity.items() if "robust" in name],
    ]


def of_report(t):
    report = mf.report(t.outcome, t.score * t.unit, t.arm, X=t.X, **t.money, **t.design).to_dict()
    (lists,) = report["profit_per_customer"].values()
    profits = [each[end] for each in lists.values() for end in ("value", "high")]
    return np.r_[profits, len(report["findings"]), sum(map(ord, report["verdict"][:12]))]


def of_estimator(t):
    model = mf.UpliftEstimator(max_steps=30, random_state=0, progress=False)
    return model.fit(t.X, t.outcome, t.arm, **t.design).predict(t.X) / t.unit


CHANGES = {
    "row order": lambda t: t.take(np.random.default_rng(0).permutation(N)),
    "column order": lambda t: replace(t, X=t.X[["city", "spend", "age"]]),
    "label spelling": lambda t: replace(
        t,
        X=t.X.assign(city=t.X.city.str.upper()),
        arm=t.arm == 1,
        groups=None if t.groups is None else np.char.add("store ", t.groups.astype(str)),
    ),
    "small weights": lambda t: replace(t, weight=t.weight / N**2),
    "large weights": lambda t: replace(t, weight=t.weight * N**2),
    "small unit": lambda t: replace(t, unit=1e-7),
    "large unit": lambda t: replace(t, unit=1e7),
    "level": lambda t: replace(t, level=1e4),
}
# A seed deals rows and starting weights by their places, so a fit is then only as good.
DRAWN_ANEW = "row order", "column order", "label spelling"


@cache
def unchanged(measure, is_grouped):
    with warnings.catch_warnings(action="ignore"):
        return measure(trial(is_grouped))


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("measure", [of_metrics, of_profits, of_effects, of_report])
def test_a_measurement_is_invariant(measure, change, is_grouped):
    changed = measure(CHANGES[change](trial(is_grouped)))
    np.testing.assert_allclose(changed, unchanged(measure, is_grouped), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("change", [change for change in CHANGES if change not in DRAWN_ANEW])
def test_a_fit_is_invariant(change):
    changed = of_estimator(CHANGES[change](trial(False)))
    np.testing.assert_allclose(changed, unchanged(of_estimator, False), atol=2e-3)


def test_predictions_follow_their_rows_whatever_the_columns_order_and_spelling():
    t = trial(False)
    model = mf.UpliftEstimator(max_steps=30, random_state=0, progress=False).fit(t.X, t.y, t.arm)
    changed = t.X.assign(city=t.X.city.str.upper()).iloc[::-1, ::-1]
    np.testing.assert_allclose(model.predict(changed)[::-1], model.predict(t.X), atol=1e-6)
