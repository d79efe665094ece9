"""No page, JSON, rule or SQL shows a rare label, or a customer's exact value."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast.effects import segments_of


@pytest.fixture(scope="module")
def table():
    """The rare towns and the highest incomes have the largest effects."""
    random = np.random.default_rng(0)
    towns = np.repeat(["north", "south", "secret a", "secret b"], [600, 562, 19, 19])
    income = random.lognormal(10, 0.5, 1_200).round(2)
    arm = random.integers(2, size=1_200)
    effect = 6 * np.isin(towns, ["secret a", "secret b"]) + np.sign(income - 23_456)
    y = arm * effect + random.normal(size=1_200)
    columns = {"town": towns, "income": income, "arm": arm, "y": y, "score": effect}
    return pd.DataFrame(columns).sample(frac=1, random_state=0, ignore_index=True)


@pytest.mark.filterwarnings("ignore:.*too few responders")
def test_no_report_shows_them(table):
    test = mf.Experiment(table.drop(columns="score"), outcome="y", treatment="arm")
    rule = test.rule(value=1, cost=0.5)
    X = table[["town", "income"]]
    scored = mf.report(table["y"], table["score"], table["arm"], X=X, value=1, cost=0.5)
    for report in (rule.report, test.effect(by=["town", "income"]), scored):
        shown = report.to_text() + json.dumps(report.to_dict())
        shown += report.to_html() if report is scored else ""
        assert "secret" not in shown
        bounds = re.findall(r"(?:<=|>|up to|over) (\d[\d,.]*\d)", shown)
        assert bounds
        assert all(float(bound.replace(",", "")) % 100 == 0 for bound in bounds)


def test_a_tree_reaches_rare_labels_without_naming_them(table):
    rewards = np.c_[np.zeros(1_200), table["score"] - 3]
    tree = mf.policy.PolicyTree(1).fit(table[["town"]], rewards)
    assert tree.to_dict()["tree"]["condition"]["value"] == ["north", "south"]
    assert tree.predict(table).sum() == 38
    rewards[table["town"] == "secret b", 1] = -1
    assert "secret" not in mf.policy.PolicyTree(2).fit(table[["town"]], rewards).to_sql()
    named = mf.policy.PolicyTree(1, min_label_rows=1).fit(table[["town"]], rewards)
    assert named.predict(table).sum() == 19


def test_rare_labels_merge_and_missing_cells_stay_apart():
    labels = np.repeat(np.array(["a", "b", "c", "(other)", None]), [20, 19, 1, 30, 2])
    codes, names = segments_of(labels, 72)
    assert dict(zip(names, np.bincount(codes), strict=True)) == {"a": 20, "(other)": 50, None: 2}


@pytest.mark.parametrize(
    ("values", "first", "last"),
    [
        (np.arange(1_000) + 0.37, "up to 200", "over 800"),
        (np.arange(1_000).astype("m8[D]"), "up to 200 days", "over 800 days"),
        (np.arange(1_826).astype("M8[D]"), "before 1971-01-01", "from 1974-01-01"),
    ],
)
def test_ranges_have_round_bounds(values, first, last):
    codes, names = segments_of(values, len(values))
    assert (names[0], names[-1]) == (first, last)
    np.testing.assert_allclose(np.bincount(codes), len(values) / 5, atol=1)
