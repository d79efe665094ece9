"""Whole commands, from starting Python to the printed result."""

import json
import subprocess
import sys
import timeit

import pandas as pd
import pytest

import milift_fast as mf
from benches.workloads import campaign, peer

MILIFT = [sys.executable, "-c", "from milift_fast._cli import main; main()"]
PEER = """
import sys, pandas, sklift.metrics
table = pandas.read_parquet(sys.argv[1])
print(sklift.metrics.uplift_auc_score(table["y"], table["score"], table["t"]))
"""


def test_evaluate_on_parquet(race, tmp_path):
    peer("sklift.metrics", "scikit-uplift")
    data, file = campaign(), tmp_path / "campaign.parquet"
    pd.DataFrame(dict(zip(["y", "score", "t"], data, strict=True))).to_parquet(file)
    options = ["--outcome", "y", "--treatment", "t", "--score", "score", "--json"]
    ours, theirs = race(
        "milift evaluate, 14M Parquet rows (limit: 3 s)",
        lambda: subprocess.check_output([*MILIFT, "evaluate", file, *options]),
        "pandas, scikit-uplift",
        lambda: subprocess.check_output([sys.executable, "-W", "ignore", "-c", PEER, file]),
        goal=5,
        rounds=3,
    )
    file.unlink()
    # The two print different areas, so each is held to the library's own version of it.
    assert json.loads(ours)["scores"]["score"]["auuc"]["value"] == pytest.approx(mf.auuc(*data))
    assert float(theirs) == pytest.approx(mf.compat.uplift_auc_score(*data))


def test_help(report):
    def ask():
        assert b"decide" in subprocess.check_output([*MILIFT, "--help"])

    seconds = sorted(timeit.repeat(ask, number=1, repeat=5))[2]
    report("Limits", work="milift --help", measured=f"{seconds:.2f} s", limit="0.3 s")
