import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from milift_fast._cli import main
from milift_fast._reproduce import donors


@pytest.fixture
def reproduce(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(
        main, ["reproduce", "kdd98", "--repeats", "2", *line.split()], catch_exceptions=False
    )


@pytest.fixture
def cup(reproduce):
    """Simulated rows in the layout of the cup's three files."""
    random = np.random.default_rng(0)
    names = ["INCOME", "FISTDATE", "LASTDATE", "RFA_2F", "NGIFTALL", "NUMPROM", "LASTGIFT"]
    table = pd.DataFrame(random.integers(1, 40, (400, 7)), columns=names)
    table = table.assign(**{f"RAMNT_{number}": np.nan for number in range(3, 25)})
    table = table.assign(RAMNT_3=4, RAMNT_9=table["LASTGIFT"], ZIP="00123", CONTROLN=range(400))
    table["PEPSTRFL"] = random.choice(["X", " "], 400)
    gave = random.random(400) < 0.1
    targets = table[["CONTROLN"]].assign(TARGET_B=1 * gave, TARGET_D=gave * table["LASTGIFT"])
    table.merge(targets)[:250].to_csv("lrn.txt", index=False)
    table[250:].to_csv("val.txt", index=False)
    targets[250:][::-1].to_csv("targets.txt", index=False)
    return table.merge(targets)


def test_the_cup_s_own_files(reproduce, cup):
    printed = reproduce("--file lrn.txt --test-file val.txt --targets targets.txt").stdout
    assert re.search(r"^mean of all three .* 14,877 .* 15,339 .* 13,515$", printed, re.M)
    assert "in total for 150 people" in printed
    record = json.loads(Path("reproduce-kdd98.json").read_text())
    assert record["everyone"]["value"] == pytest.approx((cup["TARGET_D"][250:] - 0.68).sum())
    assert len(record["profits"]) == 15
    features = donors.learning_set(Path("lrn.txt")).X
    assert features["recent average gift"].tolist() == ((4 + cup["LASTGIFT"][:250]) / 2).tolist()
    assert features["star donor"].tolist() == (cup["PEPSTRFL"][:250] == "X").tolist()


def test_the_sample_is_weighted_up_to_the_learning_set(data_file):
    sample = donors.learning_set(data_file("kdd98_donors.parquet"))
    assert sample.weight @ (sample.amount - 0.68) == pytest.approx(10_788.54, abs=0.01)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--file lrn.txt --test-file val.txt", "with both --test-file and --targets"),
        ("--file lrn.txt --reduced", "one table and one setting"),
        ("--file val.txt", "has no column 'TARGET_B'"),
        ("--file lrn.txt --out val.txt", "choose another --out"),
        ("--file lrn.txt --out absent/results.json", "create it first"),
    ],
)
def test_mistakes(reproduce, cup, line, message):
    result = reproduce(line)
    assert result.exit_code
    assert message in result.stderr
