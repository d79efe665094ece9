"""Costs that are outcomes, guardrails and doses, on simulated tests whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf

pytestmark = pytest.mark.filterwarnings("ignore:the model was judged")

PAST = mf.datasets.simulate_discounts(24_000)
NEW = mf.datasets.simulate_discounts(20_000, random_state=1)
ROLES = {"outcome": "margin", "treatment": "discount", "control": 0, "ignore": "bought"}
OTHERS = {"cost_outcome": "discount_paid", "guardrails": ["unsubscribed"]}
BOUGHT = PAST.table[[*PAST.customers, "discount", "bought"]]


def truth(contacts, column="action"):
    arms = pd.Index(NEW.discounts).get_indexer(contacts[column].astype(int))
    return {name: effects[contacts.index, arms].sum() for name, effects in NEW.effects.items()}


@pytest.fixture(scope="module")
def fitted():
    return mf.Experiment(PAST.table, **ROLES, **OTHERS).fit(value=1, budget=8_000)


@pytest.fixture(scope="module")
def of_doses():
    options = {"outcome": "bought", "treatment": "discount", "dose": True, "monotone": "increasing"}
    return mf.Experiment(BOUGHT, **options).fit(detail=False).model


def test_one_file_predicts_every_outcome(fitted, tmp_path):
    fitted.model.save(tmp_path / "model")
    model = mf.load(tmp_path / "model")
    assert model.feature_names == tuple(PAST.customers)
    assert model.outcomes == ("margin", "discount_paid", "unsubscribed")
    cost = model.predict(NEW.customers, outcome="discount_paid")
    assert np.corrcoef(cost.ravel(), NEW.effects["discount_paid"].ravel())[0, 1] > 0.95
    with pytest.raises(ValueError, match="the model predicts 'margin', 'discount_paid'"):
        model.predict(NEW.customers, outcome="bought")


def test_limits_hold_on_what_really_happens(fitted):
    def chosen(**limits):
        return truth(mf.decide(fitted.model, NEW.customers, value=1, **limits))

    assert chosen(budget=8_000)["discount_paid"] == pytest.approx(8_000, rel=0.1)
    floored = chosen(min_roi=3.5)
    assert floored["margin"] / floored["discount_paid"] == pytest.approx(3.5, rel=0.25)
    assert chosen(max_effect={"Unsubscribed": 0.003})["unsubscribed"] == pytest.approx(60, abs=25)
    assert len(mf.decide(fitted.model, NEW.customers, value=1, budget=8_000, max_contacts=99)) == 99


def test_a_limit_that_cannot_be_met_is_named(fitted, tmp_path):
    report = mf.decide(fitted.model, NEW.customers, value=1, min_roi=500, out=tmp_path / "a.csv")
    assert "The list is empty: no other meets the floor on the return" in str(report)
    with pytest.raises(ValueError, match="no list meets the limit on unsubscribed"):
        mf.decide(fitted.model, NEW.customers, value=1, max_effect={"unsubscribed": -0.5})


def test_the_accounts_are_differences_of_means(fitted):
    rows, accounts = fitted.held_out, fitted.report.accounts
    earnings = fitted.report.earnings["model"]
    best = PAST.discounts[earnings.single_arms.index(earnings.everyone)]
    means = rows.groupby("discount")[["margin", "discount_paid", "unsubscribed"]].mean()
    margin, paid, left = means.loc[best] - means.loc[0]
    assert accounts.everyone.revenue.value == pytest.approx(margin)
    assert accounts.everyone.roi.value == pytest.approx(margin / paid)
    assert accounts.everyone.guardrails["unsubscribed"].value == pytest.approx(left)
    assert earnings.everyone.value == pytest.approx(margin - paid)
    assert accounts.binding == ("the budget",)
    assert 0.4 < accounts.share_anyway < 0.8
    assert "Extra revenue against extra cost" in fitted.report.to_html()
    json.dumps(fitted.report.to_dict(), allow_nan=False)
    again = mf.Experiment(PAST.table).evaluate(fitted.model, value=1, budget=8_000, detail=False)
    assert again.accounts.chosen == accounts.chosen


def test_a_cost_from_after_the_campaign_names_the_option():
    with pytest.raises(ValueError, match="name it in cost_outcome="):
        mf.Experiment(PAST.table, **ROLES).fit(value=1, cost="discount_paid")


def test_a_lower_value_in_an_arm_is_a_discount_to_all_its_buyers():
    test = mf.Experiment(BOUGHT, outcome="bought", treatment="discount", control=0)
    value = {discount: 36 - discount for discount in (0, *PAST.discounts)}
    fitted = test.fit(value=value, detail=False)
    rows = fitted.held_out
    net = (rows["bought"] * (36 - rows["discount"])).groupby(rows["discount"]).mean()
    found = [profit.value for profit in fitted.report.earnings["model"].single_arms]
    assert found == pytest.approx((net - net[0]).tolist()[1:])
    contacts = mf.decide(fitted.model, NEW.customers, value=value)
    assert contacts["expected_cost"].sum() == pytest.approx(truth(contacts)["discount_paid"], 0.15)


def test_curves_are_monotone_and_stay_in_the_tested_range(of_doses):
    curves = of_doses.predict(NEW.customers, dose=np.linspace(0, 20, 51))
    assert not curves[:, 0].any()
    assert (np.diff(curves) >= 0).all()
    at_levels = of_doses.predict(NEW.customers, dose=NEW.discounts)
    assert np.square(at_levels - NEW.effects["bought"]).mean() < NEW.effects["bought"].var() / 2
    with pytest.raises(ValueError, match="25 was never tested; use one from 0 to 20"):
        mf.decide(of_doses, NEW.customers, value=36, cost=0, doses=[5, 25])


def test_a_dose_is_paid_for_each_contact_or_each_outcome(of_doses):
    money = {"value": 36, "doses": [5, 10], "budget": 3_000}
    each = mf.decide(of_doses, NEW.customers, **money, cost_per_dose=0.1, paid_on="contact")
    assert 0.1 * each["dose"].sum() == pytest.approx(3_000, abs=1)
    sold = mf.decide(of_doses, NEW.customers, **money, cost_per_dose=1, paid_on="outcome")
    assert truth(sold, "dose")["discount_paid"] == pytest.approx(3_000, rel=0.2)


def test_no_effect_of_a_continuous_dose_is_found_or_bought():
    random = np.random.default_rng(0)
    table = PAST.customers.assign(dose=random.uniform(1, 9, 24_000), y=random.random(24_000) < 0.2)
    test = mf.Experiment(table, outcome="y", treatment="dose", dose=True, control=2)
    assert test.effect().slope.p_value > 0.05
    model = test.fit(detail=False).model
    assert len(mf.decide(model, NEW.customers, value=10, cost=0.3, doses=[5, 8])) < 500


def test_published_incentives_and_interest_rates(data_file):
    roles = {"outcome": "got", "treatment": "tinc", "dose": True, "drop_missing": True}
    curve = mf.Experiment(data_file("incentives.parquet"), **roles).effect().dose_response
    assert curve.outcome == pytest.approx([0.34, 0.68, 0.77, 0.86, 0.85], abs=0.01)
    roles = {"outcome": "applied", "treatment": "rate", "dose": True}
    within = mf.Experiment(data_file("loan_rates.parquet"), **roles, strata=["risk", "wave"])
    assert within.effect().slope.value == pytest.approx(-0.00267, abs=1e-5)
    pooled = mf.Experiment(data_file("loan_rates.parquet"), **roles).effect()
    assert pooled.slope.value == pytest.approx(-0.00867, abs=1e-5)
    assert "name 'risk' as the strata" in str(pooled)


def test_the_commands(milift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PAST.table[:6_000].to_csv("past.csv", index=False)
    NEW.customers[:999].to_csv("new.csv", index=False)
    roles = "--outcome margin --treatment discount --ignore bought --cost-outcome discount_paid"
    limits = "--value 1 --min-roi 1.5 --max-effect unsubscribed=0.01"
    line = f"fit past.csv {roles} --guardrail unsubscribed --dose {limits} --out m"
    assert "extra unsubscribed" in milift(line).stdout
    milift(f"decide m new.csv {limits} --doses 7 --doses 12 --out list.csv")
    assert set(pd.read_csv("list.csv")["dose"]) <= {7, 12}
    assert "The slope is" in milift(f"effect past.csv {roles} --dose").stdout
