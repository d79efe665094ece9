"""Real databases. Each loads a table, and gives a function that runs an expression on its rows."""

import contextlib
import os
import shutil
import sqlite3
import subprocess

import duckdb
import pandas as pd
import pytest

ZONE = "Asia/Kolkata"  # of each session, which must not matter
TYPES = {
    "duckdb": {"single": "FLOAT"},
    "postgres": {"single": "REAL", "double": "DOUBLE PRECISION"},
    "sqlite": {"text": "TEXT COLLATE NOCASE", "single": "REAL", "interval": None},
    "spark": {
        "text": "STRING",
        "single": "FLOAT",
        "timestamp": "TIMESTAMP_NTZ",
        "timestamptz": "TIMESTAMP",
        "interval": "INTERVAL SECOND",
    },
    "mysql": {"single": "FLOAT", "timestamp": "DATETIME(6)", "timestamptz": None, "interval": None},
}


class Rejected(Exception):
    pass


def literal(value, engine):
    """Written without the product's help."""
    if value is None or (value != value and engine in ("sqlite", "mysql")):
        return "NULL"
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, pd.Timedelta):
        seconds = value.total_seconds()
        return f"INTERVAL '{seconds}' SECOND" if engine == "spark" else f"'{seconds} seconds'"
    text = str(value).replace("nan", "NaN") if isinstance(value, float) else str(value)
    if engine in ("spark", "mysql"):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return "'" + text.replace("'", "''") + "'"


class Engine:
    def __init__(self, name, run):
        self.name = name
        self.run = run

    def type_of(self, kind):
        return TYPES[self.name].get(kind, kind)

    def answers(self, expressions, column, kind, values):
        """For each expression, its value in each row, as text."""
        mark = "`" if self.name in ("spark", "mysql") else '"'
        column = mark + column.replace(mark, 2 * mark) + mark
        rows = ", ".join(f"({n}, {literal(value, self.name)})" for n, value in enumerate(values))
        if self.name == "spark":
            cells = f"SELECT n, CAST(v AS {self.type_of(kind)}) {column} FROM VALUES {rows} r(n, v)"
            setup = [f"CREATE OR REPLACE TEMPORARY VIEW t AS {cells}"]
        else:
            setup = [
                "DROP TABLE IF EXISTS t",
                f"CREATE TABLE t (n INTEGER, {column} {self.type_of(kind)})",
                f"INSERT INTO t VALUES {rows}",
            ]
        found = self.run(setup, f"SELECT {', '.join(expressions)} FROM t ORDER BY n")
        return [list(map(str, answers)) for answers in zip(*found, strict=True)]


def _in_process(execute, errors):
    def run(setup, query):
        for statement in setup:
            execute(statement)
        try:
            return execute(query)
        except errors as error:
            raise Rejected(str(error)) from None

    return run


def _by_client(command, opening):
    def send(statements):
        script = ";\n".join([opening, *statements]).encode()
        return subprocess.run(command, input=script, capture_output=True, check=False)

    def run(setup, query):
        loaded = send(setup)
        assert not loaded.returncode, loaded.stderr
        done = send([query])
        if done.returncode:
            raise Rejected(done.stderr.decode())
        return [line.split("\t") for line in done.stdout.decode().splitlines()]

    return run


@contextlib.contextmanager
def started(name):
    folder = os.environ.get("MILIFT_TEST_DATABASES")
    if name == "duckdb":
        with duckdb.connect() as database:
            database.execute(f"SET TimeZone = '{ZONE}'")
            yield _in_process(lambda sql: database.execute(sql).fetchall(), duckdb.Error)
    elif name == "sqlite":
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            yield _in_process(lambda sql: database.execute(sql).fetchall(), sqlite3.Error)
    elif not folder:
        pytest.skip(f"{name} is slow to start; `make test-sql` runs it")
    elif name == "postgres":
        command = ["psql", "-XqAt", "-F\t", "-vON_ERROR_STOP=1", f"-h{folder}", "-Utest"]
        opening = f"SET client_encoding = 'UTF8'; SET TIME ZONE '{ZONE}'"
        yield _by_client([*command, "postgres"], opening)
    elif name == "mysql":
        command = ["mysql", "--no-defaults", "-NBr", "--binary-mode", "-uroot"]
        opening = "SET NAMES utf8mb4; CREATE DATABASE IF NOT EXISTS test;\nUSE test"
        yield _by_client([*command, f"--socket={folder}/mysql.sock"], opening)
    else:
        with _spark() as run:
            yield run


@contextlib.contextmanager
def _spark():
    sql = pytest.importorskip("pyspark.sql", reason="the extra 'spark' is absent")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later")
    from pyspark.errors import PySparkException

    settings = {"spark.ui.enabled": False, "spark.sql.session.timeZone": ZONE}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local[1]").config(map=settings)
        with builder.getOrCreate() as spark:
            yield _in_process(lambda query: spark.sql(query).collect(), PySparkException)
