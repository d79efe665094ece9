import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import milift_fast as mf
from milift_fast.policy import allocate, choose, compare, gain_curve, profit
from tests.effects.test_reference import REFERENCE, close, inputs
from tests.examples import column_of
from tests.reference.offers import VALUE, coverage, offer_test

BUDGETED = inputs("budget")
TEST = offer_test(np.random.default_rng(0), 3_000, 3)
MONEY = {"value": VALUE, "cost": TEST.cost}


def of_actions(by_arm, actions):
    return np.c_[np.zeros(len(actions)), by_arm][np.arange(len(actions)), actions]


@st.composite
def offers(draw):
    shape = draw(st.integers(1, 7)), draw(st.integers(1, 4))
    cells = (column_of(st.integers(*ends), shape[0] * shape[1]) for ends in ((-5, 30), (0, 9)))
    return [np.reshape(draw(own), shape).astype(float) for own in cells]


@given(offers(), st.integers(0, 30))
def test_a_budget_is_within_one_step_of_the_linear_programme(offered, budget):
    returns, costs = offered
    actions, gains = allocate(returns, value=1, cost=costs, budget=budget), returns - costs
    one_each = np.kron(np.eye(len(costs)), np.ones(costs.shape[1]))
    limits = np.vstack([one_each, costs.ravel()]), np.r_[np.ones(len(costs)), budget]
    optimum = -linprog(-gains.ravel(), *limits).fun
    assert of_actions(costs, actions).sum() <= budget
    assert -1e-6 <= optimum - of_actions(gains, actions).sum() <= max(gains.max(), 0) + 1e-6


@given(offers())
def test_with_no_limit_each_row_gets_its_best(offered):
    returns, costs = offered
    found = of_actions(returns - costs, allocate(returns, value=1, cost=costs))
    assert found.tolist() == (returns - costs).max(1).clip(0).tolist()


@given(offers(), st.sampled_from([{}, {"budget": 11}, {"max_contacts": 2}]))
def test_one_arm_is_choose(offered, limit):
    returns, costs = (own[:, :1] for own in offered)
    expected = choose(returns[:, 0], value=1, cost=costs[:, 0], **limit)
    assert allocate(returns, value=1, cost=costs, **limit).tolist() == expected.tolist()


def test_an_upgrade_is_never_bought_without_the_offer_under_it():
    assert allocate([[100, 102]], value=1, cost=[10, 11], budget=5).tolist() == [0]


@pytest.mark.parametrize("case", ["plain", "weights", "no_targeting"])
def test_the_gain_curve_is_that_of_maq(case):
    expected, weight = REFERENCE["budget"]["answers"][case], BUDGETED["w"]
    options = {"cost": BUDGETED["cost"], "sample_weight": weight if case == "weights" else None}
    curve = gain_curve(BUDGETED["reward"], BUDGETED["score"], **options)
    predicted = gain_curve(BUDGETED["reward"], BUDGETED["reward"], **options)
    curve = curve.no_targeting if case == "no_targeting" else curve
    assert curve.spend[-1] == close(expected["full_spend"])
    for point in expected["at"]:
        found = curve.at(point["budget"])
        assert found.value == close(point.get("gain_linear_by_formula", point["gain"]))
        if "predicted_gain_by_lp" in point:
            assert predicted.at(point["budget"]).value == close(point["predicted_gain_by_lp"], 1e-7)
        if point.get("se_approx") and point["budget"] > 0.1:
            assert found.se == close(point["se_approx"], 0.3)


def test_a_single_arm_s_curve_is_the_curve_of_that_arm_alone():
    both = gain_curve(BUDGETED["reward"], BUDGETED["score"], cost=BUDGETED["cost"])
    reward, score, cost = (BUDGETED[name][:, 1] for name in ("reward", "score", "cost"))
    assert both.single_arms[2].high == close(gain_curve(reward, score, cost=cost).high)
    assert "only 2" in repr(both)
    assert json.loads(json.dumps(both.to_dict()))["value"] == both.value.tolist()


def test_profit_is_each_arm_s_mean_of_the_rows_that_it_is_given_to():
    actions = allocate(TEST.effect, **MONEY)
    expected = -of_actions(np.tile(TEST.cost, (len(actions), 1)), actions).mean()
    for arm in (1, 2):
        revenue = VALUE * (TEST.y - TEST.y.mean()) * (actions == arm)
        expected += revenue[TEST.arm == arm].mean() - revenue[TEST.arm == 0].mean()
    names = np.array(["none", "a", "b"])[TEST.arm]
    found = profit(actions, TEST.y, names, value=VALUE, cost={"b": 0.4, "a": 0.3}, control="none")
    assert found.value == close(expected)
    assert found.n_contacts == np.count_nonzero(actions)
    assert compare(actions, 0 * actions, TEST.y, TEST.arm, control=0, **MONEY).se == close(found.se)


@pytest.mark.parametrize("groups", [None, np.arange(3_000) // 30])
def test_labelled_arms_agree_with_two_plain_ones(groups):
    contact, treated = TEST.effect[:, 0] > 0.03, TEST.arm > 0
    options = {"value": VALUE, "cost": 0.3, "groups": groups}
    labelled = profit(1 * contact, TEST.y, np.where(treated, "a", "z"), control="z", **options)
    assert labelled.to_dict() == profit(contact, TEST.y, treated, **options).to_dict()


def test_one_arm_s_gain_curve_agrees_with_the_profit_curve():
    test = offer_test(np.random.default_rng(0), 3_000, 2)
    y, score = test.y, 1 + test.X[:, 0] / 10
    scores = (y - y.mean()) / np.where(test.arm, test.arm.mean(), test.arm.mean() - 1)
    gains = gain_curve(score, scores, value=VALUE, cost=0.3)
    twin = mf.policy.profit_curve(score, y, test.arm, value=VALUE, cost=0.3, over="budget")
    assert gains.value - gains.spend == close(twin.value, 1e-7)


@pytest.mark.parametrize("strength", [0, 1])
def test_intervals_hold(strength):
    for name, misses in coverage(200, 3, strength, 2_000).items():
        assert 0.01 <= misses.sum(0).mean() <= 0.09, name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"control": "nobody"}, "control is 'nobody', but treatment holds"),
        ({"cost": {"a": 0.3}}, "nothing for arm 'b'"),
        ({"cost": pd.Series({"a": 0.3})}, "nothing for arm 'b'"),
        ({"cost": [0.3]}, "nothing for arm 'b'"),
        ({"contact": np.full(3_000, 3)}, "contact is 3 at row 0; the experiment never tried"),
        ({"contact": np.full(3_000, "a")}, "pass arm numbers"),
    ],
)
def test_errors_name_the_arm(change, message):
    names = np.array(["none", "a", "b"])[TEST.arm]
    given = {"contact": TEST.arm, "y_true": TEST.y, "treatment": names, "control": "none"} | MONEY
    with pytest.raises((ValueError, TypeError), match=message):
        profit(**given | change)


def test_notes_are_about_the_arms_that_a_figure_rests_on():
    design, ones = {"control": 0, **MONEY}, np.ones(3_000, int)
    assert not compare(1 + (TEST.X[:, 0] > 0), ones, TEST.y, TEST.arm, **design).notes
    for n_rows in (12, 2):
        arm = np.where(np.arange(3_000) < n_rows, 2, TEST.arm % 2)
        with pytest.raises(ValueError, match="arm 2 has 2 rows") if n_rows == 2 else nullcontext():
            assert (
                "the 2 rows that" in profit(1 + (TEST.X[:, 0] > 0), TEST.y, arm, **design).notes[0]
            )


def test_a_data_frame_s_columns_are_matched_to_the_arms():
    uplift = pd.DataFrame(TEST.effect, columns=["uplift_a", "uplift_b"]).iloc[:, ::-1]
    assert (allocate(uplift, arms=["a", "b"], **MONEY) == allocate(TEST.effect, **MONEY)).all()
