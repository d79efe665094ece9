"""Files as people save them, read and written."""

import gzip

import numpy as np
import pandas as pd
import pytest

from milift_fast._io import Extended, NewCells, NewColumn, Source, TextOptions
from milift_fast._messages import on_the_command_line

CLEAN = "id,arm,spend,joined,city\n" + "".join(
    f"00{row},{('None', 'NA')[row % 2]},{row}.5,2024-01-{row % 28 + 1:02},Köln\n"
    for row in range(40)
)


@pytest.fixture
def opened(tmp_path):
    def open_text(text, name="it's [1].csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Source(tmp_path / name, TextOptions(**options).checked())

    with on_the_command_line(print):
        yield open_text


def kind_of(table, name):
    return table.kinds([name])[name]


def contents(table):
    return table.read(table.fields(table.kinds(CLEAN.split("\n")[0].split(",")))).to_frame()


def numbers(table, name):
    return table.read([table.field(name, "numbers")]).column(table.find(name)).values


def write_beside(table, new, path, is_kept=None, highest_first=None):
    kept = [None] * 3 if is_kept is None else np.array_split(is_kept, 3)
    cells = map(NewCells, ([part] for part in np.array_split(new, 3)), kept)
    return Extended(table, [NewColumn("new")], cells, highest_first).write(path)


def test_each_column_s_kind(opened):
    first = contents(opened(CLEAN)).iloc[1].tolist()
    assert first == ["001", "NA", 1.5, pd.Timestamp("2024-01-02"), "Köln"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n") + ",,,,\n",
        lambda text: "Export, March\n\n" + text,
        lambda text: '"An export, March 3, 2024",,,,\n' + text,
        lambda text: "An export,,,,\n,,,,\n" + text,
        lambda text: text.replace("id,arm", " ID , Arm"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: text.replace("Köln", '"Köln"'),
        lambda text: text.replace("\n", "\r\n", 7).replace("n\n0033", "n\r0033"),
        lambda text: text.replace("\n005", "\n   \n005") + "  ",
        lambda text: text + "Total,,800,,\n",
        lambda text: text + ",,800,,\n",
        lambda text: text.replace("city\n", "city\n,,EUR,date,\n"),
    ],
)
def test_no_flag_is_needed(opened, resave):
    assert contents(opened(resave(CLEAN))).equals(contents(opened(CLEAN)))


@pytest.mark.parametrize(
    ("text", "encoding", "message", "options"),
    [
        (CLEAN, "latin-1", "--encoding", {"encoding": "latin-1"}),
        (CLEAN, "utf-16-le", "--encoding", {"encoding": "utf-16"}),
        ("a,b,c,d\n" + CLEAN, "utf-8", "--skip", {"skip": 1}),
    ],
)
def test_the_flag_that_a_message_names_settles_it(
    opened, tmp_path, text, encoding, message, options
):
    with pytest.raises(ValueError, match=message):
        contents(opened(text, "other.csv", encoding))
    table = Source(tmp_path / "other.csv", TextOptions(**options))
    assert contents(table).equals(contents(opened(CLEAN)))


@pytest.mark.parametrize("at", [1, 2, 5, 20, 41])
@pytest.mark.parametrize("line", ["1,2", "1,2,3,4,5,6", '1,"2,3,4,5'])
def test_a_ragged_line_is_named(opened, at, line):
    lines = CLEAN.splitlines()
    with pytest.raises(ValueError, match=f"line {at + 1} "):
        opened("\n".join([*lines[:at], line, *lines[at:]]) + "\n")


def test_late_surprises(opened):
    start = "x,note\n" + "1,a\n" * 100_000
    table = opened(start + "1.5,b\n#2,c\nNA,d\n")
    assert (table.n_rows, kind_of(table, "x")) == (100_003, "text")
    assert kind_of(opened(start + "1.5,b\nNA,d\n"), "x") == "numbers"
    assert numbers(opened(start + "1.5,b\n"), "x")[-1] == 1.5
    with pytest.raises(ValueError, match="line 100002 has fewer cells"):
        opened(start + "1\n")


@pytest.mark.parametrize("stray", ["12 kg", "$5 off", '"1,23,4"'])
def test_a_stray_value_among_numbers_is_not_taken_for_a_category(opened, stray):
    with pytest.raises(ValueError, match=r"column 'spend' .* holds"):
        contents(opened(CLEAN.replace(",7.5,", f",{stray},")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,A \n1,2\n", "two columns named 'A'"),
        ("a," * 20_000 + "\n" + "1," * 20_000 + "\n", "limit of 2,000"),
        ("a,b\n1," + "x" * 3_000_000 + "\n", "limit of 2,000,000 bytes"),
    ],
    ids=range(5),
)
def test_refusals(opened, text, message):
    with pytest.raises(ValueError, match=message):
        opened(text)


def test_a_misspelt_name_gets_the_nearest(opened):
    with pytest.raises(ValueError, match="no column 'spnd'; did you mean 'spend'"):
        numbers(opened(CLEAN), "spnd")


def test_folders_and_globs(tmp_path):
    for part in range(3):
        (folder := tmp_path / "parts" / f"arm={part}").mkdir(parents=True)
        pd.DataFrame({"x": [part + (0.5 if part else 0)]}).to_parquet(folder / "a.parquet")
        (tmp_path / f"{part}.csv.gz").write_bytes(gzip.compress(f"x,y\n{part},1\n".encode()))
    (tmp_path / "parts" / "_SUCCESS").touch()
    table = Source(tmp_path / "parts")
    assert (numbers(table, "x").tolist(), numbers(table, "arm").tolist()) == (
        [0, 1.5, 2.5],
        [0, 1, 2],
    )
    assert "arm" in Source(tmp_path / "parts" / "*" / "*.parquet")
    assert numbers(Source(tmp_path / "*.csv.gz"), "x").tolist() == [0, 1, 2]
    (tmp_path / "3.csv.gz").write_bytes(gzip.compress(b"y,x\n1,3\n"))
    with pytest.raises(ValueError, match=r"3\.csv\.gz has other columns"):
        Source(tmp_path / "*.csv.gz")
    (folder / "a.parquet").write_bytes((folder / "a.parquet").read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"arm=2.a\.parquet cannot be read"):
        Source(tmp_path / "parts")


def test_cells_come_out_as_they_went_in_but_formulas_stay_text(opened, tmp_path):
    lines = ['id,"a""b",,,=1+1', "00123,Yes, x ,-1.5,=1+1", '1e5,"p,q",,+49 30,@x', "7,NA,-,-3%,ok"]
    table = opened("\n".join(lines) + "\n")
    assert write_beside(table, np.array([-1.0, 2, 3]), tmp_path / "out.csv") == 3
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        'id,"a""b",,,\'=1+1,new',
        "00123,Yes, x ,-1.5,'=1+1,-1.0",
        '1e5,"p,q",,+49 30,\'@x,2.0',
        "7,NA,-,-3%,ok,3.0",
    ]
    write_beside(table, np.arange(3), tmp_path / "out.parquet", np.arange(3) != 1, "new")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written[["id", 'a"b', "=1+1", "new"]].to_numpy().tolist() == [
        ["7", "NA", "ok", 2],
        ["00123", "Yes", "=1+1", 0],
    ]


@pytest.mark.parametrize("name", ["out.tsv.gz", "out.parquet"])
@pytest.mark.parametrize("reverse", [False, True])
def test_many_rows_keep_their_order(opened, tmp_path, name, reverse):
    rows = np.arange(400_000)
    table = opened("a,b\n,\n" + "".join(f"{row},x\n" for row in rows))
    write_beside(table, rows, tmp_path / name, highest_first="new" if reverse else None)
    written = Source(tmp_path / name)
    for column in ("a", "new"):
        np.testing.assert_array_equal(numbers(written, column), rows[::-1] if reverse else rows)


def test_rows_between_two_stray_quotes_are_reported(opened):
    with pytest.warns(UserWarning, match="look like rows"):
        assert opened('a,b,c\n1,2,"\n3,4,x\n5,6,"\n7,8,y\n').n_rows == 2


def test_numbers_that_may_mean_something_else(opened):
    assert kind_of(opened("a,b\n1_2,x\n12,x\n"), "a") == "text"
    assert kind_of(opened("a,b\n1.5,x\n2.5,x\n05,x\n"), "a") == "numbers"
    assert opened("a,b\n" + "1,x\n" * 99 + "unknown,x\n").stray_word("a") == (
        100,
        "unknown",
    )
    with pytest.raises(ValueError, match="separate thousands"):
        numbers(opened("a;b\n950;x\n1.200;x\n"), "a")
