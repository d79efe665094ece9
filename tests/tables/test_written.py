"""Amounts and dates that are written as text, in files, frames and records alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import milift_fast as mf
from milift_fast._data import Encoder, LabelCoding, Labels, Table
from milift_fast._io import Source, TextOptions
from tests.estimator.tables import quick


def seconds(*moments):
    return [pd.Timestamp(moment).timestamp() for moment in moments]


def in_a_file(cells, path, **options):
    pd.DataFrame({"x": cells, "other": "a"}).to_csv(path / "a.csv", index=False)
    source = Source(path / "a.csv", TextOptions(**options).checked())
    return source.read(source.fields(source.kinds(["x"]))).column("x")


READERS = {
    "file": in_a_file,
    "pandas": lambda cells, _: Table(pd.DataFrame({"x": cells})).column("x"),
    "polars": lambda cells, _: Table(pl.DataFrame({"x": cells})).column("x"),
    "records": lambda cells, _: Table([{"x": cell} for cell in cells]).column("x"),
    "matrix": lambda cells, _: Table(np.array(cells)[:, None]).column("x0"),
}
VALUES = [
    (["1.5", " 2", "NA", "-3e2"], [1.5, 2, np.nan, -300]),
    (["$1,150.50", "$1,150", "-$3", "($20.25)", "$ -", "7"], [1150.5, 1150, -3, -20.25, 0, 7]),
    (["12%", "(0.5%)", "0"], [0.12, -0.005, 0]),
    (["(0.1)", "1,234,567", "12,34,567"], [-0.1, 1_234_567, 1_234_567]),
    (["2024-01-03", "2024-01-03T10:00+02:00"], seconds("2024-01-03", "2024-01-03 08:00")),
    (["3 Jan 2024", "January 3rd, 2024", "03-JAN-24"], seconds(*["2024-01-03"] * 3)),
    (["25/12/2024", "03/04/2024"], seconds("2024-12-25", "2024-04-03")),
    (["12/25/24", "3/4/99 1:30 PM"], seconds("2024-12-25", "1999-03-04 13:30")),
]


@pytest.mark.parametrize("reader", READERS)
def test_each_is_read_alike(reader, tmp_path):
    for cells, values in VALUES:
        np.testing.assert_array_equal(READERS[reader](cells, tmp_path).values, values)
    for cells in (["02134", "10001"], ["1.2.10", "2.10.11"], ["18-25", "26-35"], ["1", "2", "3+"]):
        assert READERS[reader](cells, tmp_path).labels == cells


@pytest.mark.parametrize("reader", ["file", "pandas"])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/04/2024", "05/06/2024"], "day first or the month first"),
        (["$1,150", "$950"], "separate thousands"),
        (["$5", "€5"], "mixes units"),
        (["5%", "5"], "mixes units"),
        (["25/12/2024", "12/25/2024"], "/2024'"),
        ([*(f"{day} Jan 2024" for day in range(1, 30)), "soon"], "'soon'"),
    ],
)
def test_a_doubt_stops_and_names_the_column(reader, cells, cause, tmp_path):
    with pytest.raises(ValueError, match=f"column 'x' .*{cause}"):
        READERS[reader](cells, tmp_path)


def test_a_file_s_marks_settle_a_doubt(tmp_path):
    assert in_a_file(["$1,150"], tmp_path, thousands=",").values == 1150
    assert in_a_file(["1,150 €"], tmp_path, decimal=",").values == 1.15


def test_categories_and_phone_numbers_stay_labels():
    frame = pd.DataFrame(
        {"store": pd.Categorical(["1", "2"]), "phone": ["+4930123456", "+4930654321"]}
    )
    assert all(isinstance(Table(frame).column(name), Labels) for name in frame)


def test_text_gives_the_model_of_its_values_and_one_record_is_read_as_in_training():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2023") + pd.to_timedelta(random.integers(700, size=600), "D")
    typed = pd.DataFrame({"joined": days, "spend": random.integers(300_000, size=600) / 100})
    text = pd.DataFrame(
        {"joined": days.strftime("%d/%m/%Y"), "spend": typed["spend"].map("${:,.2f}".format)}
    )
    y, treatment = random.integers(2, size=(2, 600))
    model = quick(max_steps=40).fit(text, y, treatment).to_predictor()
    np.testing.assert_array_equal(
        model.predict(text), quick(max_steps=40).fit(typed, y, treatment).predict(typed)
    )
    expected = model.predict_one({"joined": pd.Timestamp("2024-04-03"), "spend": 1150})
    assert model.predict_one({"joined": "03/04/2024", "spend": "$1,150"}) == expected
    contacts = mf.decide(model, text, value=1, cost=0)
    np.testing.assert_array_equal(contacts["uplift"], model.predict(text)[contacts.index])


def test_a_model_that_learnt_such_text_as_labels_still_reads_labels():
    encoder = Encoder([LabelCoding("x", ["$5", "03/04/2024"], False)], True)
    assert encoder.encode(Table([{"x": "03/04/2024"}])).tolist() == [[0, 1]]
    assert encoder.encode(Table(pd.DataFrame({"x": ["$5"]}))).tolist() == [[1, 0]]
