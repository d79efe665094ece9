import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from milift_fast._data import Encoder, Table
from milift_fast._models import model as model_module
from tests.estimator.tables import quick, untidy

X, Y, TREATMENT = untidy()
ENCODER = Encoder.learn(Table(X))

CONTAINERS = {
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "pandas on Arrow": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda X: X.astype(object),
    "NumPy objects": lambda X: X.to_numpy(),
    "unnamed pandas": lambda X: X.set_axis(range(11), axis=1),
    "plain dates": lambda X: X.assign(joined=X["joined"].dt.date),
    "another time zone": lambda X: X.assign(seen=X["seen"].dt.tz_convert("Asia/Tokyo")),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_encodes_alike(container):
    table, expected = Table(CONTAINERS[container](X)), ENCODER.encode(Table(X))
    np.testing.assert_array_equal(ENCODER.encode(table), expected)
    np.testing.assert_array_equal(Encoder.learn(table).encode(table), expected)
    for rows in (slice(5, 9), np.array([7, 3])):
        np.testing.assert_array_equal(ENCODER.encode(table, rows), expected[rows])


def test_skewed_amounts_become_nearly_normal_in_their_own_order():
    amounts = X[["amount"]].dropna().sort_values("amount")
    encoded = Encoder.learn(Table(amounts)).encode(Table(amounts))[:, 0]
    assert (np.diff(encoded) >= 0).all()
    assert (encoded.mean(), encoded.std()) == pytest.approx((0, 1), abs=0.1)


def test_columns_match_by_name():
    model = quick().fit(X, Y, TREATMENT)
    np.testing.assert_array_equal(model.predict(X[X.columns[::-1]].assign(id=1)), model.predict(X))
    with pytest.raises(ValueError, match="X lacks 'city'"):
        model.predict(X.drop(columns="city"))
    with pytest.raises(ValueError, match="features in X is 10"):
        model.predict(X.to_numpy()[:, 1:])


@pytest.mark.filterwarnings("ignore:column ")
def test_unseen_missing_and_extreme_values_predict_finitely():
    model = quick().fit(X, Y, TREATMENT)
    strange = X.assign(
        city="Oslo", tier=np.nan, amount=np.inf, visits=None, empty="text", constant=-1e300
    )
    assert np.isfinite(model.predict(strange)).all()


@pytest.mark.parametrize("change", [{"amount": "12 kg"}, {"city": 3}, {"joined": 20240101}])
def test_a_column_that_changed_its_kind_is_named(change):
    with pytest.raises(TypeError, match=f"column '{next(iter(change))}' held .* in training"):
        ENCODER.encode(Table(X.assign(**change)))


def test_numbered_categories_match_plain_numbers():
    stores = pd.DataFrame({"store": np.arange(60) % 3})
    encoder = Encoder.learn(Table(stores.astype("category")))
    np.testing.assert_array_equal(encoder.encode(Table(stores / 1.0)), np.eye(3)[stores["store"]])


@pytest.mark.filterwarnings("ignore:column ")
def test_identifiers_do_not_blow_up_the_width():
    assert Encoder.learn(Table([{"id": f"c{row}"} for row in range(5_000)])).width == 1


def test_prediction_goes_in_batches(monkeypatch):
    model = quick().fit(X, Y, TREATMENT)
    whole = model.predict(X)
    monkeypatch.setattr(model_module, "_PREDICTION_CELLS", 1_000)
    np.testing.assert_allclose(model.predict(X), whole, atol=1e-6)


@pytest.mark.parametrize("labels", [["a", "b", 0], [2020, 2021, 2022], [0, 1, 2]])
def test_labels_of_any_type_follow_their_columns(labels):
    table = pd.DataFrame(np.random.default_rng(0).random((600, 3)), columns=labels)
    model = quick().fit(table, Y, TREATMENT)
    np.testing.assert_array_equal(model.predict(table[labels[::-1]]), model.predict(table))


def test_text_that_cannot_be_learnt_from_warns():
    with pytest.warns(UserWarning, match=r"'price' is text, and most .*convert it"):
        quick().fit(
            X.assign(price=[f"{row // 3} each" for row in range(600)]),
            Y,
            TREATMENT,
            validation=(X.assign(price="1"), Y, TREATMENT),
        )


@pytest.mark.parametrize("change", [{"zip": 2134}, {"zip": None}, {"member": np.nan}])
def test_a_column_unlike_its_training_self_warns(change):
    table = X.assign(zip=["02134", "07030"] * 300)
    with pytest.warns(UserWarning, match=f"'{next(iter(change))}' holds .* unlike in training"):
        quick().fit(table, Y, TREATMENT).predict(table.assign(**change))


def test_rare_amounts_stand_apart_from_the_zeros():
    amounts = np.r_[np.zeros(9_900), np.geomspace(1, 1e6, 100)][:, None]
    encoded = Encoder.learn(Table(amounts)).encode(Table(amounts))[:, 0]
    assert encoded[9_900:].min() - encoded[0] > 2


def test_arrow_integers_past_float64_s_digits():
    table = pa.table({"bytes": np.arange(600) // 3 * 10**6 + 2**60 + 1})
    assert np.isfinite(quick().fit(table, Y, TREATMENT).predict(table)).all()
