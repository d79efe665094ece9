"""A rule's SQL gives every row the action of `predict`, or the engine rejects it."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
import sqlglot

import milift_fast as mf
from milift_fast.policy import DIALECTS, PolicyTree
from tests.policy.engines import TYPES, Engine, Rejected, started

COLUMN = 'So "called" `a`'
ACTIONS = ["no one", "Women's \\n é\\"]
READ_DOUBLE_QUOTES = "duckdb", "postgres", "sqlite"


def times(*texts, zone=None):
    moments = [pd.Timestamp(text, tz="UTC" if zone else None) for text in texts]
    return [moment.tz_convert(zone) if zone else moment for moment in moments]


def days(*numbers):
    return [datetime.date(2024, 1, number) for number in numbers]


def hours(*numbers):
    return [pd.Timedelta(hours=number) for number in numbers]


NEW_YEAR = "2023-12-31 20:00", "2023-12-31 23:59:59.5", "2024-01-01", "2024-01-01 03:00"
NOON = "2024-01-02 11:59:59", "2024-01-02 12:00", "2024-01-02 13:00"
SINGLES = np.float32([0.1, 0.2, 0.05, 0.7]).tolist()

# The column's type; training values that are contacted, and that are not; and new values.
CASES = {
    "blank": ("text", [""], ["gold", "tin"], ["", " ", "\t", "gold", "nan"]),
    "spelling": ("text", ["gold"], ["tin", "zinc"], [" GOLD ", "Gold\xa0", "gold\r\n", "göld", ""]),
    "words": ("text", ["New York"], ["a", "b"], ["new   york", "NEW\tYORK", "newyork"]),
    "told apart": ("text", ["gold"], ["GOLD", "tin"], ["gold ", "GOLD", "Gold", " GOLD"]),
    "padding told apart": ("text", ["a "], ["a", "b"], ["a ", "a", "A ", " a"]),
    "accents": ("text", ["Évry"], ["Evry", "b"], ["évry", "ÉVRY", "E\u0301vry", "evry"]),
    "sharp s": ("text", ["Straße"], ["a", "b"], ["STRASSE", "straße", "strase"]),
    "quotes": ("text", ["O'B\\", 'a"\\n{x}%'], ["a", "b", "c"], ["O'B", "OB\\", 'a"\n{x}%']),
    "codes": ("integer", ["10001"], ["E1", "N7"], [10001, 10002]),
    "double": ("double", [0.1], [0.2], [0.1, np.nextafter(0.1, 1).item(), np.nan, -1e300]),
    "single": ("single", [0.1], [0.2], [*SINGLES, np.nan]),
    "long cut": ("double", [0.1 + 0.2], [0.3000000000000001], [0.3, 0.1 + 0.2, 0.3000000000000001]),
    "integer": ("integer", [-7, -3], [2, 5], [-3, 0, 1, 2]),
    "only missing": ("double", [np.nan], [1.5, 2.5], [np.nan, 0.0, 9.0]),
    "boolean": ("boolean", [False], [True], [True, False]),
    "boolean as integer": ("integer", [False], [True], [0, 1, 2]),
    "boolean as double": ("double", [False], [True], [0.0, 1.0, np.nan]),
    "date": ("date", days(1, 2), days(3), days(1, 2, 3, 4)),
    "date at noon": ("date", times(NOON[0]), times(NOON[1]), days(1, 2, 3)),
    "time": ("timestamp", times("2023-06-01"), times("2024-02-01"), times(*NEW_YEAR)),
    "time at noon": ("timestamp", times(NOON[0]), times(NOON[1]), times(*NOON)),
    "zoned": (
        "timestamptz",
        times("2023-06-01"),
        times("2024-02-01"),
        times(*NEW_YEAR, zone="America/New_York"),
    ),
    "interval": ("interval", hours(1, 40), hours(60), hours(-1, 47.99, 48, 48.01, 9_000)),
}


def trees_for(contacted, others):
    """One that never met a missing value, and one for each side that those can take."""
    for more, fewer in (([], []), ([None], []), ([], [None])):
        rows = [{COLUMN: value} for value in contacted + more + others + fewer]
        gains = [1] * len(contacted + more) + [-1] * len(others + fewer)
        yield PolicyTree(1).fit(rows, np.c_[np.zeros(len(rows)), gains], action_names=ACTIONS)


@pytest.fixture(scope="module", params=TYPES)
def engine(request):
    with started(request.param) as run:
        yield Engine(request.param, run)


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "unnamed"])
@pytest.mark.parametrize("case", CASES)
def test_every_row_gets_the_action_of_predict(engine, case, is_named):
    kind, contacted, others, new = CASES[case]
    trees = list(trees_for(contacted, others))
    dialect = engine.name if is_named else None
    if kind == "interval" and is_named and not engine.type_of(kind):
        with pytest.raises(ValueError, match="number of days"):
            trees[0].to_sql(dialect=dialect)
        return
    if not engine.type_of(kind):
        pytest.skip(f"{engine.name} has no such type")
    new = [*new, *(contacted + others if kind == "text" else []), None]
    expressions = [tree.to_sql(labels=True, dialect=dialect) for tree in trees]
    is_zoned_text = (engine.name, kind) == ("sqlite", "timestamptz")
    if not is_named and (engine.name not in READ_DOUBLE_QUOTES or is_zoned_text):
        with pytest.raises(Rejected):
            engine.answers(expressions, COLUMN, kind, new)
        return
    rows = [{COLUMN: value} for value in new]
    wanted = [[ACTIONS[action] for action in tree.predict(rows)] for tree in trees]
    assert any(len(set(actions)) == 2 for actions in wanted)
    assert engine.answers(expressions, COLUMN, kind, new) == wanted


@pytest.mark.parametrize(
    "written",
    [["$950", "$1,150.50"], ["950.5", "1,150"], ["5%", "12%"], ["13/03/2024", "03/04/2025"]],
)
def test_amounts_and_dates_that_are_written_as_text_stop_the_query(engine, written):
    tree = next(trees_for(written[:1], written[1:]))
    assert tree.to_dict()["tree"]["condition"]["kind"] != "text"
    for dialect in (engine.name, None):
        with pytest.raises(Rejected):
            engine.answers([tree.to_sql(dialect=dialect)], COLUMN, "text", written)


def test_a_rule_with_no_question(engine):
    tree = PolicyTree(0).fit([[1]], [[0, 1]], action_names=ACTIONS)
    sql = tree.to_sql(labels=True, dialect=engine.name)
    assert engine.answers([sql], "a", "integer", [1]) == [ACTIONS[1:]]


def test_a_column_that_the_table_lacks_stops_the_query(engine):
    sql = next(trees_for(["a"], ["b"])).to_sql(dialect=engine.name)
    with pytest.raises(Rejected):
        engine.answers([sql], "other", "text", ["a"])


def test_a_report_has_its_sql_in_the_dialect(tmp_path):
    random = np.random.default_rng(0)
    tier, arm = random.choice(["", "gold", "tin"], 600), random.integers(2, size=600)
    y = random.random(600) < 0.4 + 0.5 * arm * (tier == "")
    test = mf.Experiment(
        pd.DataFrame({"tier": tier, "arm": arm, "y": y}), outcome="y", treatment="arm"
    )
    files = {"sql": tmp_path / "rule.sql", "report": tmp_path / "rule.html"}
    rule = test.rule(value=10, cost=2, depth=1, dialect="spark", **files)
    assert rule.tree.predict([{"tier": tier} for tier in (None, "", "gold")]).tolist() == [1, 1, 0]
    for text in (
        *(path.read_text("utf-8") for path in files.values()),
        json.dumps(rule.report.to_dict()),
    ):
        assert "CAST(`tier` AS STRING)" in text


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_dialects_that_cannot_be_run_parse(dialect):
    for kind, contacted, others, _ in CASES.values():
        if kind == "interval" and not DIALECTS[dialect].within:
            continue
        sql = next(trees_for(contacted, others)).to_sql(labels=True, dialect=dialect)
        parsed = sqlglot.parse_one(sql, dialect)
        assert {column.name for column in parsed.find_all(sqlglot.exp.Column)} == {COLUMN}
        assert ACTIONS[1] in {text.name for text in parsed.find_all(sqlglot.exp.Literal)}


def test_an_unknown_dialect():
    with pytest.raises(ValueError, match="dialect is 'oracle'; use one of 'duckdb'"):
        next(trees_for([1], [2])).to_sql(dialect="oracle")
