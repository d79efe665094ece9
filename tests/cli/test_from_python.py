"""`mf.check` and `mf.report` give what the commands give."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._data import row_draws

DATA = mf.datasets.simulate_campaign(8_000)
SCORED = DATA.y, DATA.effect, DATA.treatment


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_hillstrom_s_held_out_rows(milift, data_file):
    file = data_file("hillstrom.csv.gz")
    arms = "--outcome visit --treatment segment --treated 'Womens E-Mail' --control 'No E-Mail'"
    options = "--ignore conversion,spend --value 5 --cost 0.2 --no-refit --full"
    printed = milift(f"fit '{file}' {arms} {options} --out m.model").stdout
    table, model = pd.read_csv(file), mf.UpliftEstimator.load("m.model")
    rows = table[(row_draws(table.index.to_numpy(), 0) < 0.3) & (table["segment"] != "Mens E-Mail")]
    X, treated = rows[model.feature_names_in_], rows["segment"] == "Womens E-Mail"
    report = mf.report(rows["visit"], model.predict(X), treated, X=X, value=5, cost=0.2)
    assert (report.verdict, report.findings) == ("better", ())
    figures = printed[printed.rindex("per 1,000 customers  ") :].strip()
    assert figures in report.to_text(full=True)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--value 10 --cost postage --budget 300", {"value": 10, "cost": "postage", "budget": 300}),
        (
            "--value 10 --cost 0.3 --max-contacts 999 --weight w --propensity e --lower-is-better",
            {"value": 10, "cost": 0.3, "max_contacts": 999, "lower_is_better": True}
            | {"sample_weight": "w", "propensity": "e"},
        ),
    ],
)
def test_the_same_json_and_the_same_page(milift, flags, options):
    others = {"w": 1 + (DATA.X[:, 8] > 0), "e": 0.5, "postage": np.resize([0.2, 0.7], 8_000)}
    scores = {"good": DATA.effect, "tied": DATA.X[:, 7].round() / 10}
    table = pd.DataFrame({"y": DATA.y, "t": DATA.treatment} | scores | others)
    table.to_parquet("t.parquet")
    line = f"evaluate t.parquet --outcome y --treatment t --score good --score tied {flags}"
    printed = json.loads(milift(f"{line} --json --report command.html").stdout)
    options = {name: table[own] if isinstance(own, str) else own for name, own in options.items()}
    report = mf.report(table["y"], {name: table[name] for name in scores}, table["t"], **options)
    assert report.to_dict() == printed | {"scope": "Scored on 8,000 rows."}
    report.save("python.html")
    page = Path("command.html").read_text().replace(" of t.parquet", "")
    assert Path("python.html").read_text() == page
    frame = report.to_frame().set_index(["scores", "measure"])
    assert frame.loc[("good", "auuc"), "se"] == printed["scores"]["good"]["auuc"]["se"]


def test_a_serious_finding_withholds_the_verdict_everywhere(milift):
    table = pd.DataFrame(DATA.X).add_prefix("x").assign(y=DATA.y, t=DATA.treatment)
    stores = np.random.default_rng(0).permutation(400)
    table = table.assign(store=stores[np.argsort(np.argsort(DATA.treatment)) // 20])
    table.to_parquet("t.parquet")
    X = table.drop(columns=["y", "t"])
    (finding,) = (own for own in mf.check(X, table["y"], table["t"]) if own.is_serious)
    sentence = "No verdict on the model until you run it again with 'store' as the group."
    fitted = milift("fit t.parquet --outcome y --treatment t --max-steps 50 --out m.model")
    for result in (fitted, milift("evaluate t.parquet --model m.model")):
        assert finding.message in result.stderr
        assert sentence in result.stdout
    report = mf.report(*SCORED, X=X, value=10, cost=0.5)
    assert (report.verdict, mf.report(*SCORED).verdict) == ("withheld", "better")
    assert sentence in str(report)
    assert "beats" not in str(report)


def test_the_other_verdicts():
    scores = {"reversed": -DATA.effect, "constant": np.zeros(8_000)}
    report = mf.report(DATA.y, scores, DATA.treatment)
    assert report.verdicts == {"reversed": "worse", "constant": "unclear"}
    assert report.verdict == "unclear"


def test_a_notebook_gets_the_page_in_a_frame():
    shown = mf.report(DATA.y, {'"><script>': DATA.effect}, DATA.treatment)._repr_html_()
    assert shown.count("<") == 2
    assert "<summary>The ranking in detail</summary>" in html.unescape(shown)
    assert "<script>" not in html.unescape(shown)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"uplift": {}}, "uplift has 0 scores"),
        ({"uplift": {"a": DATA.effect[1:]}}, r"uplift\['a'\] has 7,999 rows"),
        ({"uplift": DATA.effect * np.nan}, "uplift is missing"),
        ({"value": 10}, "both value and cost"),
        ({"budget": 10}, "both value and cost"),
        ({"value": -1, "cost": 1}, "lower_is_better"),
        ({"X": DATA.X[1:]}, "X has 7999 rows"),
        ({"treatment": np.ones(8_000)}, "no control rows"),
    ],
)
def test_mistakes(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mf.report(**dict(zip(("y_true", "uplift", "treatment"), SCORED, strict=True)) | change)
