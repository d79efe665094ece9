"""How a model knows labels, and what it keeps of its customers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor

from milift_fast._data import Encoder, Table
from milift_fast._models import Trees, round_cuts
from tests.estimator.tables import quick

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

RANDOM = np.random.default_rng(0)


def coding_of(values, **options):
    return Encoder.learn(Table(pd.DataFrame({"x": values})), **options).codings[0]


def test_labels_match_in_any_spelling_unless_training_told_them_apart():
    X = pd.DataFrame({"city": ["New York", "Köln", "a", "A", None] * 120})
    model = quick(max_steps=40).fit(X, *RANDOM.integers(2, size=(2, 600))).to_predictor()
    known = {" new  YORK": "New York", "KO\u0308LN": "Köln", "a ": "a", "A\t": "A", " ": None}
    for spelling, label in known.items():
        expected = model.predict_one({"city": label})
        assert model.predict_one({"city": spelling}) == expected
        assert model.predict(pd.DataFrame({" City": [spelling]})) == expected
    assert len({model.predict_one({"city": label}) for label in [*known.values(), "Oslo"]}) == 6
    assert not model.drift(X.replace("New York", "NEW YORK "))


def test_a_label_needs_twenty_rows_in_all_its_spellings():
    coding = coding_of(["gold"] * 12 + ["Gold"] * 8 + ["iron"] * 19 + ["tin"] * 61)
    assert (coding.categories, coding.shares) == (["gold", "tin"], [0.2, 0.61])


@pytest.mark.parametrize("pattern", ["p{}@example.org", "+4930123456{}", "(415) 555-010{}"])
def test_no_contact_details_are_kept_however_often_they_repeat(pattern):
    assert not coding_of([pattern.format(row % 5) for row in range(500)]).categories


@pytest.mark.parametrize("linear", [False, True])
def test_cut_points_are_no_customer_s_values(linear):
    incomes = RANDOM.lognormal(10, 1, 3_000).round(2)
    for values in (incomes, incomes[:50], incomes[:200].repeat(25), incomes.astype(np.float32)):
        knots = coding_of(values, linear=linear).knots
        assert not set(knots) & set(values.tolist())
        assert knots[0] < values.min() < values.max() < knots[-1] < 2 * values.max()
    births = pd.Timestamp("1940") + pd.to_timedelta(RANDOM.integers(25_000, size=3_000), "D")
    knots = coding_of(births, linear=linear).knots
    assert knots[0] < births.min().timestamp() < births.max().timestamp() < knots[-1]
    assert not (np.array(knots) % (10 * 86_400)).any()


def test_a_few_values_stay_themselves():
    assert coding_of([0.25, 0.5, 19.99] * 20).knots == [0.25, 0.5, 19.99]
    assert coding_of([0] * 500 + [1] * 3).knots == [0, 1]


@given(st.lists(st.floats(-1e300, 1e300) | st.integers(-99, 99), min_size=1, max_size=80))
def test_rounding_keeps_every_row_between_the_knots(values):
    coding = coding_of(np.array(values, float))
    assert np.isfinite([*coding.knots, *coding.scores]).all()
    assert coding.is_constant == (len(set(values)) == 1)
    assert coding.is_constant or coding.knots[0] <= min(values) < max(values) <= coding.knots[-1]


def test_trees_cut_at_no_row_s_value():
    table = Table(RANDOM.lognormal(size=(1_000, 1)))
    encoder = Encoder.learn(table)
    x = encoder.encode(table)
    fitted = HistGradientBoostingRegressor(max_iter=5).fit(x, x[:, 0])
    round_cuts(fitted)
    trees = Trees.of_scikit_learn(fitted, encoder)
    assert not (trees.value[trees.input == 0] * 1_024 % 1).any()
    np.testing.assert_array_equal(trees.kernel.predict(x), fitted.predict(x))
