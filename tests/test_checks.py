"""`mf.check`, and the part of it that `fit` runs."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import milift_fast as mf
from tests.estimator.tables import quick

DATA = mf.datasets.simulate_campaign(4_000, n_features=6)
X, Y, TREATMENT = pd.DataFrame(DATA.X).add_prefix("x"), DATA.y, DATA.treatment
FAULTY = X.assign(
    customer_id=np.argsort(np.argsort(TREATMENT)) // 2,
    country="NO",
    refund=np.where(Y & (X["x0"] > 0), 9.5, 0),
    opened=np.where(TREATMENT & (X["x1"] > 0), "yes", None),
)


def kinds(findings):
    return [(finding.kind, finding.column, finding.is_serious) for finding in findings]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_each_fault_is_named_in_any_container(container):
    findings = mf.check(container(FAULTY), Y, TREATMENT)
    assert kinds(findings) == [
        ("identifier", "customer_id", False),
        ("constant", "country", False),
        ("leak", "refund", True),
        ("leak", "opened", True),
        ("grouped", "customer_id", False),
    ]
    assert findings.to_frame()["column"].tolist() == [finding.column for finding in findings]
    assert "where it is 'yes' are treated" in repr(findings)


def test_kept_columns_are_exempt():
    assert not mf.check(
        FAULTY[["x0", "refund", "country"]], Y, TREATMENT, keep=["refund", "country"]
    )
    for keep in ("refund", ["refnud"], None):
        with pytest.raises((TypeError, ValueError), match=r"keep (has|is) "):
            mf.check(FAULTY, Y, TREATMENT, keep=keep)


@pytest.mark.parametrize("seed", range(10))
def test_a_clean_experiment_has_no_findings(seed):
    data = mf.datasets.simulate_campaign(5_000, treated_share=0.3 + seed / 20, random_state=seed)
    assert repr(mf.check(data.X, data.y, data.treatment)) == "No findings."


def test_arms_that_only_two_columns_together_give_away():
    chance = np.where(X["x0"] * X["x1"] > 0, 0.8, 0.2)
    treatment = np.random.default_rng(0).random(4_000) < chance
    assert kinds(mf.check(X, Y, treatment)) == [("randomisation", "treatment", True)]
    assert not mf.check(X, Y, treatment, propensity=chance)


def test_a_store_whose_customers_were_randomised_withholds_nothing():
    findings = mf.check(X.assign(store_id=np.arange(4_000) // 6), Y, TREATMENT)
    assert [finding.is_serious for finding in findings] == [False, False]


def test_a_copy_of_an_amount_and_a_copy_of_the_arm_under_one_propensity():
    amount = np.random.default_rng(0).gamma(2, 20, 4_000)
    findings = mf.check(X.assign(again=amount, sent=TREATMENT), amount, TREATMENT, propensity=0.5)
    assert {(finding.kind, finding.column) for finding in findings} == {
        ("leak", "again"),
        ("leak", "sent"),
    }


def test_rows_of_no_weight_are_no_evidence():
    weight = np.arange(4_000) % 2
    assert not mf.check(
        X.assign(counted=weight), Y * weight, TREATMENT, sample_weight=weight, keep=["counted"]
    )
    hidden = X.assign(refund=np.where(weight, Y, X["x5"] > 0))
    assert kinds(mf.check(hidden, Y, TREATMENT, sample_weight=weight)) == [("leak", "refund", True)]


def test_names_stay_text_in_a_notebook():
    assert "<b>" not in mf.check(X.assign(**{"<b>": 1}), Y, TREATMENT)._repr_html_()


def test_hillstrom_s_two_leaks(data_file):
    table = pd.read_csv(data_file("hillstrom.csv.gz")).query("segment != 'Mens E-Mail'")
    rows = table.drop(columns=["segment", "visit"]), table["visit"], table["segment"] != "No E-Mail"
    assert kinds(mf.check(*rows)) == [("leak", "conversion", True), ("leak", "spend", True)]
    with pytest.raises(ValueError, match=r"(?s)'conversion'.*'spend'"):
        quick().fit(*rows)
