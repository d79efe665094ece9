"""Past the memory limit, `effect`, `rule` and an observational fit give what memory would."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf

N_ROWS = 130_000
SMALL = {"memory_limit": "260MB"}


@pytest.fixture(scope="module")
def table():
    """`chosen` follows x0, as the outcome does. Both treatments add 1, and 1 more if x1 > 0."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(N_ROWS, 3))).add_prefix("x")
    table["area"] = random.choice(["north", "south", None], N_ROWS)
    table["drawn"] = random.integers(2, size=N_ROWS)
    table["chosen"] = 1 * (random.random(N_ROWS) < 1 / (1 + np.exp(-table.x0)))
    for arm in ("drawn", "chosen"):
        table[f"y_{arm}"] = 2 * table.x0 + table[arm] * (1 + (table.x1 > 0))
        table[f"y_{arm}"] += random.normal(size=N_ROWS)
    return table


def experiment(table, arm, **options):
    columns = table[["x0", "x1", "x2", "area", arm, f"y_{arm}"]]
    return mf.Experiment(columns, outcome=f"y_{arm}", treatment=arm, **options)


def test_a_randomised_effect_and_its_segments(table):
    whole, streamed = (
        experiment(table, "drawn", **options).effect(by=["area", "x1"]) for options in ({}, SMALL)
    )
    assert streamed.ate.value == pytest.approx(whole.ate.value)
    for name, segments in whole.segments.items():
        assert streamed.segments[name].label == segments.label
        np.testing.assert_array_equal(streamed.segments[name].n_rows, segments.n_rows)
        np.testing.assert_allclose(streamed.segments[name].value, segments.value)
        np.testing.assert_allclose(streamed.segments[name].se, segments.se, rtol=0.01)


def test_confounding_is_removed_by_models_of_a_sample(table):
    report = experiment(table, "chosen", observational=True, **SMALL).effect()
    assert any("the effects are of all" in note for note in report.notes)
    assert report.ate.value == pytest.approx(1.5, abs=0.03)
    assert report.ate.se < 0.01


def test_a_rule(table):
    rule = experiment(table, "drawn", **SMALL).rule(value=1, cost=1.5, depth=1)
    assert np.mean(rule.tree.predict(table) == (table.x1 > 0)) > 0.98
    assert rule.report.earnings["rule"].chosen.value == pytest.approx(0.25, abs=0.06)
