import gzip
import re

import numpy as np
import pytest
from click.testing import CliRunner

from milift_fast._cli import main


def demo(*arguments):
    result = CliRunner().invoke(
        main, ["demo", "--paper", *map(str, arguments)], catch_exceptions=False
    )
    rows = re.findall(r"^(random targeting|TARNet.*?) +(?:AUUC )?(0\.\d+)", result.stdout, re.M)
    return result, [float(auuc) for _, auuc in rows]


def test_the_demo_shows_the_default_model_s_verdict_and_profit(milift):
    printed = milift("demo").stdout
    assert "simulated" in printed
    assert "a profit of" in printed
    assert "Targeting beats contacting no one, contacting everyone and a random" in printed


def test_the_built_in_campaign_is_called_simulated_and_both_models_beat_random():
    result, (random, plain, with_bags) = demo()
    assert "simulated" in result.stdout
    assert min(plain, with_bags) > random + 0.005


def test_hillstrom_over_ten_splits(data_file):
    file = data_file("hillstrom.csv.gz")
    means = np.mean([demo("--hillstrom", file, "--seed", seed)[1] for seed in range(10)], axis=0)
    assert means == pytest.approx([0.0226, 0.030, 0.030], abs=0.0015)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("segment,visit", "arm,visit", "no column 'segment'"),
        ("142.44", "14x2", r"column 'history' .* holds '14x2'"),
        ("No E-Mail", "Letter", "'Letter' in data row 2"),
        ("142.44", "142,44,1", "line 2 has more cells"),
    ],
)
def test_a_bad_file_gets_a_message(data_file, tmp_path, old, new, message):
    text = gzip.decompress(data_file("hillstrom.csv.gz").read_bytes()).decode()
    (tmp_path / "bad.csv").write_text(text.replace(old, new, 1))
    result, _ = demo("--hillstrom", tmp_path / "bad.csv")
    assert result.exit_code == 1
    assert re.search(message, result.stderr)
