"""`mf.Experiment` and `mf.decide`, on paths and on frames of every kind."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import milift_fast as mf
from milift_fast._io import parsed as parsed_module

ROLES = {"outcome": "bought", "treatment": "arm", "control": "none"}
MONEY = {"value": 10, "cost": 1.0}


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def campaign(n_rows=4_000, seed=0):
    """Mail helps members, and does nothing for others."""
    random = np.random.default_rng(seed)
    tier = random.choice(["member", "guest"], n_rows)
    arm = random.choice(["none", "mail"], n_rows)
    bought = random.random(n_rows) < 0.2 + 0.3 * (arm == "mail") * (tier == "member")
    columns = {"age": random.integers(18, 70, n_rows), "tier": tier, "arm": arm}
    return pd.DataFrame(columns | {"bought": bought.astype(int)}, 7 * np.arange(n_rows)[::-1])


@pytest.fixture(scope="module")
def fitted():
    return mf.Experiment(campaign(), **ROLES).fit(**MONEY)


def test_hillstrom_gives_one_answer_from_frames_a_path_and_the_command_line(milift, data_file):
    path = data_file("hillstrom.csv.gz")
    roles = {"outcome": "visit", "treatment": "segment", "control": "No E-Mail"}
    money = {"value": 5, "cost": {"Mens E-Mail": 0.4, "Womens E-Mail": 0.2}}
    flags = "--value 5 --cost 'Mens E-Mail=0.4' --cost 'Womens E-Mail=0.2'"
    printed = milift(
        f"fit '{path}' --outcome visit --treatment segment --control 'No E-Mail' "
        f"--ignore conversion,spend {flags} --out m.model"
    ).stdout
    milift(f"decide m.model '{path}' {flags} --out list.csv")
    wanted = pd.read_csv("list.csv")
    frame = pd.read_csv(path)
    for data in (frame, pl.read_csv(path, infer_schema_length=None), path):
        test = mf.Experiment(data, **roles, ignore=["conversion", "spend"])
        result = test.fit(**money, detail=False)
        np.testing.assert_array_equal(
            result.model.predict(frame), mf.load("m.model").predict(frame)
        )
        assert result.report.to_text().partition("\n")[2] == printed.partition("\n")[2].rstrip()
        contacts = mf.decide(result.model, data, **money)
        contacts = contacts.to_pandas() if isinstance(data, pl.DataFrame) else contacts
        pd.testing.assert_frame_equal(contacts.reset_index(drop=True), wanted, check_dtype=False)


def test_held_out_rows_are_those_of_the_report(fitted):
    rows = fitted.held_out
    pd.testing.assert_frame_equal(rows.drop(columns="uplift"), campaign().loc[rows.index])
    assert not np.array_equal(rows["uplift"], fitted.model.predict(rows))  # which has seen them
    again = mf.evaluate(rows["bought"], rows["uplift"], rows["arm"] == "mail")
    assert again == fitted.report.evaluations["model"]
    assert fitted.report.verdict == "better"
    assert fitted.report.evaluations["model"].ate == again.ate


def test_folds_hold_out_every_row_of_the_arms():
    table = campaign(1_500).assign(uplift=0.0)
    table.iloc[::3, 2] = "other"
    test = mf.Experiment(table, **ROLES, treated="mail", ignore="uplift")
    rows = test.fit(folds=2, max_steps=40, detail=False).held_out
    assert rows.index.equals(table.index[table["arm"] != "other"])
    assert rows.groupby("tier")["new_uplift"].mean().idxmax() == "member"


def test_a_model_knows_its_frame_and_its_options(fitted):
    report = mf.Experiment(campaign()).evaluate(fitted.model, **MONEY)
    assert report.earnings == fitted.report.earnings
    with pytest.raises(ValueError, match="unseen=True"):
        mf.Experiment(campaign()[::-1]).evaluate(fitted.model)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("limit", [{}, {"budget": 50}, {"max_contacts": 0}])
def test_a_frame_gives_a_list_of_its_own_kind(fitted, kind, limit):
    customers = campaign(500, 1).assign(number=np.arange(500))
    contacts = mf.decide(fitted.model, kind(customers), **MONEY, **limit)
    assert type(contacts) is type(kind(customers))
    chosen = mf.policy.choose(fitted.model.predict(customers), **MONEY, **limit)
    assert sorted(np.asarray(contacts["number"])) == np.flatnonzero(chosen).tolist()
    assert np.all(np.diff(np.asarray(contacts["expected_profit"])) <= 0)
    if kind is pd.DataFrame:
        pd.testing.assert_frame_equal(contacts[list(customers)], customers.loc[contacts.index])


def test_a_file_s_list_has_numbers_as_numbers_and_identifiers_as_they_were():
    Path("a.csv").write_text("zip,key,n,score\n007,9007199254740993,1,0.1\n010,5,2,0.3\n")
    contacts = mf.decide("a.csv", score="score", value=1, cost=0)
    assert contacts.index.tolist() == [1, 0]
    assert contacts.to_numpy().tolist() == [
        ["010", "5", 2, 0.3, 0.3],
        ["007", "9007199254740993", 1, 0.1, 0.1],
    ]
    totals = mf.decide("a.csv", score="score", value=1, cost=0.2, out="b.csv").to_dict()
    assert (totals["contacts"], totals["spend"]) == ({"1": 1}, 0.2)


def test_lower_is_better_and_a_rule_within_a_budget():
    churn = campaign().assign(bought=lambda rows: 1 - rows["bought"])
    test = mf.Experiment(churn, **ROLES, lower_is_better=True)
    assert test.effect().ate.high < 0
    assert test.fit(**MONEY, detail=False).model.predict_one({"age": 40, "tier": "member"}) > 0.2
    rule = test.rule(**MONEY, budget=2_500, depth=1, report="rule.html")
    np.testing.assert_array_equal(rule.tree.predict(churn), churn["tier"] == "member")
    assert "<summary>The rule</summary>" in Path("rule.html").read_text()


@pytest.mark.parametrize("design", [{}, {"group": "store"}, {"weight": "w", "baseline": "age"}])
def test_every_entry_point_gives_the_same_average_effect(milift, design):
    table = campaign().assign(store=np.arange(4_000) ** 2 // 10**6, w=np.arange(4_000) % 3 + 1)
    table = table.assign(score=np.sin(np.arange(4_000)))
    table.to_csv("a.csv", index=False)
    keywords = {"group": "groups", "weight": "sample_weight", "baseline": "baseline"}
    arrays = {keywords[role]: table[name] for role, name in design.items()}
    scored = table["bought"], table["score"], table["arm"] == "mail"
    wanted = mf.evaluate(*scored, **arrays).ate
    test = mf.Experiment(table, **ROLES, **design)
    flags = " ".join(f"--{keyword} {name}" for keyword, name in (ROLES | design).items())
    found = [
        test.effect().ate.to_dict(),
        test.evaluate(score="score").ate.to_dict(),
        mf.report(*scored, **arrays).ate.to_dict(),
        json.loads(milift(f"effect a.csv {flags} --json").stdout)["effects"][0]["ate"],
    ]
    for ate in found:
        assert (ate["value"], ate["se"], ate["low"]) == pytest.approx(
            (wanted.value, wanted.se, wanted.low), rel=1e-9
        )


def test_check_names_a_leak_that_stops_a_fit():
    table = campaign().assign(receipt=lambda rows: rows["bought"] * rows["age"])
    test = mf.Experiment(table, **ROLES)
    X = table.drop(columns=["arm", "bought"])
    assert test.check() == mf.check(X, table["bought"], table["arm"], control="none")
    assert [finding.column for finding in test.check()] == ["receipt"]
    with pytest.raises(ValueError, match=r"ignore=\['receipt'\]"):
        test.fit()


@pytest.mark.parametrize("name", ["s", "t", "x", "r", "dr", "stack"])
def test_every_learner_runs_in_the_commands(milift, name):
    (table := campaign(2_000)).to_csv("a.csv", index=False)
    milift(f"fit a.csv --outcome bought --treatment arm --control none --learner {name} --out m")
    assert "picks customers better" in milift("evaluate a.csv --model m").stdout
    milift("decide m a.csv --value 10 --cost 1.5 --out list.csv")
    assert (pd.read_csv("list.csv")["tier"] == "member").mean() > 0.8  # half of the file
    assert not mf.load("m").drift(table)


def test_a_learner_with_a_user_s_pipeline():
    encoding = make_column_transformer((OneHotEncoder(), ["tier"]))
    learner = mf.learners.TLearner(make_pipeline(encoding, Ridge()))
    test = mf.Experiment(campaign(), **ROLES)
    contacts = mf.decide(test.fit(learner=learner).model, campaign(300, 1), **MONEY)
    assert set(contacts["tier"]) == {"member"}
    assert not hasattr(learner, "arms_")
    with pytest.warns(mf.DataWarning, match="was not written.*pickle"):
        test.fit(learner=learner, out="m.model")
    assert not Path("m.model").exists()


def test_a_file_is_parsed_once(monkeypatch):
    table = campaign()
    table.assign(joined="2024-01-" + (table["age"] % 19 + 10).astype(str)).to_csv("a.csv")
    parsed = []

    def counting(table, batches, n_columns, read, parse=parsed_module._parsed):
        parsed.extend(range(n_columns))
        return parse(table, batches, n_columns, read)

    monkeypatch.setattr(parsed_module, "_parsed", counting)
    test = mf.Experiment("a.csv", **ROLES)
    model = test.fit(**MONEY, max_steps=20).model
    Path("a.csv").write_text("")
    test.effect(by="joined")
    test.evaluate(model)
    assert len(parsed) == 3  # the age, the outcome and the date


def test_python_is_warned_of_what_a_command_prints(fitted):
    with pytest.warns(mf.DataWarning, match="'age' is unlike what the model saw"):
        mf.decide(fitted.model, campaign().assign(age=lambda rows: rows["age"] + 25), **MONEY)
    with warnings.catch_warnings(action="error"):
        mf.decide(fitted.model, campaign(seed=1), **MONEY)


def test_categories_and_mixed_cells_of_a_frame():
    table = campaign()
    table["tier"] = pd.Categorical(np.where(table["tier"] == "member", 30, 4))
    table[7] = np.resize(np.array([1, "a", None], object), len(table))
    model = mf.Experiment(table, **ROLES).fit(detail=False).model
    assert model.predict_one({"age": 40, "tier": "30", "7": "a"}) > 0.2


def test_a_fit_shows_its_progress(capsys):
    campaign().to_csv("a.csv")
    mf.Experiment("a.csv", **ROLES).fit(progress=True, detail=False)
    shown = capsys.readouterr().err
    assert all(words in shown for words in ("Reading", "Checking", "Training", "step", "Judging"))


def test_no_command_imports_torch_for_the_default_model():
    campaign().to_csv("a.csv", index=False)
    test = "a.csv --outcome bought --treatment arm --control none"
    lines = [
        f"fit {test} --out m --report page.html",
        f"fit {test} --out m2 --memory-limit 1MB --max-steps 40 --checkpoint c",
        f"rule {test} --value 10 --cost 1",
        f"effect {test}",
        "evaluate a.csv --model m",
        "predict m a.csv --out b.csv",
        "decide m a.csv --value 10 --cost 1 --out b.csv",
        "demo",
    ]
    code = f"""
import sys
from milift_fast._cli import main
for line in {lines}:
    main(line.split(), standalone_mode=False)
    assert "torch" not in sys.modules, line
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: mf.Experiment(table.to_numpy(), **ROLES), "pass a path, or a pandas"),
        (lambda table: mf.Experiment(pl.from_pandas(table).lazy(), **ROLES), r"\.collect\(\)"),
        (lambda table: mf.Experiment(table[:0], **ROLES), "no rows"),
        (lambda table: mf.Experiment("absent.csv", **ROLES), "check the path"),
        (lambda table: mf.Experiment(table, outcome=table["bought"]), "pass a column's name"),
        (lambda table: mf.Experiment(table, outcome="bought").effect(), "Experiment treatment="),
        (lambda table: mf.Experiment(table, **ROLES).fit(value=1), "both value= and cost="),
        (lambda table: mf.Experiment(table, **ROLES).fit(value=1, cost=[1, 2]), "dict of those"),
        (lambda table: mf.Experiment(table, **ROLES).fit(learner="forest"), "use one of"),
        (lambda table: mf.Experiment(table, **ROLES).fit(learner=Ridge()), "such as XLearner"),
        (lambda table: mf.Experiment(table, **ROLES).fit(learner="t", max_steps=1), "the network"),
        (lambda table: mf.decide(table, **MONEY), "a model and customers"),
        (lambda table: mf.decide(table, score="age", **MONEY, seperator=";"), "'seperator'"),
    ],
)
def test_mistakes_name_the_keyword(call, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        call(campaign(200))
