import json
import re
import shlex

import duckdb
import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from tests.reference.offers import offer_test

ARMS = ["=big", "Women's offer"]
TEST = "test.csv --outcome y --treatment arm --control none"
MONEY = '--value 10 --cost 0.3 --cost "women\'s OFFER=0.4"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory, milift):
    test, path = (
        offer_test(np.random.default_rng(0), 12_000, 3, 1.5, 5),
        tmp_path_factory.mktemp("a"),
    )
    customers = pd.DataFrame(test.X.round(3)).add_prefix("x")
    customers.assign(y=test.y, arm=np.array(["none", *ARMS])[test.arm]).to_csv(
        path / "test.csv", index=False
    )
    customers[:6_000].to_csv(path / "customers.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        said = milift(f"fit {TEST} {MONEY} --currency $ --out m --report page.html").stdout
        (path / "said").write_text(said)
        yield path


def test_evaluate_repeats_what_fit_said(folder, milift):
    (decision,) = re.findall(r"Send .*", (folder / "said").read_text())
    assert all(arm in decision for arm in ARMS)
    assert decision in milift(f"evaluate test.csv --model m {MONEY} --currency $").stdout


def test_streaming_gives_the_same_profit(folder, milift):
    line = f"evaluate test.csv --model m {MONEY} --budget 900 --json --memory-limit"
    whole, streamed = (json.loads(milift(f"{line} {size}").stdout) for size in ("1GB", "10MB"))
    assert streamed["streamed"]
    chosen = [own["profit_per_customer"]["model"]["chosen"] for own in (whole, streamed)]
    assert [chosen[0][key] for key in ("value", "se")] == pytest.approx(
        [chosen[1]["value"], chosen[1]["se"]]
    )


@pytest.mark.parametrize("limit", [{}, {"budget": 500}, {"max_contacts": 70}])
def test_the_list_is_that_of_allocate_from_a_model_or_its_scores(folder, milift, limit):
    flags = " ".join(f"--{name.replace('_', '-')} {total}" for name, total in limit.items())
    customers = pd.read_csv("customers.csv")
    actions = mf.policy.allocate(
        mf.load("m").predict(customers), value=10, cost=[0.3, 0.4], **limit
    )
    expected = customers.assign(action=np.array(["", "'=big", ARMS[1]])[actions])[actions > 0]
    milift("predict m customers.csv --out scores.csv")
    for source in ("m customers.csv", "scores.csv --score uplift"):
        milift(f"decide {source} {MONEY} {flags} --out list.csv")
        found = pd.read_csv("list.csv")
        assert found["expected_profit"].is_monotonic_decreasing
        assert {*found[list(expected)].itertuples(index=False)} == {
            *expected.itertuples(index=False)
        }


def test_decide_gives_the_command_that_judges_its_list(folder, milift):
    assert "judged with" not in milift(f"decide m customers.csv {MONEY} --out list.csv").stderr
    note = milift(f"decide m customers.csv {MONEY} --budget 300 --out list.csv").stderr
    command = note.splitlines()[-1].strip()
    assert shlex.split(command)[-2:] == ["--budget", "600"]
    assert "The budget for these rows is $1" in milift(command.removeprefix("milift ")).stdout


def test_scores_and_effects_by_arm(folder, milift):
    each = '--score =big=x0 --score "Women\'s offer=x1"'
    found = json.loads(milift(f"evaluate {TEST} {each} --json").stdout)
    assert [own["arm"] for own in found["arms"]] == ARMS
    assert found["verdict"] == "better"
    effects = json.loads(milift(f"effect {TEST} --by x1 --json").stdout)["effects"]
    means = pd.read_csv("test.csv").groupby("arm")["y"].mean()
    assert [own["ate"]["value"] for own in effects] == pytest.approx(means[ARMS] - means["none"])


def test_a_rule_is_judged_beside_the_model_and_runs_as_sql(folder, milift):
    found = json.loads(
        milift(f"rule {TEST} {MONEY} --sql rule.sql --report rule.html --json").stdout
    )
    assert found["profit_per_customer"]["rule"]["chosen"]["low"] > 0
    query = f"SELECT DISTINCT {(folder / 'rule.sql').read_text()} FROM 'customers.csv'"
    assert {row[0] for row in duckdb.sql(query).fetchall()} >= set(ARMS)
    limited = json.loads(milift(f"rule {TEST} {MONEY} --max-contacts 2400 --json").stdout)
    assert 0.02 < sum(limited["offers"]["rule"]["shares"]) < 0.23


def test_one_treated_arm_may_be_picked(folder, milift):
    result = milift(
        f"fit {TEST} --treated =big --value 10 --cost =big=0.3 --out one --max-steps 30"
    )
    assert "rows of other arms" in result.stderr
    milift("decide one customers.csv --value 10 --cost =big=0.3 --out list.csv")
    assert list(pd.read_csv("list.csv"))[-3:] == ["x4", "uplift", "expected_profit"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fit {TEST.replace('none', 'nobody')} --out n", "--control is 'nobody', but column"),
        (
            f"fit {TEST} --value 1 --cost =big=1 --out n",
            "--cost is missing for arm \"Women's offer",
        ),
        (f"fit {TEST} --value 1 --cost gift=1 --out n", "'gift=1', which names no treated arm"),
        (f"fit {TEST} --value 1 --cost 1 --cost 2 --out n", "is both 1 and 2; name the arms"),
        (f"fit {TEST} --propensity x0 --out n", "--propensity LABEL=COL"),
        (f"evaluate {TEST} --score x0", "no column 'x0_=big'"),
        ("evaluate test.csv --model m --treated =big", "the model is for '=big', \"Women's"),
        ("decide customers.csv --value 1 --cost 1 --out l.csv", "MODEL and FILE, or FILE and"),
    ],
)
def test_errors_name_the_arm(folder, milift, line, message):
    assert message in milift(line, fails=True).stderr
