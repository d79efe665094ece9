import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from milift_fast._io import Source

README = Path(__file__).parents[2] / "README.md"
HILLSTROM = "--treatment segment --treated 'Womens E-Mail' --control 'No E-Mail' --outcome"


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_the_readme_s_walk_through(milift, data_file):
    shutil.copy(data_file("hillstrom.csv.gz"), ".")
    lines = re.findall(r"^milift (.*)", README.read_text().replace("\\\n", ""), re.M)
    printed = "".join(milift(line).stdout for line in lines)
    assert "Targeting beats contacting no one" in printed
    (judged,) = re.findall(
        r"<h1>Send Womens E-Mail to these (\d+)%", Path("report.html").read_text()
    )
    listed = (pd.read_csv("list.csv")["action"] == "Womens E-Mail").sum() / 640
    assert listed == pytest.approx(int(judged), abs=1.5)


def test_starbucks(milift, data_file):
    past, new = (data_file(f"starbucks_{part}.csv.gz") for part in ("train", "test"))
    arms = "--outcome purchase --treatment Promotion --treated Yes --control No"
    notes = milift(f"fit '{past}' {arms} --mil-weight 0 --out m.model").stderr
    assert re.findall(r"left out '(\w+)'", notes) == ["ID"]
    milift(f"predict m.model '{new}' --out scores.csv")
    before, after = (pd.read_csv(file, dtype=str) for file in (new, "scores.csv"))
    assert len(after) == 41_650
    assert after.drop(columns="uplift").equals(before)


@pytest.mark.parametrize(
    ("file", "options", "leaks"),
    [
        ("hillstrom.csv.gz", f"{HILLSTROM} visit", ["conversion", "spend"]),
        ("hillstrom.csv.gz", f"{HILLSTROM} spend", ["visit", "conversion"]),
        (
            "criteo_sample.csv.gz",
            "--treatment treatment --outcome visit",
            ["conversion", "exposure", "treatment_group"],
        ),
    ],
)
def test_leaks_stop_the_fit(milift, data_file, file, options, leaks):
    printed = milift(f"fit '{data_file(file)}' {options} --out m.model", fails=True).stderr
    assert re.findall(r"--ignore (\w+)", printed) == leaks


def test_a_last_line_of_spaces_is_passed_over(data_file):
    assert Source(data_file("kdd98_raw_head.csv.gz")).n_rows == 98


def test_the_readme_s_python_prints_what_it_shows(data_file, capsys):
    shutil.copy(data_file("hillstrom.csv.gz"), ".")
    code, shown = re.search(
        r"```py\n(.*?)```\s*```text\n(.*?)```", README.read_text(), re.S
    ).groups()
    exec(code, {})
    # Figures differ a little between processors.
    printed, *passages = (
        " ".join(re.sub(r"-?[\d.]+", "0", text).split())
        for text in (capsys.readouterr().out, *shown.split("..."))
    )
    assert [passage for passage in passages if passage not in printed] == []
