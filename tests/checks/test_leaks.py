"""Columns from after the campaign, as features, prices or the treatment."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import milift_fast as mf
from tests.estimator.tables import quick

N = 3_000
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"age": RANDOM.integers(18, 70, N), "spent": RANDOM.gamma(2, 20, N)})
ARM = RANDOM.integers(2, size=N)
Y = (RANDOM.random(N) < 0.2 + 0.1 * ARM).astype(int)
IS_EXCEPTION = RANDOM.random(N) < 0.02
IS_KEEN = RANDOM.random(N) < 0.5

NEAR_LEAKS = {
    "a flag": Y ^ IS_EXCEPTION,
    "a label": np.where(Y ^ IS_EXCEPTION, "paid", "none"),
    "an amount": (Y ^ IS_EXCEPTION) * RANDOM.gamma(2, 20, N),
    "a noisy count": RANDOM.normal(5 * Y, 1),
    "of some buyers": (Y * IS_KEEN) | (RANDOM.random(N) < 0.002),
    "of the arm": (ARM * IS_KEEN) | (RANDOM.random(N) < 0.005),
}
FITS = {
    "network": lambda *rows, **options: quick().fit(*rows, **options),
    "batches": lambda *rows, **options: quick().fit_batches(lambda: [rows], **options),
    "learner": lambda *rows, **options: mf.learners.TLearner(Ridge()).fit(*rows, **options),
    "effects": lambda *rows, **options: mf.effects.cross_fit(
        *rows, outcome_model=Ridge(), **options
    ),
    "folds": lambda *rows, **options: mf.cross_evaluate(
        mf.learners.TLearner(Ridge()), *rows, n_folds=2, **options
    ),
}


def experiment(**columns):
    table = X.assign(arm=ARM, y=Y).assign(**columns)
    return mf.Experiment(table, outcome="y", treatment="arm")


@pytest.mark.parametrize("kind", NEAR_LEAKS)
def test_a_leak_with_a_few_exceptions_stops_a_fit(kind):
    with pytest.raises(ValueError, match="'later' looks as if it was recorded after"):
        experiment(later=NEAR_LEAKS[kind]).fit()


def test_a_near_copy_of_an_amount():
    amount = RANDOM.gamma(2, 20, N)
    with_tax = X.assign(gross=np.where(IS_EXCEPTION, 1, 1.2) * amount)
    assert [(each.kind, each.column) for each in mf.check(with_tax, amount, ARM)] == [
        ("leak", "gross")
    ]


def test_a_strong_predictor_is_no_leak():
    before = np.random.default_rng(1).normal(2 * Y, 1)  # an AUC of 0.92
    assert not mf.check(X.assign(before=before), Y, IS_KEEN)


@pytest.mark.parametrize("fit", FITS)
def test_python_refuses_what_the_commands_refuse(fit):
    table = X.assign(later=NEAR_LEAKS["a flag"])
    with pytest.raises(ValueError, match=r"(?s)'later' looks as if.*keep="):
        FITS[fit](table, Y, ARM)
    assert FITS[fit](table, Y, IS_KEEN, keep=["later"]) is not None


@pytest.mark.parametrize(
    "money",
    [{"cost": 5.0 * ARM * Y}, {"cost": 0.2 * ARM}, {"value": Y * X["spent"].to_numpy()}],
    ids=["paid on purchase", "paid on contact", "order value"],
)
def test_a_price_from_after_the_campaign_is_refused(money):
    (role,) = money
    prices = {"value": 10, "cost": 0.1} | money
    with pytest.raises(ValueError, match=f"the {role} 'price' looks as if it was recorded after"):
        experiment(price=money[role]).evaluate(score="spent", **prices | {role: "price"})
    with pytest.raises(ValueError, match=f"{role}.* looks as if it was recorded after"):
        mf.report(Y, X["spent"], ARM, **prices)
    with pytest.raises(ValueError, match=f"{role} looks as if it was recorded after"):
        mf.policy.profit(IS_KEEN, Y, ARM, **prices)


def test_customers_who_are_worth_nothing_and_never_buy_are_no_leak():
    profit = mf.policy.profit(np.ones(N), Y * IS_KEEN, ARM, value=10.0 * IS_KEEN, cost=0)
    assert profit.low < 10 * 0.1 * 0.5 < profit.high


@pytest.mark.parametrize(("name", "crossovers"), [("drawn", 0), ("drawn", 0.01), ("assigned", 0.2)])
def test_what_customers_did_is_not_taken_for_the_treatment(name, crossovers):
    opened = (ARM & IS_KEEN) | (np.random.default_rng(1).random(N) < crossovers)
    test = experiment(**{name: ARM, "arm": opened})
    (finding,) = test.effect().findings
    assert (finding.kind, finding.column, finding.is_serious) == ("assignment", name, True)
    for fit in (test.fit, lambda: quick().fit(X.assign(**{name: ARM}), Y, opened)):
        with pytest.raises(ValueError, match=f"If '{name}' is the randomised column") as caught:
            fit()
        assert "ignore" not in str(caught.value)


def test_who_opened_it_beside_the_true_treatment_withholds_nothing():
    assert not experiment(opened=ARM & IS_KEEN).effect().findings
