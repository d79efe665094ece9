"""Columns that identify people: never features, never shown, and groups if they repeat."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from tests.estimator.tables import quick

PERSON = np.arange(3_000) // 30
DETAILS = {
    "to": [f"person{number}@example.org" for number in PERSON],
    "reach": [f"+44 7700 9{number:05}" for number in PERSON],
    "line": [f"(212) 555-{number:04}" for number in PERSON],
    "home": [f"{number + 1} Orchard Road" for number in PERSON],
    "CustomerID": [f"C-{7 * number}x" for number in PERSON],
    "member_no": 918_273_000 + 37 * PERSON,
    "phone": 2_125_550_000 + PERSON,
}


def campaign(**columns):
    random = np.random.default_rng(0)
    level = random.normal(size=100)[PERSON]
    y = (random.normal(level) > 0).astype(int)
    table = {"age": random.integers(18, 70, 3_000), "arm": random.integers(2, size=3_000), "y": y}
    return pd.DataFrame(table | columns)


@pytest.mark.parametrize("name", DETAILS)
def test_a_repeated_customer_is_the_group(name):
    table = campaign(**{name: DETAILS[name]})
    found = mf.Experiment(table, outcome="y", treatment="arm").effect().ate
    named = mf.Experiment(table, outcome="y", treatment="arm", group=name).effect().ate
    assert found == named
    with pytest.warns(mf.DataWarning, match=f"'{name}'"):
        model = quick().fit(table[["age", name]], table["y"], table["arm"])
    assert model.to_predictor().feature_names == ("age",)
    assert [finding.kind for finding in model.findings_] == ["identifier", "grouped"]


@pytest.mark.parametrize("options", [{}, {"features": ["age", "to"]}, {"keep": ["to"]}])
def test_nothing_that_is_written_holds_an_address(tmp_path, options):
    table = campaign(to=DETAILS["to"])
    table.loc[::97, "to"] = None
    test = mf.Experiment(table, outcome="y", treatment="arm", **options)
    money = {"value": 10, "cost": 0.1}
    fitted = test.fit(**money, out=tmp_path / "model", report=tmp_path / "page")
    test.rule(**money, sql=tmp_path / "sql")
    assert fitted.model.feature_names == ("age",)
    assert not any(b"@example" in path.read_bytes() for path in tmp_path.iterdir())


def test_another_name_for_the_customer_is_never_written(tmp_path):
    table = campaign(to=DETAILS["to"])
    number = table["to"].factorize()[0]
    table = table.assign(nick=[f"zork{each}" for each in number], region=list("ABCD" * 750))
    table["region"] = table.groupby("to")["region"].transform("first")
    test = mf.Experiment(table, outcome="y", treatment="arm")
    fitted = test.fit(value=10, cost=0.1, out=tmp_path / "model", report=tmp_path / "page")
    assert fitted.model.feature_names == ("age", "region")
    assert not any(b"zork" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_model_knows_its_held_out_customers_again():
    test = mf.Experiment(campaign(to=DETAILS["to"]), outcome="y", treatment="arm")
    fitted = test.fit(detail=False)
    assert (fitted.held_out.groupby("to").size() == 30).all()
    assert test.evaluate(fitted.model, detail=False).evaluations == fitted.report.evaluations


@pytest.mark.parametrize(
    "column",
    [
        {"joined": 1_600_000_000 + np.random.default_rng(0).integers(10**8, size=3_000)},
        {"seen": 1_600_000_000_000 + np.random.default_rng(0).integers(10**10, size=3_000)},
        {"income": 2_000_000 + np.random.default_rng(0).integers(10**6, size=3_000)},
        {"email": np.arange(3_000) % 40},
        {"customer": np.where(np.arange(3_000) % 3, "new", "old")},
    ],
    ids=lambda column: next(iter(column)),
)
def test_times_amounts_and_counts_identify_nobody(column):
    assert not mf.Experiment(campaign(**column), outcome="y", treatment="arm").check()
