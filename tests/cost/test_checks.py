"""Leaks, dominant gifts and oversampled files, in Python and on the command line."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import milift_fast as mf
from examples.donor_mailing import past_mailing
from milift_fast.cost import DirectDecision, MetaCost

X, RESPONDED, AMOUNT = past_mailing(4_000, seed=0)
RESPONDED = np.asarray(RESPONDED, bool)
AMOUNT = np.where(RESPONDED, AMOUNT, 0)
MAIL = "mail past.csv past.csv --responded gave --amount gift --cost 0.68 --out list.csv"

either_decider = pytest.mark.parametrize("kind", [DirectDecision, MetaCost])


def linear(kind, **options):
    models = {"probability_model": LogisticRegression(), "amount_model": LinearRegression()}
    return kind(0.68, **models, random_state=0, **options)


def leaks():
    """One column tells who responded. The other tells only how much, with a fee taken off."""
    random = np.random.default_rng(0)
    plausible = random.choice(AMOUNT[RESPONDED], len(X))
    return {
        "thanked": RESPONDED * random.integers(2, size=len(X)),
        "banked": 0.97 * np.where(RESPONDED, AMOUNT, plausible) - random.random(len(X)) / 10,
    }


def mistyped():
    amount = AMOUNT.copy()
    amount[RESPONDED.argmax()] = 99_999
    return amount


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@either_decider
@pytest.mark.parametrize("name", ["thanked", "banked"])
def test_a_leak_is_refused_unless_it_is_kept(kind, name):
    table = X.assign(**{name: leaks()[name]})
    with pytest.raises(ValueError, match=f"(?s)'{name}' looks as if.*keep="):
        linear(kind).fit(table, RESPONDED, AMOUNT)
    assert name in linear(kind, keep=[name]).fit(table, RESPONDED, AMOUNT).feature_names_in_


def test_the_command_refuses_a_leak_of_the_amount(milift):
    X.assign(gave=RESPONDED, gift=AMOUNT, banked=leaks()["banked"]).to_csv("past.csv", index=False)
    assert "--ignore banked" in milift(MAIL, fails=True).output


@either_decider
def test_a_mistyped_gift_stops_the_list_until_it_is_accepted(kind):
    with pytest.warns(UserWarning, match="one row decides.*99,999"):
        decider = linear(kind).fit(X, RESPONDED, mistyped())
    with pytest.raises(ValueError, match=r"accept=\['dominant_rows'\]"):
        pickle.loads(pickle.dumps(decider)).predict(X)
    assert len(decider.set_params(accept="dominant_rows").predict(X)) == len(X)


def test_a_saved_model_keeps_its_finding_and_its_rate(milift):
    X.assign(gave=RESPONDED, gift=mistyped()).to_csv("past.csv", index=False)
    said = milift(f"{MAIL} --save-model m.model --response-rate 0.02", fails=True).output
    assert "--accept dominant_rows" in said
    with pytest.raises(ValueError, match="99,999"):
        mf.decide("m.model", X, cost=0.68)
    again = "mail --model m.model past.csv --cost 0.68 --out list.csv --accept dominant_rows"
    assert "response rate of 2.00%" in milift(again).stdout


@either_decider
def test_an_oversampled_file_gives_the_list_of_the_whole(kind):
    table, responded, amount = past_mailing(20_000, seed=1)
    responded = np.asarray(responded, bool)
    is_kept = responded | (np.arange(len(table)) % 8 == 0)
    sample = table[is_kept], responded[is_kept], np.asarray(amount)[is_kept]
    right = linear(kind).fit(table, responded, amount).predict(table).mean()
    naive = linear(kind).fit(*sample)
    told = linear(kind, response_rate=responded.mean()).fit(*sample)
    assert naive.response_rate_ == pytest.approx(responded[is_kept].mean())
    assert f"{naive.response_rate_:.2%}" in repr(naive)
    assert told.response_rate_ == pytest.approx(responded.mean())
    assert naive.predict(table).mean() > right + 0.2
    assert told.predict(table).mean() == pytest.approx(right, abs=0.08)


@either_decider
def test_donors_ids_are_no_feature(kind):
    table = X.assign(donor_id=[f"D{number % 50:04}" for number in range(len(X))])
    with pytest.warns(UserWarning, match="'donor_id' identifies people"):
        decider = linear(kind).fit(table, RESPONDED, AMOUNT)
    assert b"D0007" not in pickle.dumps(decider)
    assert (decider.predict(table) == linear(kind).fit(X, RESPONDED, AMOUNT).predict(X)).all()


def test_nothing_is_found_in_the_real_donors(data_file):
    table = pd.read_parquet(data_file("kdd98_donors.parquet")).drop(columns="ID")
    gave = table.pop("Donate") == "Yes"
    amount = table.pop("Donation.Amount")
    decider = linear(DirectDecision, correction=False, response_rate=4_843 / 95_412)
    assert not decider.fit(table, gave, amount).findings_
    assert decider.predict_proba(table)[:, 1].mean() < 0.06
