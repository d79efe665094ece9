"""From a simulated campaign's file to a list and a report."""

import base64
import contextlib
import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from examples.donor_mailing import past_mailing

ARMS = "--outcome bought --treatment arm --treated '=1+1' --control None"
QUICK = "--mil-weight 0 --max-steps 60"
HOSTILE = '<script>a"b'


def campaign(n_rows=12_000, seed=0):
    data = mf.datasets.simulate_campaign(n_rows, treated_rate=0.25, random_state=seed)
    return pd.DataFrame(
        {
            "customer": [f"{row:06}" for row in range(n_rows)],
            "age": data.X[:, 0].round(4),
            HOSTILE: data.X[:, 4].round(4),
            "member": np.where(data.X[:, 5] > 0, "Yes", "No"),
            "country": "NA",
            "arm": np.where(data.treatment, "=1+1", "None"),
            "bought": np.where(data.y, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, milift):
    with contextlib.chdir(path := tmp_path_factory.mktemp("campaign")):
        campaign().to_csv("past.csv", index=False)
        campaign(3_000, 1).assign(postage=np.resize([0.2, 2], 3_000)).to_csv("new.csv", index=False)
        line = f"fit past.csv {ARMS} {QUICK} --out m.model --report r.html --value 10 --cost 1.5"
        return path, milift(line)


@pytest.fixture(autouse=True)
def fitted(folder, monkeypatch):
    monkeypatch.chdir(folder[0])
    return folder[1]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_fit_says_what_it_left_out_and_gives_the_decision_in_a_few_lines(fitted):
    assert "left out 'customer'" in fitted.stderr
    assert "left out 'country', which is constant" in fitted.stderr
    assert "Warning" not in fitted.stderr
    assert "Targeting beats contacting no one, contacting everyone and a random" in fitted.stdout
    assert len(fitted.stdout.splitlines()) < 8


def test_the_report_is_offline_and_keeps_names_as_text():
    page = Path("r.html").read_text()
    assert re.search(r"<body>\s*<h1>Send =1\+1 to these \d+%: ", page)
    assert "<script" not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    pictures = [base64.b64decode(own.removeprefix("data:image/svg+xml;base64,")) for own in sources]
    assert len(pictures) == 7
    assert HOSTILE in "".join(ElementTree.fromstring(pictures[-1]).itertext())


def test_the_training_file_is_scored_on_held_out_rows_only(milift, fitted):
    campaign().to_parquet("copy.parquet")
    for line in ("past.csv", f"copy.parquet {ARMS}"):
        printed = milift(f"evaluate {line} --model m.model --value 10 --cost 1.5").stdout
        assert re.search("only its (3,[56].. held-out rows)", printed)[1] in fitted.stdout
        assert printed.splitlines()[-4:] == fitted.stdout.splitlines()[-4:]
    assert "Scored on 3,000 rows" in milift("evaluate new.csv --model m.model").stdout


def test_training_rows_are_recognised_in_other_files(milift):
    campaign()[::-1].to_csv("reversed.csv", index=False)
    campaign()[:6_000].to_csv("half.csv", index=False)
    assert "would flatter" in milift("evaluate reversed.csv --model m.model", fails=True).stderr
    assert "have twins here" in milift("evaluate half.csv --model m.model").stderr


def test_the_first_release_s_model_still_knows_its_file(milift):
    fixtures = Path(__file__).parents[1] / "fixtures" / "models_v1"
    printed = milift(f"evaluate '{fixtures}/fit.csv' --model '{fixtures}/fit.safetensors'").stdout
    assert "only its 19 held-out rows" in printed


def test_shuffled_arms_prove_nothing(milift):
    table = campaign()
    table.assign(arm=table["arm"].sample(frac=1, random_state=0).to_numpy()).to_csv("null.csv")
    milift(f"fit null.csv {ARMS} --architecture tm --max-steps 300 --out null.model")
    assert "The data can't tell" in milift("evaluate null.csv --model null.model").stdout


def test_predict_copies_every_cell(milift):
    milift("predict m.model new.csv --out scores.csv")
    scores, new = read("scores.csv"), read("new.csv")
    assert scores.drop(columns="uplift").equals(new.replace("=1+1", "'=1+1"))
    wanted = mf.UpliftEstimator.load("m.model").predict(pd.read_csv("new.csv"))
    np.testing.assert_allclose(scores["uplift"].astype(float), wanted, rtol=1e-12)


def test_decide_lists_the_best_first_within_the_budget(milift):
    line = "decide m.model new.csv --value 10 --cost postage --out list.csv --budget"
    printed, chosen = milift(f"{line} 100").stdout, pd.read_csv("list.csv")
    assert chosen["expected_profit"].is_monotonic_decreasing
    np.testing.assert_allclose(chosen["expected_profit"], 10 * chosen["uplift"] - chosen["postage"])
    assert "Wrote 500 of 3,000 rows" in printed
    assert "Spend: 100.00 in total" in printed
    assert f"Forecast profit: {chosen['expected_profit'].sum():,.2f} in total" in printed
    assert "The list is empty" in milift(f"{line} 0.1").stdout
    assert pd.read_csv("list.csv").shape == (0, 10)


@pytest.fixture
def scored():
    data = mf.datasets.simulate_campaign(20_000)
    columns = {"y": data.y, "stayed": 1 - data.y, "t": data.treatment, "good": data.effect}
    table = pd.DataFrame(columns | {"poor": data.X[:, 7], "same": 1.0, "w": 1 + (data.X[:, 8] > 0)})
    table.sort_values(["t", "y"]).to_parquet("scored.parquet")
    return table


def test_json_holds_the_library_s_figures(milift, scored):
    line = "evaluate scored.parquet --outcome y --treatment t --score good --score poor --json"
    found = json.loads(milift(f"{line} --weight w --value 10 --cost 0.5").stdout)
    y, good, t, weighting = scored["y"], scored["good"], scored["t"], {"sample_weight": scored["w"]}
    difference = mf.compare(y, good, scored["poor"], t, **weighting)
    profit = mf.policy.profit(good > 0.05, y, t, value=10, cost=0.5, **weighting)
    earned = found["profit_per_customer"]["good"]
    assert found["comparisons"][0]["auuc_a_less_b"]["low"] == pytest.approx(difference.low, 1e-9)
    assert earned["chosen"]["low"] == pytest.approx(profit.low, 1e-9)
    assert earned["random"]["n_contacts"] == pytest.approx(profit.n_contacts)


@pytest.mark.parametrize("limit", ["--budget 2500", "--max-contacts 5000"])
def test_a_limit_among_ties_favours_no_arm(milift, scored, limit):
    line = f"evaluate scored.parquet --outcome y --treatment t --score same {limit} --value 10"
    earned = json.loads(milift(f"{line} --cost 0.5 --json").stdout)["profit_per_customer"]["same"]
    assert earned["chosen"]["n_contacts"] == pytest.approx(5_000)
    assert earned["over_random"]["p_value"] > 0.01
    assert "not shown to beat" in milift(f"{line} --cost 0.5").stdout


def test_lower_is_better(milift, scored):
    line = "evaluate scored.parquet --treatment t --score good --json --outcome"
    plain, turned = (
        json.loads(milift(f"{line} {own}").stdout) for own in ("y", "stayed --lower-is-better")
    )
    assert turned["scores"] == plain["scores"]
    campaign().replace({"bought": {"yes": "false", "no": "true"}}).to_csv("churn.csv", index=False)
    milift(f"fit churn.csv {ARMS} {QUICK} --lower-is-better --out churn.model")
    printed = milift("evaluate churn.csv --model churn.model --value 10 --cost 1.5 --full").stdout
    assert "better than random" in printed
    assert "Targeting beats contacting no one" in printed
    model, rows = mf.UpliftEstimator.load("churn.model"), campaign()
    churned, arm = rows["bought"] == "no", rows["arm"] == "=1+1"
    X = rows[list(model.feature_names_in_)]
    treated, control = model.predict_outcomes(X)
    assert control[~arm].mean() == pytest.approx(churned[~arm].mean(), abs=0.05)
    np.testing.assert_allclose(model.predict(X), control - treated, atol=1e-12)
    assert model.score(X, churned, arm) == pytest.approx(mf.auuc(~churned, model.predict(X), arm))
    assert model.permutation_importance(X, churned, arm).low[0] > 0
    line = "decide churn.model new.csv --value -10 --cost 1 --out list.csv"
    assert "give a positive --value" in milift(line, fails=True).stderr


def test_score_columns_and_help_need_no_torch(scored):
    code = """
import sys
from milift_fast._cli import main
main(["fit", "--help"], standalone_mode=False)
assert not {"duckdb", "numpy", "pandas"} & set(sys.modules)
line = "evaluate scored.parquet --outcome y --treatment t --score good --report scores.html"
main(line.split(), standalone_mode=False)
assert "torch" not in sys.modules
"""
    assert "Example" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_broken_randomisation_repeats_and_few_responders_warn(milift):
    table, random = campaign(2_000), np.random.default_rng(0)
    table["chance"] = np.where(table["age"] > 0, 0.8, 0.2)
    table["arm"] = np.where(random.random(2_000) < table["chance"], "=1+1", "None")
    table["bought"], table["user_id"] = random.random(2_000) < 0.03, np.arange(2_000) // 2
    table.to_csv("biased.csv", index=False)
    line = f"fit biased.csv {ARMS} {QUICK} --out biased.model"
    printed = milift(line).stderr
    for warning in ("--propensity", "count as one customer's", "little to learn"):
        assert warning in printed
    weighted = milift(f"{line} --propensity chance")
    assert "randomisation" not in weighted.stderr
    again = milift(f"evaluate biased.csv {ARMS} --model biased.model").stdout
    assert again.splitlines()[-1] == weighted.stdout.splitlines()[-1]


def test_other_ways_to_flatter_a_model_are_named(milift, scored):
    assert "would flatter" in milift("predict m.model past.csv --out seen.csv").stderr
    pd.concat([campaign(1_000)] * 2).drop(columns="customer").to_csv("twice.csv", index=False)
    assert (
        "1,000 rows repeat another" in milift(f"fit twice.csv {ARMS} {QUICK} --out x.model").stderr
    )
    line = "evaluate scored.parquet --outcome y --treatment t --score good"
    for money in ("--value y --cost 0.1", "--value 5 --cost t"):
        assert "recorded after the campaign" in milift(f"{line} {money}", fails=True).stderr


def test_rows_of_other_arms_may_hold_anything(milift):
    Path("arms.csv").write_text("y,t,s,w\n1,a,1,1\n0,b,2,1\npending,c,x,\n0,a,3,2\n")
    line = (
        "evaluate arms.csv --outcome y --treatment t --treated a --control b --score s --weight w"
    )
    assert "Scored on 3 rows" in milift(line).stdout


def test_mail(milift):
    people, responded, amount = past_mailing(1_500, 0)
    people.assign(gave=responded, gift=amount.where(responded)).to_csv("mailed.csv", index=False)
    people.to_parquet("people.parquet")
    line = (
        "mail mailed.csv people.parquet --responded gave --amount gift --cost 0.68 --out mail.tsv "
        "--save-model mail.model"
    )
    assert "forecast, not a measurement" in milift(line).stdout
    chosen = pd.read_csv("mail.tsv", sep="\t")
    decider = mf.cost.DirectDecision(0.68, random_state=0).fit(people, responded, amount)
    wanted = np.sort(decider.expected_profit(people))[::-1]
    np.testing.assert_allclose(chosen["expected_profit"], wanted[wanted > 0], atol=1e-6)
    for again in ("mail --model mail.model", "decide mail.model"):
        milift(f"{again} people.parquet --cost 0.68 --out again.tsv")
        assert Path("again.tsv").read_text() == Path("mail.tsv").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "fit past.csv --outcome bought --treatment arm --out x",
            "'None' .*--treated and --control",
        ),
        (f"fit past.csv {ARMS.replace('None', 'none2')} --out x", "--control is 'none2', but"),
        (f"fit past.csv {ARMS.replace('bought', 'bougth')} --out x", "did you mean 'bought'"),
        (f"fit past.csv {ARMS.replace('bought', 'country')} --out x", "is missing in 12,000 rows"),
        (f"fit past.csv {ARMS.replace(' arm ', ' age ')} --out x", "too many to be arms"),
        (f"fit past.csv {ARMS} --features arm --out x", "cannot be a feature"),
        (f"fit past.csv {ARMS} --propensity age --out x", "strictly between 0 and 1"),
        (f"fit past.csv {ARMS} --value 10 --out x", "both --value and --cost"),
        (f"fit past.csv {ARMS} --out past.csv", "one of the inputs"),
        (f"fit past.csv {ARMS} --out new.csv", "named like a table"),
        (f"fit past.csv {ARMS} --out x --report x", "same file"),
        (f"fit absent.csv {ARMS} --out x", "check the path"),
        ("predict m.model new.csv --out ./new.csv", "one of the inputs"),
        ("predict m.model 'n*.csv' --out new2.csv", "would become part of"),
        ("predict m.model new.csv --out x.xlsx", "no known extension"),
        ("predict past.csv new.csv --out x.csv", "not a milift_fast model"),
        ("decide m.model new.csv --value 1 --cost 0,15 --out x.csv", "write a number as"),
        ("decide m.model new.csv --value 1 --cost -1 --out x.csv", "costs must be 0 or more"),
        (f"evaluate past.csv {ARMS}", "give --score or --model"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(milift, line, message):
    before = set(Path().iterdir())
    assert re.search(message, milift(line, fails=True).stderr)
    assert set(Path().iterdir()) == before


def test_ctrl_c_leaves_no_traceback(milift, monkeypatch):
    def interrupted(*_, **__):
        with contextlib.suppress(KeyboardInterrupt):  # as DuckDB does
            signal.raise_signal(signal.SIGINT)
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr(mf.Experiment, "fit", interrupted)
    assert milift(f"fit past.csv {ARMS} --out x", fails=True).stderr.strip() == "Aborted!"
