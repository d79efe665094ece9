import time

import pytest

from benches.peak_memory import peak_growth
from benches.workloads import CRITEO_ROWS

pytestmark = pytest.mark.long

SETUP = """
import numpy as np, milift_fast as mf
from benches.workloads import STREAM_CHUNK, campaign
y, scores, treatment = campaign()
wide, weight = scores + np.linspace(0, 1e-9, len(y)), np.linspace(1, 2, len(y))
"""


@pytest.mark.parametrize(
    ("work", "arguments"),
    [
        ("float32, 0/1 outcomes", "y, scores, treatment"),
        ("float64, weighted, joint", "y, wide, treatment, sample_weight=weight, ranking='joint'"),
    ],
)
def test_exact_auuc_bytes_per_row(report, work, arguments):
    per_row = peak_growth(SETUP, f"mf.auuc({arguments})")[0] / CRITEO_ROWS
    report("Memory", work=f"exact AUUC, {work}", measured=f"{per_row:.1f} bytes a row", goal="12")
    assert per_row <= 12


@pytest.mark.parametrize(("n_rows", "limit"), [(30_000, 30), (1_000_000, 300)])
def test_the_default_fit(report, n_rows, limit):
    setup = f"""
import pandas, milift_fast as mf
data = mf.datasets.simulate_campaign({n_rows}, n_features=50)
X, y, treatment = pandas.DataFrame(data.X, dtype=float), data.y, data.treatment
del data
"""
    start = time.perf_counter()
    _, peak = peak_growth(
        setup, "mf.UpliftEstimator(random_state=0).fit(X, y, treatment).predict(X)"
    )
    work = f"import, simulate, fit and predict, {n_rows:,} x 50 float64"
    measured = f"{time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB"
    report("Memory", work=work, measured=measured, goal=f"{limit} s, 2 GB")
    assert peak < 2e9
