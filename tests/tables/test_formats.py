"""What other systems write."""

import csv
import datetime
import io

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import milift_fast as mf
from milift_fast._files import write_atomically
from milift_fast._io import Source, TextOptions, would_hold
from milift_fast._messages import on_the_command_line
from tests.estimator.tables import quick


def read(path, **options):
    with on_the_command_line(print):
        table = Source(path, TextOptions(**options).checked())
        return table.read(table.fields(table.kinds(table.names))).to_frame()


@pytest.mark.filterwarnings("ignore:a quoted cell")
@given(
    st.lists(
        st.tuples(st.text("ab é€,;|\t\"'\n", max_size=6), st.integers(-(10**9), 10**9)),
        min_size=1,
        max_size=9,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]),
    st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=10, max_size=10),
    st.sampled_from([(".", None), (",", None), (".", ","), (",", "."), (",", " "), (".", "'")]),
    st.sampled_from(['""', '\\"']),
    st.sampled_from(["", "An export\n\n"]),
)
def test_every_dialect_gives_the_values_back(
    tmp_path_factory, rows, separator, encoding, ends, marks, quote, title
):
    def line(*cells):
        csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerow(cells)
        return text.getvalue()[:-1].replace('""', quote)

    swaps = str.maketrans({".": marks[0], ",": marks[1]})
    lines = [line("id", "note", "amount")]
    notes = [f"<{note}>".replace("\n ", "\n_") for note, _ in rows]
    lines += [
        line(at, note, f"{rows[at][1] / 100:,.2f}".translate(swaps))
        for at, note in enumerate(notes)
    ]
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes((title + "".join(map(str.__add__, lines, ends))).encode(encoding))
    found = read(path, encoding=encoding, decimal=marks[0], thousands=marks[1])
    assert found["note"].tolist() == notes
    assert found["amount"].tolist() == [cents / 100 for _, cents in rows]


def test_a_workbook(tmp_path):
    openpyxl, path = pytest.importorskip("openpyxl"), tmp_path / "a.xlsx"
    book, day = openpyxl.Workbook(), datetime.date(2024, 3, 1)
    for row in (
        ["An export"],
        [],
        ["zip", "score", "joined", "sent"],
        ["02134", 1.5e-12, day, True],
        [10001, 2, day, False],
    ):
        book.active.append(row)
    book.create_sheet("Notes")
    book.save(path)
    assert read(path).to_numpy().tolist() == [
        ["02134", 1.5e-12, pd.Timestamp(day), 1],
        ["10001", 2, pd.Timestamp(day), 0],
    ]
    book["Notes"].append(["see above"])
    book.save(path)
    with pytest.raises(ValueError, match="'Sheet', 'Notes'; name one in --sheet"):
        read(path)
    assert len(read(path, sheet="sheet", decimal=",")) == 2
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(ValueError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dta", b"<stata_dta>", "a Stata file"),
        ("a.csv", b"PAR1\x15\x00\xff", "a binary file"),
        ("a.csv", "a,b\n1,€\n".encode("cp1252"), "such as cp1252"),
        ("encoded unicode.csv", b"a,b\nencoded,unicode\n1\n", "line 3 has fewer cells"),
        ("a.csv", b"1,1,34\n0,1,35\n", "no header"),
        ("a.csv.gz", b"a,b\n1,2\n", "export it again"),
        ("a.csv", b'a,b\n1,2\n"1,234",2\n', "'a' holds .* '1,234', .* --thousands ,"),
    ],
)
def test_the_cause_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("marker", ["_delta_log/0.json", ".hoodie/a", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("source", ["", "data", "data/*.parquet"])
def test_table_formats_are_refused(tmp_path, marker, source):
    for path in (tmp_path / marker, tmp_path / "data" / "a.parquet"):
        path.parent.mkdir()
        pd.DataFrame({"x": [1]}).to_parquet(path)
    with pytest.raises(ValueError, match="export its current rows"):
        read(tmp_path / source)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_partition_columns(tmp_path, extension):
    rows = duckdb.sql("FROM (VALUES (1, 7, 'a/b'), (2, 8, NULL)) AS t(x, arm, city)")
    (tmp_path / "x=9").mkdir()
    getattr(rows, f"write_{extension}")(str(tmp_path / "x=9" / "t"), partition_by=["arm", "city"])
    for source in ("t", f"t/**/*.{extension}"):
        found = read(tmp_path / "x=9" / source)
        assert found.fillna("none").to_numpy().tolist() == [[1, 7, "a/b"], [2, 8, "none"]]


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_durations_keep_their_unit(tmp_path, unit):
    days = pa.array([datetime.timedelta(days=3)], pa.duration(unit))
    pq.write_table(pa.table({"since": days}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet")["since"].tolist() == [pd.Timedelta(days=3)]


def test_a_customer_called_total_stays(tmp_path):
    (tmp_path / "a.csv").write_text("brand,x\n" + "Shell,1\nTotal,2\n" * 9)
    assert len(read(tmp_path / "a.csv")) == 18


def test_arrow_batches_and_dictionaries():
    x, y, treatment = np.random.default_rng(0).random((3, 200))
    table = pa.table({"a": x, "b": x[::-1] * 9})
    model = quick().fit(table, y, treatment > 0.5)
    np.testing.assert_array_equal(
        model.predict(table.select([1, 0]).to_batches()[0]), model.predict(table)
    )
    arms = pa.chunked_array([pa.array(own).dictionary_encode() for own in ([1, 0], [None, 1])])
    with pytest.raises(ValueError, match=r"treatment is .*missing.* at row 2"):
        mf.auuc([1, 0, 0, 1], [1, 2, 3, 4], arms)


def test_outputs_keep_their_mode_and_stay_out_of_their_input(tmp_path):
    (path := tmp_path / "list.csv").touch(0o600)
    mode = path.stat().st_mode
    write_atomically(path, b"a")
    assert path.stat().st_mode == mode
    patterns = "**/*.csv", "*.csv", "../*/*.csv", "*/*.csv", "**/*.parquet"
    assert [would_hold(tmp_path / own, tmp_path / "out.csv") for own in patterns] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id;note;age", '{};"Müller, Hans\nHauptstr. 1, Berlin";20'),
        ('"id", "note", "age"', '{}, "1 Main St, Apt 2, Boston, MA", 20'),
        ("id,note (a|b),age", "{},a|b,20"),
        ("id,note,age", '{},"<\\"k\\":1,\\"j\\":2,\\"l\\":3>",20'),
        ("id,note,age", '{},"C:\\",20'),
        ("id,note,age", '{},"' + "a," * 70_000 + '",20'),
        ("Customers,,,\nExported:,2024-03-01,,\n\nid,note,city,age", "{},a,b,20"),
    ],
    ids=range(7),
)
def test_cells_that_look_like_another_layout(tmp_path, header, row):
    (tmp_path / "a.csv").write_text("\n".join([header, *map(row.format, range(9))]), "utf-8")
    found = read(tmp_path / "a.csv")
    assert (found["id"].tolist(), set(found["age"])) == (list(range(9)), {20})


@pytest.mark.parametrize(
    ("first", "last", "n_rows"),
    [
        ("Ann,inf,", "Sum,44,12.5", 42),
        ("Ann,K1A 0B1,", "Total Gym,1,300", 42),
        (",-,-", "Bob,1,2", 41),
        (",years,EUR", "All,780,60.0", 40),
        ("Ann,1,1.5", "Ergebnis,781,\nAverage,19,1.5\nSource: a survey,,", 41),
    ],
)
def test_only_units_and_sums_are_left_out(tmp_path, first, last, n_rows):
    rows = "".join(f"name {at},{at},1.5\n" for at in range(40))
    (tmp_path / "a.csv").write_text(f"name,age,spend\n{first}\n{rows}{last}\n")
    assert Source(tmp_path / "a.csv").n_rows == n_rows
