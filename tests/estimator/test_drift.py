import dataclasses

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._checks import drift_findings
from milift_fast._data import Encoder, Table
from tests.estimator.tables import quick
from tests.reference.drifting import BREAKS, SHIFTS, customers, false_alarms, is_stopped

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

PAST, NEW = (customers(np.random.default_rng(seed), 3_000) for seed in (0, 1))
CHANGES = [
    ("zip", lambda own: own.astype(int), "Leading zeros"),
    (
        "tier",
        lambda own: own.replace("Silver", "Sil-ver"),
        "'Sil-ver' where the model knows 'Silver'",
    ),
    ("tier", lambda own: own.replace("Gold", "Premium"), "such as 'Premium'"),
    ("spend", lambda own: 100 * own, "dollars or shares to cents"),
    ("refunds", lambda own: own / 100, "cents or percent to dollars"),
    ("months", lambda own: 30 * own, "months to days"),
    ("spend", lambda own: own.where(own.index % 10 == 0), "90% of it is missing"),
    ("tier", lambda own: own.where(own.index % 7 == 0), "of it is missing"),
    ("rating", lambda own: own * np.nan, "100% of it is missing"),
    ("member", lambda own: 0 * own, "a default that took its place"),
    ("member", lambda own: 1 - own, "codes that were swapped"),
    ("joined", lambda own: own + pd.Timedelta(days=730), "days later"),
    ("spend", lambda own: own.astype(str) + " each", "no longer holds numbers"),
]


@pytest.fixture(scope="module")
def model():
    return quick().fit(PAST, *np.random.default_rng(5).integers(2, size=(2, len(PAST))))


@pytest.mark.parametrize(("name", "change", "cause"), CHANGES)
def test_the_column_and_the_cause_are_named(model, name, change, cause):
    changed, encoder = NEW.assign(**{name: change(NEW[name])}), model._model.encoder
    unknown = {"n_rows": 0, "blank": 0.0}
    format_1 = Encoder([dataclasses.replace(own, **unknown) for own in encoder.codings], True)
    for found in (model.to_predictor().drift(changed), [*drift_findings(format_1, Table(changed))]):
        assert [(own.column, cause in own.message) for own in found] == [(name, True)]
    assert not [*model.drift(NEW), *drift_findings(format_1, Table(NEW))]


@pytest.mark.parametrize("sizes", [(200, 2_000), (2_000, 30), (2_000, 1)])
def test_a_fresh_sample_is_quiet(sizes):
    assert false_alarms(60, *sizes) == 0


def test_the_commands_object_to_a_file_but_not_of_its_order(model, tmp_path):
    from click.testing import CliRunner

    from milift_fast._cli import main

    model.save(tmp_path / "m")
    sorted_rows = customers(np.random.default_rng(2), 150_000).sort_values(["tier", "spend"])
    for rows, is_changed in ((sorted_rows, False), (NEW.assign(months=30 * NEW["months"]), True)):
        rows.to_parquet(tmp_path / "new.parquet", index=False)
        for line in ("predict", "decide --value 1 --cost 0"):
            paths = [tmp_path / "m", tmp_path / "new.parquet", "--out", tmp_path / "out.parquet"]
            result = CliRunner().invoke(main, [*line.split(), *map(str, paths)])
            assert ("is unlike" in result.stderr) == is_changed
            assert result.exit_code == (is_changed and line != "predict")


@pytest.mark.parametrize("name", [*SHIFTS, *BREAKS])
def test_only_broken_columns_are_serious(model, name):
    changed = (SHIFTS | BREAKS)[name](NEW, np.random.default_rng(0))
    assert is_stopped(model._model.encoder, changed) == (name in BREAKS)


def test_unix_times_may_move_on_but_not_become_milliseconds():
    seconds = np.random.default_rng(0).integers(1_600_000_000, 1_700_000_000, 2_000)
    encoder = Encoder.learn(Table(pd.DataFrame({"seen": seconds})))
    next_month = 1_700_000_000 + seconds % 2_600_000
    for times, is_broken in (
        (next_month, False),
        (seconds + 10**8, False),
        (1_000 * seconds, True),
    ):
        assert is_stopped(encoder, pd.DataFrame({"seen": times})) == is_broken


def test_no_list_is_written_from_another_unit_until_that_is_accepted(model, tmp_path):
    cents = NEW.assign(spend=100 * NEW["spend"])
    options = {"value": 1, "cost": 0, "out": tmp_path / "list.csv"}
    with pytest.raises(ValueError, match=r"(?s)'spend' is unlike .* accept=\['drift'\]"):
        mf.decide(model, cents, **options)
    assert not list(tmp_path.iterdir())
    report = mf.decide(model, cents, accept="drift", **options)
    assert [(found.kind, found.column) for found in report.findings] == [("drift", "spend")]


def test_no_finding_quotes_a_rare_label(model):
    (finding,) = model.drift(NEW.assign(tier=[f"Ms Smith {row // 19}" for row in range(len(NEW))]))
    assert (finding.is_serious, "Smith" in finding.message) == (True, False)


def test_no_rows_have_no_drift(model):
    assert not model.drift(NEW[:0])
