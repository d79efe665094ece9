import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from milift_fast._cli import main
from milift_fast._reproduce import paper, runs, tables

SETUP_OF, FIT = runs.Setup.of, runs.trained_model


@pytest.fixture
def reproduce(monkeypatch, tmp_path):
    """Runs the command on a few rows and steps."""

    def tiny(*arguments):
        return dataclasses.replace(SETUP_OF(*arguments), max_rows=2_000, max_steps=2)

    monkeypatch.setattr(runs.Setup, "of", tiny)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(
        main, ["reproduce", "--repeats", "2", *line.split()], catch_exceptions=False
    )


def test_all_tables_stand_beside_the_published_ones(reproduce):
    printed = reproduce("simulated-criteo --reduced").stdout
    assert re.search(r"^GANITE \+ MIL .* 9\.74 ± 0\.02$", printed, re.M)
    assert re.search(r"^bags of 64, alpha 0.001 .* 7\.11 ± 0\.19$", printed, re.M)
    assert re.search(r"^bag loss alone .* 8\.89 ± 0\.79$", printed, re.M)
    assert "this run does not test them" in printed
    results = json.loads(Path("reproduce-simulated-criteo-reduced.json").read_text())["results"]
    assert len(results) == 28 + 1
    assert results["tm"]["0"] != results["tm"]["1"]


def test_the_full_setting_starts_and_resumes_to_the_same_results(reproduce, monkeypatch):
    line, recipes = "simulated-lenta --table 4 --out", []
    reproduce(f"{line} unbroken.json")

    def interrupted(data, recipe):
        recipes.append(recipe)
        if len(recipes) == 6:
            raise KeyboardInterrupt
        return FIT(data, recipe)

    monkeypatch.setattr(runs, "trained_model", interrupted)
    assert reproduce(f"{line} resumed.json").exit_code == 1
    assert reproduce(f"{line} resumed.json").exit_code == 0
    assert len(recipes) == 8 + 1
    assert recipes[0].d_hidden == (1024, 512, 256)
    assert Path("resumed.json").read_text() == Path("unbroken.json").read_text()


def test_other_files_are_never_overwritten(reproduce, data_file):
    shutil.copy(data_file("hillstrom.csv.gz"), "h.csv.gz")
    line = "hillstrom --file h.csv.gz --table 4 --out"
    assert "published, Criteo" in reproduce(f"{line} out.json --reduced").stdout
    assert "other data or settings" in reproduce(f"{line} out.json").stderr
    assert "no results to resume" in reproduce(f"{line} h.csv.gz").stderr


def test_format_1_still_resumes(tmp_path):
    out = shutil.copy(Path(__file__).parents[1] / "fixtures" / "reproduce_v1.json", tmp_path)
    stored = json.loads(Path(out).read_text())
    setup = runs.Setup.of("simulated-criteo", reduced=True)
    assert runs.run(setup, None, [paper.Variant()], 2, Path(out)) == stored


def test_the_paper_s_settings():
    lenta, criteo = (runs.Setup.of(name, reduced=False) for name in ("lenta", "criteo"))
    assert (lenta.learning_rate, lenta.max_steps) == (1e-3, 10_000)
    assert (criteo.learning_rate, criteo.max_steps) == (1e-4, 40_000)
    assert [paper.table_rows(2, like)["SDR + MIL"].mil_weight for like in ("Lenta", "Criteo")] == [
        0.01,
        0.001,
    ]


def test_the_paired_margin_is_student_s():
    differences = np.array([0.5, 0.9, 0.2, 0.7, 0.6])
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    assert tables.paired_change(differences) == f"+0.58 ± {(high - low) / 2:.2f}*"


def test_true_auuc_of_two_rows():
    found = runs.against_truth(np.array([1.0, 0.0]), np.array([0.4, 0.0]))
    assert found == pytest.approx({"true_auuc": 0.15, "effect_rmse": 0.18**0.5})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulated-lenta --file any.csv", "reads no file"),
        ("lenta --targets any.csv", "are for kdd98"),
    ],
)
def test_flags_that_do_not_fit_the_data_are_usage_errors(reproduce, line, message):
    Path("any.csv").touch()
    result = reproduce(line)
    assert result.exit_code == 2
    assert message in result.stderr
