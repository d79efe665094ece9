"""Everyone who should be on a list is there once, under the identifier that they came with."""

import decimal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import milift_fast as mf
from milift_fast._io import Source
from tests.estimator.tables import quick

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

N_ROWS = 100
CUSTOMERS = pd.DataFrame(
    {
        "customer_id": [f"c{row}" for row in range(N_ROWS)],
        "store_id": np.arange(N_ROWS) % 50,
        "score": np.linspace(1, 0.01, N_ROWS),
    }
)
IDS = CUSTOMERS["customer_id"].tolist()


def listed(customers, **options):
    return mf.decide(customers, **{"score": "score", "value": 1, "cost": 0} | options)


def test_a_copy_is_listed_once_and_takes_none_of_the_limit(tmp_path):
    twice = pd.concat([CUSTOMERS[:30], CUSTOMERS], ignore_index=True)
    twice.to_csv(tmp_path / "a.csv")
    with pytest.warns(mf.DataWarning, match=r"equal an earlier one.*\(30\)"):
        assert listed(tmp_path / "a.csv")["customer_id"].tolist() == IDS
    assert listed(twice, cost=0.001, max_contacts=40)["customer_id"].tolist() == IDS[:40]
    assert listed(twice.set_index("customer_id").rename_axis("who")).index.tolist() == IDS


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("CustomerID", [*range(99), 3]),
        ("to", [*(f"p{row}@a.org" for row in range(99)), "P3@a.org"]),
    ],
)
def test_rows_of_one_customer_that_differ_stop_the_list(name, ids):
    rows = CUSTOMERS.drop(columns="customer_id").assign(**{name: ids})
    with pytest.raises(ValueError, match=f"'{name}' repeats .* rows 4 and 100"):
        listed(rows)
    with pytest.warns(mf.DataWarning, match="listed twice"):
        assert len(listed(rows, accept="repeated_rows")) == N_ROWS


def test_rows_that_only_look_alike_are_all_listed():
    alike = CUSTOMERS.assign(score=0.5)
    for rows in (
        alike.drop(columns="customer_id"),
        alike.drop(columns="customer_id").set_index("store_id"),
        alike.assign(customer_id=alike["customer_id"].where(alike.index < 40)),
        alike.assign(email=[f"family{row // 2}@a.org" for row in alike.index]),
        alike.set_axis(alike.index % 50),
        alike.drop(columns="customer_id").rename(columns={"store_id": "id1"}),
    ):
        assert len(listed(rows)) == N_ROWS


def test_an_index_comes_out(tmp_path):
    ids = pd.RangeIndex(5_001, 5_201, 2, name="customer_id")
    rows = CUSTOMERS[["score"]].set_axis(ids)
    (tmp_path / "parts").mkdir()
    rows[:40].to_parquet(tmp_path / "parts" / "a.parquet")
    rows[40:].to_parquet(tmp_path / "parts" / "b.parquet")
    for customers in (rows, tmp_path / "parts", pa.Table.from_pandas(rows)):
        listed(customers, out=tmp_path / "list.csv")
        assert pd.read_csv(tmp_path / "list.csv")["customer_id"].tolist() == list(ids)
    for customers in (tmp_path / "parts", pa.Table.from_pandas(rows)):
        assert np.array(listed(customers)["customer_id"]).tolist() == list(ids)


def test_ids_keep_their_spelling(tmp_path):
    ids = {
        "push": ["-Kx3f", "-9_a-B"],
        "padded": ["007", "010"],
        "phone": ["+4930123456", "+4930654321"],
        "code": ["12E3", "1203"],
        "long": [str(2**64 + 1), str(2**64 + 2)],
    }
    pd.DataFrame(ids | {"score": [2, 1], "note": ["-cmd|'x'!A1", "-SUM(A1)"]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    listed(tmp_path / "a.csv", out=tmp_path / "list.csv")
    written = pd.read_csv(tmp_path / "list.csv", dtype=str)
    assert written["note"].str.startswith("'").all()
    for contacts in (written, listed(tmp_path / "a.csv")):
        assert contacts[list(ids)].to_dict("list") == ids
    typed = {"wide": [decimal.Decimal(10**30 + 1)] * 2, "gap": pd.array([2**60 + 1, None], "Int64")}
    pd.DataFrame(typed | {"score": [2, 1]}).to_parquet(tmp_path / "a.parquet")
    contacts = listed(tmp_path / "a.parquet")
    assert (contacts["wide"][0], contacts["gap"][0]) == (10**30 + 1, 2**60 + 1)


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [
        ("c40,Average,119.5,0.1", 41),
        ("c40,Average,119.5,", 41),
        ("c40,Total,119.5,0.1", 41),
        (",Average,119.5,0.1", 40),
        ("Total,,4780,4", 40),
        ('Total,,"$4,780.00",', 40),
        ("Total,,4780,4\nc40,Good,7,0.1", 41),
        ("Total,,999,", None),
    ],
)
def test_a_row_at_the_foot_goes_only_on_proof(tmp_path, last, n_rows):
    rows = "".join(f"c{row},Good,{100 + row},0.1\n" for row in range(40))
    (tmp_path / "a.csv").write_text(f"id,rating,income,score\n{rows}{last}\n")
    if n_rows:
        assert Source(tmp_path / "a.csv").n_rows == n_rows
    else:
        with pytest.raises(ValueError, match=r"data row 41 .* could be a customer"):
            Source(tmp_path / "a.csv")


def test_a_first_customer_with_words_for_numbers_is_no_row_of_units(tmp_path):
    rows = "".join(f"c{row},{row},1.5\n" for row in range(40))
    (tmp_path / "a.csv").write_text(f"id,age,spend\nAnn,forty,lots\n{rows}")
    assert Source(tmp_path / "a.csv").n_rows == 41


def experiment(kinds):
    random = np.random.default_rng(0)
    is_second, treatment = random.integers(2, size=(2, 600))
    y = treatment * (2 * is_second - 1) + random.normal(size=600)
    return pd.DataFrame({"kind": kinds.take(is_second)}), y, treatment


@pytest.mark.parametrize(
    "kinds",
    [
        pd.Categorical([False, True]),
        pd.Categorical([0.0, 1.0]),
        pd.cut([1, 2], 2),
        pd.period_range("2024-01", periods=2, freq="M"),
    ],
)
def test_a_list_reads_labels_of_any_type_as_the_model_did(kinds):
    X, y, treatment = experiment(kinds)
    model = quick(max_steps=40).fit(X, y, treatment)
    contacts = mf.decide(model, X, value=1, cost=0)
    assert set(contacts["kind"]) == {kinds[1]}
    np.testing.assert_array_equal(contacts["uplift"], model.predict(X)[contacts.index])


def test_a_pipeline_gets_the_frame_s_own_types(tmp_path):
    X, y, treatment = experiment(pd.Categorical([1, 2]))
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    model = mf.learners.TLearner(make_pipeline(encoder, Ridge())).fit(X, y, treatment)
    assert set(mf.decide(model, X.assign(other=0), value=1, cost=0)["kind"]) == {2}
    X.to_csv(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="type for 'kind'"):
        mf.decide(model, tmp_path / "a.csv", value=1, cost=0)


def test_a_parquet_file_that_was_overwritten_is_not_read_again(tmp_path):
    CUSTOMERS.to_parquet(tmp_path / "a.parquet")
    source = Source(tmp_path / "a.parquet")
    CUSTOMERS.assign(score=0).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="has changed"):
        source.read([source.field("score", "numbers")])


def test_threads_may_share_a_table():
    source = Source(CUSTOMERS)
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: len(source.label_counts("store_id", 99)), range(20))
        assert set(counts) == {50}


def test_a_customer_with_no_id_is_a_group_of_their_own():
    source = Source(pd.DataFrame({"customer_id": [7, None, 7, None]}))
    field = source.field("customer_id", "ids")
    groups = next(source.batches([field])).array(field)
    assert (len(set(groups)), groups[0] == groups[2]) == (3, True)
