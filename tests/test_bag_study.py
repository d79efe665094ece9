"""The benchmark `benches.study_bags`, on a few rows and steps."""

import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from benches import plain_networks, study_bags

FIXTURES = Path(__file__).parent / "fixtures"
LINE = "simulated-campaign --reduced --repeats 2"
DEFAULT_OUT = Path("reproduce-simulated-campaign-study-reduced.json")


@pytest.fixture
def study(monkeypatch, tmp_path):
    monkeypatch.setitem(study_bags.SIZES, "reduced", (600, 4))
    monkeypatch.delitem(plain_networks.NETWORKS, "paper-size")
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(study_bags.main, line.split(), catch_exceptions=False)


def test_it_runs_and_resumes(study, monkeypatch):
    printed = study(LINE).stdout
    saved = DEFAULT_OUT.read_text()
    assert saved.count("weight decay") == 4
    monkeypatch.setattr(torch.optim, "Adam", None)
    assert study(LINE).stdout == printed
    assert DEFAULT_OUT.read_text() == saved


def test_a_file_of_the_former_command_resumes(study, monkeypatch):
    shutil.copy(FIXTURES / "bag_study_v1.json", DEFAULT_OUT)
    monkeypatch.setattr(torch.optim, "Adam", None)
    assert "calibration slope" in study(LINE).stdout
    assert DEFAULT_OUT.read_text() == (FIXTURES / "bag_study_v1.json").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("starbucks", "name your copy in --file"),
        ("simulated-lenta --file stored.json", "reads no file"),
        ("simulated-lenta --reduced --out stored.json", "other data or settings"),
    ],
)
def test_mistakes(study, line, message):
    shutil.copy(FIXTURES / "bag_study_v1.json", "stored.json")
    result = study(line)
    assert result.exit_code
    assert message in result.stderr
