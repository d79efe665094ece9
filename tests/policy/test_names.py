"""Whatever names the arms is matched to them by name."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import milift_fast as mf

TABLES = [pd.DataFrame, pl.DataFrame, pa.table, dict]
RANDOM = np.random.default_rng(0)
N = 900
ARM = RANDOM.choice(["none", "call", "gift"], N, p=[0.5, 0.2, 0.3])
Y = RANDOM.normal(size=N) + (ARM == "gift")
UPLIFT = RANDOM.uniform(size=(N, 2))
COST = RANDOM.uniform(size=(N, 2))


def reversed_table(kind, matrix, spelling="{}"):
    return kind({spelling.format("gift"): matrix[:, 1], spelling.format("call"): matrix[:, 0]})


@pytest.mark.parametrize("spelling", ["{}", "uplift_{}", "{}_per_head", " {} "])
@pytest.mark.parametrize("kind", TABLES)
def test_uplifts_and_costs_in_any_table(kind, spelling):
    uplift, cost = (reversed_table(kind, matrix, spelling) for matrix in (UPLIFT, COST))
    expected = mf.policy.allocate(UPLIFT, value=2, cost=COST)
    for decide in (mf.policy.allocate, mf.policy.choose):
        actions = decide(uplift, value=2, cost=cost, arms=["call", "gift"])
        np.testing.assert_array_equal(actions, expected)


@pytest.mark.parametrize("spelling", ["{}", "uplift_{}"])
@pytest.mark.parametrize("kind", TABLES)
def test_named_uplifts_need_no_arms(kind, spelling):
    uplift = reversed_table(kind, UPLIFT, spelling)
    expected = mf.policy.allocate(UPLIFT[:, ::-1], value=2, cost=[0.9, 0.1])
    prices = {"call": 0.1, "gift": 0.9}
    for cost in (prices, pd.Series(prices), pd.DataFrame(prices, range(N))):
        np.testing.assert_array_equal(mf.policy.allocate(uplift, value=2, cost=cost), expected)


def test_integers_are_names_unless_they_are_positions():
    assert mf.policy.allocate(pd.DataFrame({20: [2], 10: [5]}), value=1, cost=1, arms=[10, 20]) == 1
    assert mf.policy.allocate(pa.table({"2": [2], "1": [5]}), value=1, cost=1, arms=[1, 2]) == 1
    assert mf.policy.allocate(pd.DataFrame([[2, 5]]), value=1, cost=1, arms=[1, 2]) == 2
    assert mf.policy.allocate(pd.DataFrame({2: [5], 1: [5]}), value=1, cost={1: 4, 2: 1}) == 1


@pytest.mark.parametrize("kind", TABLES)
def test_propensities_predictions_and_scores(kind):
    chances = np.tile([0.2, 0.3], (N, 1))

    def effects_of(predicted, propensity):
        return mf.effects.from_predictions(
            Y, ARM, predicted, np.zeros(N), propensity=propensity, control="none"
        )

    expected = effects_of(UPLIFT, chances).scores
    for propensity in (reversed_table(kind, chances), pd.Series({"gift": 0.3, "call": 0.2})):
        scores = effects_of(reversed_table(kind, UPLIFT), propensity).scores
        np.testing.assert_array_equal(scores, expected)
    uplift = pd.DataFrame(UPLIFT, columns=["call", "gift"])
    curve = mf.policy.gain_curve(uplift, reversed_table(kind, expected), cost=1)
    np.testing.assert_array_equal(curve.value, mf.policy.gain_curve(UPLIFT, expected, cost=1).value)


@pytest.mark.parametrize(
    "options",
    [
        {"cost": {"call": 1, "gift": 1, "sms": 1}},
        {"cost": pd.Series({"call": 1, "sms": 1})},
        {"cost": pd.DataFrame(COST, columns=["call", "sms"])},
        {"cost": 1, "propensity": {"call": 0.2, "sms": 0.3}},
    ],
)
def test_a_stray_label_is_named(options):
    with pytest.raises(ValueError, match="names 'sms', which is no treated arm"):
        mf.policy.profit(np.ones(N), Y, ARM, value=1, control="none", **options)


def test_a_stray_score_and_a_repeated_arm_are_named():
    with pytest.raises(ValueError, match="uplift names 'sms'"):
        mf.report(Y, pd.DataFrame(UPLIFT, columns=["sms", "call"]), ARM, control="none")
    with pytest.raises(ValueError, match="'call', 'call'; name each of them once"):
        mf.policy.allocate(UPLIFT, value=1, cost=1, arms=["call", "call"])
