"""The commands past their memory limit, on files read in many small batches."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._data import Rows
from milift_fast._io import workspace
from milift_fast._report import Part
from milift_fast._report.earnings import Lists, profit_curve

SCORES = "evaluate parts --outcome y --treatment t --score good --score poor"
TIGHT = "--memory-limit 1MB"


@pytest.fixture(autouse=True)
def table(monkeypatch, tmp_path):
    """In four parts, sorted by arm."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workspace, "_BATCH_CELLS", 1)
    data = mf.datasets.simulate_campaign(20_000)
    scores = {"good": data.effect + data.X[:, 9] / 100, "poor": data.X[:, 7].round(1) / 20}
    others = {"w": 1 + (data.X[:, 8] > 0), "postage": np.resize([0.2, 0.7, 0], 20_000)}
    table = pd.DataFrame({"y": data.y, "t": data.treatment} | scores | others)
    table = table.sort_values(["t", "y"], ignore_index=True).reset_index(names="id")
    Path("parts").mkdir()
    for part in range(4):
        table[5_000 * part :][:5_000].to_parquet(f"parts/{part}.parquet", index=False)
    return table


@pytest.fixture
def model(table):
    model = mf.UpliftEstimator("tm", 0, random_state=0, max_steps=100, learning_rate=0.01)
    model.fit(table[["good", "poor"]], table["y"], table["t"]).save("m.model")
    return model


@pytest.mark.parametrize("options", ["", "--weight w --budget 900", "--max-contacts 3000"])
def test_streamed_figures_match_exact_ones(milift, options):
    line = f"{SCORES} --json --value 10 --cost postage {options}"
    exact, streamed = (json.loads(milift(f"{line} {limit}").stdout) for limit in ("", TIGHT))
    assert (exact["streamed"], streamed["streamed"]) == (False, True)
    for name, found in streamed["scores"].items():
        wanted = exact["scores"][name]
        assert abs(found["auuc"]["value"] - wanted["auuc"]["value"]) <= found["error_bound"] + 1e-15
        assert found["over_random"]["se"] == pytest.approx(wanted["over_random"]["se"], 1e-5)
        for which, profit in streamed["profit_per_customer"][name].items():
            assert profit["low"] == pytest.approx(exact["profit_per_customer"][name][which]["low"])
    found, wanted = (own["comparisons"][0]["auuc_a_less_b"] for own in (streamed, exact))
    assert (found["value"], found["se"]) == pytest.approx((wanted["value"], wanted["se"]), 1e-4)


def test_the_streamed_report_states_its_bound_and_has_every_picture(milift, model):
    line = f"{SCORES} --model m.model --value 10 --cost 0.5 --report r.html {TIGHT}"
    sentence = re.search("The rows were streamed.* Each AUUC is .*", milift(line).stdout)[0]
    page = Path("r.html").read_text()
    assert sentence in page
    assert page.count("<img") == 10


def test_the_streamed_profit_curve_is_close_to_the_exact_one(table):

    y, t, good = (table[name].to_numpy() for name in ("y", "t", "good"))
    parts = [
        Part(Rows(y[rows], t[rows]), {"good": good[rows]}, 10, [0.5])
        for rows in np.split(np.arange(len(y)), 4)
    ]
    found = profit_curve(Lists(parts, "good", False, True, 1), len(y))
    wanted = mf.policy.profit_curve(good, y, t, value=10, cost=0.5)
    for end in ("low", "high"):
        np.testing.assert_allclose(getattr(found, end), getattr(wanted, end), atol=0.004)


@pytest.mark.parametrize("limit", [{}, {"budget": 500.1}, {"max_contacts": 4_321}])
def test_decide_keeps_one_limit_over_all_batches(milift, table, model, limit):
    flag = "".join(f"--{name.replace('_', '-')} {value}" for name, value in limit.items())
    milift(f"predict m.model parts --out scores.parquet {TIGHT}")
    milift(f"decide m.model parts --value 10 --cost postage {flag} --out list.parquet {TIGHT}")
    scores, chosen = map(pd.read_parquet, ("scores.parquet", "list.parquet"))
    assert scores.drop(columns="uplift").equals(table)
    np.testing.assert_allclose(scores["uplift"], model.predict(table), atol=1e-6)
    wanted = mf.policy.choose(scores["uplift"], value=10, cost=table["postage"], **limit)
    assert sorted(chosen["id"]) == np.flatnonzero(wanted).tolist()
    assert chosen["expected_profit"].is_monotonic_decreasing


def test_a_model_fitted_from_disk_knows_its_held_out_rows(milift):
    line = "fit parts --outcome y --treatment t --ignore id --max-steps 60 --out m.model"
    printed = milift(f"{line} --checkpoint c {TIGHT}").stdout
    assert "better than random" in printed
    assert not Path("c").exists()
    again = milift("evaluate parts --model m.model").stdout
    assert re.search(r"[\d,]+ held-out rows", printed)[0] in again


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def scribbled_on(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * (len(content) // 2) + content[4 + len(content) // 2 :])


def changed(change):
    return lambda path: change(pd.read_parquet(path)).to_parquet(path)


@pytest.mark.parametrize(
    "damage",
    [
        cut_short,
        scribbled_on,
        changed(lambda part: part.drop(columns="w")),
        changed(lambda part: part.astype({"poor": str})),
    ],
)
def test_a_bad_part_is_named_and_nothing_is_written(milift, model, damage):
    damage(Path("parts/2.parquet"))
    before = set(Path().iterdir())
    for line in (f"{SCORES} --report r.html", "predict m.model parts --out scores.csv"):
        assert "2.parquet" in milift(f"{line} {TIGHT}", fails=True).stderr
    assert set(Path().iterdir()) == before


def test_a_bad_cell_is_found_by_its_row_in_the_whole_table(milift):
    changed(lambda part: part.assign(good=part["good"].where(part["id"] != 12_345)))(
        "parts/2.parquet"
    )
    assert "data row 12,346" in milift(f"{SCORES} {TIGHT}", fails=True).stderr
    assert "with its unit" in milift(f"{SCORES} --memory-limit 2000", fails=True).stderr


def test_a_column_that_is_empty_in_one_stretch_is_no_cause_for_a_warning(milift, model):
    for n_parts, is_warned in ((1, False), (4, True)):
        for part in range(n_parts):
            changed(lambda rows: rows.assign(poor=np.nan))(Path(f"parts/{part}.parquet"))
        printed = milift("predict m.model parts --out scores.parquet").stderr
        assert ("100% of it is missing" in printed) == is_warned
