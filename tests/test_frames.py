"""Every table of results is also a data frame."""

import numpy as np
import pytest

import milift_fast as mf

DATA = mf.datasets.simulate_campaign(3_000)
SCORED = DATA.y, DATA.effect, DATA.treatment
MONEY = {"value": 10, "cost": 0.5}


def test_estimates_are_rows():
    result = mf.evaluate(*SCORED)
    frame = result.to_frame().set_index("measure")
    assert frame.loc["ate", "low"] == result.ate.low
    assert frame.loc[["auuc"]].to_numpy().tolist() == result.auuc.to_frame().to_numpy().tolist()
    profit = mf.policy.profit(DATA.effect > 0.05, DATA.y, DATA.treatment, **MONEY)
    amounts = [profit.value, profit.per_contact.value, profit.total.value]
    assert profit.to_frame()["value"].tolist() == amounts


@pytest.mark.parametrize(
    ("result", "n_rows"),
    [
        (mf.uplift_curve(*SCORED, n_points=50), 50),
        (mf.uplift_by_quantile(*SCORED), 10),
        (mf.policy.profit_curve(DATA.effect, DATA.y, DATA.treatment, **MONEY), 101),
    ],
)
def test_every_point_is_there_and_can_be_edited(result, n_rows):
    frame = result.to_frame()
    assert len(frame) == n_rows
    np.testing.assert_array_equal(frame["low"], result.low)
    frame.loc[1, "low"] = 7
    assert result.low[1] != 7


def test_a_model_s_tables():
    model = mf.UpliftEstimator("tm", 0, max_steps=50).fit(DATA.X, DATA.y, DATA.treatment)
    importance = model.permutation_importance(DATA.X, DATA.y, DATA.treatment, n_repeats=1)
    assert tuple(importance.to_frame()["feature"]) == importance.feature
    assert model.history_.to_frame()["step"].tolist() == [25, 50]
