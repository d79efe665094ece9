import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

EVALUATE = "evaluate a.csv --outcome y --treatment arm --score score --json"


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    score, y = np.random.default_rng(0).random((2, 1_000))
    return pd.DataFrame({"score": score, "y": (900 * y).round(), "arm": np.arange(1_000) % 2})


def test_missing_outcomes(milift, rows):
    rows.assign(y=rows["y"].mask(rows.index % 8 == 3)).to_csv("a.csv", index=False, na_rep="NA")
    said = milift(EVALUATE, fails=True).stderr
    assert "125 rows (0 of 500 control rows, 125 of 500 treated rows)" in said
    assert json.loads(milift(f"{EVALUATE} --drop-missing").stdout)["verdict"] == "withheld"
    rows.assign(y=rows["y"].mask(rows.index < 100)).to_csv("a.csv", index=False)
    dropped = json.loads(milift(f"{EVALUATE} --drop-missing").stdout)
    rows[100:].to_csv("a.csv", index=False)
    assert dropped["scores"] == json.loads(milift(EVALUATE).stdout)["scores"]
    assert not dropped["findings"]


def test_points_between_thousands(milift, rows):
    rows["y"] += 300
    rows.to_csv("a.csv", index=False)
    clean = json.loads(milift(EVALUATE).stdout)["scores"]
    rows["y"] = rows["y"].map("{:,.0f}".format).str.replace(",", ".")
    rows.to_csv("a.csv", index=False, sep="\t", decimal=",", encoding="cp1252")
    rows.to_csv("b.csv", index=False)
    assert "--thousands ." in milift(EVALUATE.replace("a.csv", "b.csv"), fails=True).stderr
    assert (
        json.loads(milift(f"{EVALUATE} --thousands . --encoding cp1252").stdout)["scores"] == clean
    )
    assert "no encoding of text" in milift(f"{EVALUATE} --encoding zip", fails=True).stderr


def test_identifiers_and_changed_cells_are_announced(milift, rows):
    rows.assign(userid=np.arange(1_000) ** 2, amountpaid=np.arange(1_000)[::-1] ** 2).to_csv(
        "a.csv", index=False
    )
    said = milift("fit a.csv --outcome y --treatment arm --out m --max-steps 5").stderr
    assert ("left out 'userid'" in said, "amountpaid" in said) == (True, False)
    rows.assign(phone="+44 20 7946 0958", note=["=1+1", "ok"] * 500).to_csv("a.csv", index=False)
    assert (
        "formulas (500)"
        in milift("decide a.csv --score score --value 1 --cost 0 --out b.csv").stderr
    )
    assert set(pd.read_csv("b.csv")["phone"]) == {"+44 20 7946 0958"}


@pytest.mark.skipif(sys.platform == "win32", reason="has no such signal")
def test_a_kill_leaves_no_rows_behind(rows, tmp_path):
    rows.to_csv("a.csv", index=False)
    code = f"""
import os
from milift_fast._cli import main
os.fsync = lambda _: os.kill(os.getpid(), {signal.SIGTERM.value})
main("decide a.csv --score score --value 1 --cost 0 --out b.csv".split())
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_features_and_ignore_go_together(milift, rows):
    rows.assign(a=rows.index % 7, b=rows.index % 5).to_csv("a.csv", index=False)
    said = milift(
        "fit a.csv --outcome y --treatment arm --features a,score --ignore b --out m --max-steps 5"
    )
    assert "and 2 features" in said.stdout
