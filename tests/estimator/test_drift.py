import dataclasses

import numpy as np
import pandas as pd
import pytest

from milift_fast._checks import drift_findings
from milift_fast._data import Encoder, Table
from tests.estimator.tables import quick
from tests.reference.drifting import customers, false_alarms

pytestmark = pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")

PAST, NEW = (customers(np.random.default_rng(seed), 3_000) for seed in (0, 1))
CHANGES = [
    ("zip", lambda own: own.astype(int), "Leading zeros"),
    ("tier", lambda own: own.str.lower(), "'silver' where the model knows 'Silver'"),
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
    ("spend", lambda own: "$" + own.astype(str), "no longer holds numbers"),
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


def test_the_commands_warn_of_a_file_but_not_of_its_order(model, tmp_path):
    from click.testing import CliRunner

    from milift_fast._cli import main

    model.save(tmp_path / "m")
    sorted_rows = customers(np.random.default_rng(2), 150_000).sort_values(["tier", "spend"])
    for rows, is_changed in ((sorted_rows, False), (NEW.assign(months=30 * NEW["months"]), True)):
        rows.to_parquet(tmp_path / "new.parquet", index=False)
        for line in ("predict", "decide --value 1 --cost 0"):
            paths = [tmp_path / "m", tmp_path / "new.parquet", "--out", tmp_path / "out.parquet"]
            result = CliRunner().invoke(main, [*line.split(), *map(str, paths)])
            assert (result.exit_code, "Warning" in result.stderr) == (0, is_changed)
