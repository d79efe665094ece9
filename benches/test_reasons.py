"""How often `predict_interval` holds its target, and the speed of `explain`."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.uplift_peers import fitted_predictor, trees
from benches.workloads import peer

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

DESIGNS = {
    "smooth": {"effect": "smooth"},
    "step": {"effect": "step"},
    "sparse": {"effect": "sparse"},
    "no effect": {"effect": "none"},
    "revenue": {"effect": "smooth", "revenue": True},
    "folds": {"effect": "step"},
    "two arms": {"effect": "step"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_coverage_of_intervals(report, design):
    """The target is the mean true effect in each fiftieth of new rows, by their predictions."""
    new = mf.datasets.simulate_campaign(30_000, **DESIGNS[design], random_state=10_000)
    customers = pd.DataFrame(new.X).add_prefix("x")
    shares = []
    for seed in range(300, 350):
        past = mf.datasets.simulate_campaign(12_000, **DESIGNS[design], random_state=seed)
        n_arms = 1 + (design == "two arms")  # which are alike
        arm = past.treatment * (1 + np.arange(12_000) % n_arms)
        table = pd.DataFrame(past.X).add_prefix("x").assign(y=past.y, t=arm)
        test = mf.Experiment(table, outcome="y", treatment="t", control=0)
        model = test.fit(seed=seed, folds=2 if design == "folds" else None, detail=False).model
        uplift, low, high = (
            each.reshape(len(customers), -1)[:, 0]
            for each in (model.predict(customers), *model.predict_interval(customers))
        )
        slices = pd.qcut(uplift, 50, labels=False, duplicates="drop")
        target = pd.Series(new.effect).groupby(slices, dropna=False).transform("mean")
        shares.append(((low <= target) & (target <= high)).mean())
    figures = {"coverage": np.mean(shares), "its error": pd.Series(shares).sem()}
    report("Intervals, 50 tests of 12,000 rows", design=design, **pd.Series(figures).round(3))
    assert np.mean(shares) > 0.9


def test_explain_against_lightgbm(race):
    peer("lightgbm")
    data = mf.datasets.simulate_campaign(30_000, n_features=50)
    model = mf.UpliftEstimator(random_state=0).fit(data.X, data.y, data.treatment)
    arms = [data.treatment == arm for arm in (0, 1)]
    control, treated = (fitted_predictor(trees, data.X[arm], data.y[arm]) for arm in arms)
    imputed = (treated(data.X) - data.y)[arms[0]], (data.y - control(data.X))[arms[1]]
    effects = [trees(y).fit(data.X[arm], y) for arm, y in zip(arms, imputed, strict=True)]
    rows = data.X[:10_000]
    race(
        "explain, 10,000 x 50",
        lambda: model.explain(rows),
        "pred_contrib of the X-learner's two effect models",
        lambda: [each.predict(rows, pred_contrib=True) for each in effects],
        goal=1,
    )
