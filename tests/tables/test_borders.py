"""Workbooks, decimal marks, typed categories and links."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from milift_fast._data import Table, matched_labels
from milift_fast._files import write_atomically
from milift_fast._io import Source, require_no_table
from tests.tables.test_formats import read

TIMES = pd.to_datetime(["2024-01-01", "2024-02-01 10:00:00.5"], format="ISO8601")


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return book


def test_an_old_workbook_with_merged_cells(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("test")
    sheet.write(0, 0, "region")
    sheet.write_merge(1, 2, 0, 0, "north")
    for at, cell in enumerate(["spend", 1.125, 2]):
        sheet.write(at, 1, cell)
    book.save(tmp_path / "a.xls")
    assert read(tmp_path / "a.xls").to_numpy().tolist() == [["north", 1.125], ["north", 2]]


def test_merged_titles_headers_and_cells(tmp_path):
    rows = [["An export"], ["region", "Results"], [None, "a", "b"], ["n", 1, 2], [None, 3, 4]]
    workbook(tmp_path / "a.xlsx", rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A5"])
    expected = {"region": ["n", "n"], "a": [1, 3], "b": [2, 4]}
    assert read(tmp_path / "a.xlsx").to_dict("list") == expected


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = workbook(path := tmp_path / "a.xlsx", [["x"], [1]])
    book.active = book.create_sheet("new")
    book["Sheet"].sheet_state = "hidden"
    book.save(path)
    with pytest.raises(ValueError, match=r"'Sheet' \(hidden\)"):
        read(path)
    book["new"].append(["x"])
    book["new"].append([2])
    book.save(path)
    assert read(path)["x"].tolist() == [2]
    assert read(path, sheet="Sheet")["x"].tolist() == [1]


def test_durations_and_long_ids_in_a_sheet(tmp_path):
    waits = [datetime.timedelta(hours=hours) for hours in (2, 30.5, -1)]
    ids = [123_456_789_012_345_000 + 1_000 * step for step in range(3)]
    workbook(tmp_path / "a.xlsx", [["id", "wait"], *zip(ids, waits, strict=True)])
    with pytest.warns(UserWarning, match="15 digits"):
        source = Source(tmp_path / "a.xlsx")
    table = source.read(source.fields({"id": "text"} | source.kinds(["wait"])))
    assert table.column("id").labels == list(map(str, ids))
    assert table.column("wait").to_array().tolist() == waits


@pytest.mark.parametrize(
    ("text", "encoding", "values"),
    [
        ("x;y\n1,5;a\n2;b\n", "utf-16", [1.5, 2]),
        ("x;y\n1.200;0,5\n950;2\n", "utf-8", [1200, 950]),
        ("x;y\n1,200;0,5\n950;2\n", "utf-8", [1.2, 950]),
        ("x;y\n1.200,50 €;0.5\n950 €;2\n", "utf-8", [1200.5, 950]),
        ('x,y\n"1,200",0.5\n950,2\n', "utf-8", [1200, 950]),
        ("x,y\n1.125,0.5\n3,2\n", "utf-32", [1.125, 3]),
    ],
)
def test_a_file_with_one_reading_needs_no_option(tmp_path, text, encoding, values):
    (tmp_path / "a.csv").write_text(text, encoding)
    assert read(tmp_path / "a.csv")["x"].tolist() == values


@pytest.mark.parametrize(
    "text", ["x,y\n1.200,a\n950,b\n", "x;y\n1.200;a\n3.456;b\n", "x,y\n1.200,0.5\n950,1\n"]
)
def test_a_point_with_two_readings_needs_one(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=r"--thousands \. or --decimal \."):
        read(path)
    assert read(path, decimal=".")["x"][0] == 1.2


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [1e-5, 1e16],
        np.float32([0.1, 2]),
        [Decimal("1.5"), Decimal("2.25")],
        TIMES.date,
        TIMES.time,
        TIMES,
        TIMES.as_unit("ns"),
        TIMES.tz_localize("Europe/Paris"),
        pd.to_timedelta([-1, 30], "h"),
        pd.to_timedelta([1, 48], "h").as_unit("ns"),
        pd.IntervalIndex.from_breaks([0, 2.5, np.inf]),
        pd.IntervalIndex.from_breaks([0, 2, 9], closed="left"),
        pd.interval_range(pd.Timestamp("2024"), periods=2),
    ],
)
def test_typed_categories_are_known_in_files_and_frames(tmp_path, values):
    frame = pd.DataFrame({"kind": values})
    frame.to_parquet(tmp_path / "a.parquet")
    categories = Table(frame.astype("category")).column("kind").labels
    for source in map(Source, [tmp_path / "a.parquet", frame.astype("category")]):
        field = source.like_categories(source.field("kind", "text"), categories)
        assert matched_labels(source.read([field]).column("kind").labels, categories) == [0, 1]


def test_an_output_is_written_through_a_link(tmp_path):
    (tmp_path / "far").mkdir()
    (link := tmp_path / "latest").symlink_to("far/a.csv")
    for content in (b"new", b"newer"):
        write_atomically(link, content)
        assert link.is_symlink()
        assert (tmp_path / "far" / "a.csv").read_bytes() == content
    with pytest.raises(ValueError, match="named like a table"):
        require_no_table([link])
    (loop := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="back to itself"):
        write_atomically(loop, b"")
