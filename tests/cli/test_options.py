"""Options that are repeated or remembered, and what a console can show."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from milift_fast._cli import main

DESIGN = "test.csv --outcome y --treatment arm"


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"city": random.choice(["東京", "Paris"], 1_000)})
    table["age"] = random.normal(size=1_000)
    table["arm"] = random.integers(0, 2, 1_000)
    table["y"] = 1 * (random.random(1_000) < 0.2 + 0.3 * table.arm)
    table.to_csv("test.csv", index=False)
    table.assign(gift=table.y * random.uniform(5, 20, 1_000)).to_csv("gifts.csv", index=False)


def test_an_option_that_is_given_twice_is_named(milift):
    said = milift(f"effect {DESIGN} --by city --by age --outcome=age", fails=True).output
    assert "--outcome is given twice" in said


def test_a_console_that_lacks_a_letter_shows_its_escape():
    result = CliRunner(charset="cp1252").invoke(main, f"effect {DESIGN} --by city")
    assert result.exit_code == 0
    assert r"\u6771\u4eac" in result.stdout


def test_a_model_remembers_its_currency_and_is_no_mailing(milift):
    money = "--value 10 --cost 1"
    milift(f"fit {DESIGN} {money} --currency CHF --max-steps 20 --out m.model")
    decide = f"decide m.model test.csv {money} --out list.csv"
    assert " CHF in total" in milift(decide).stdout
    assert "Spend: $" in milift(f"{decide} --currency $").stdout
    said = milift("mail --model m.model test.csv --cost 1 --out list.csv", fails=True).output
    assert "m.model is an uplift model" in said


def test_decide_states_the_response_rate_of_a_mailing(milift):
    listing = "test.csv --cost 1 --out list.csv"
    milift(f"mail gifts.csv {listing} --responded y --amount gift --save-model m.model")
    rate = pd.read_csv("test.csv").y.mean()
    assert f"response rate of {rate:.2%}" in milift(f"decide m.model {listing}").stdout
