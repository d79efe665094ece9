import pickle

import numpy as np
import pytest
from scipy.special import expit

import milift_fast as mf
from benches.workloads import STREAM_CHUNK, campaign

pytestmark = pytest.mark.long

SHAPES = {
    "normal": lambda z: z,
    "normal, sorted": np.sort,
    "normal, 0.01 ± 0.003": lambda z: 0.01 + 0.003 * z,
    "log-normal": lambda z: np.exp(3 * z),
    "Cauchy": lambda z: z / np.roll(z, 1),
    "within 1e-9 of 0.5": lambda z: 0.5 + 1e-9 * expit(z),
    "0.05 + 0.01 Cauchy": lambda z: 0.05 + 0.01 * z / np.roll(z, 1),
    "0.05 + 0.001 Cauchy": lambda z: 0.05 + 0.001 * z / np.roll(z, 1),
    "sigmoid(6 normal)": lambda z: expit(6 * z),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_bound_at_14_million_rows(report, shape):
    cells = {}
    for rate in (0.047, 0.5):
        y, _, treatment = campaign(response_rate=rate)
        data = y, SHAPES[shape](np.random.default_rng(1).normal(size=len(y))), treatment
        stream = mf.StreamingAUUC()
        for start in range(0, len(y), STREAM_CHUNK):
            stream.update(*(column[start : start + STREAM_CHUNK] for column in data))
        error = abs(stream.compute() - mf.auuc(*data))
        assert error <= stream.error_bound()
        assert len(pickle.dumps(stream)) < 32e6
        cells[f"bound, {rate:.1%} respond"] = f"{stream.error_bound():.1e}"
    report(
        "Stream error, 14M rows (goal: 1e-5)", scores=shape, **cells, actual_error=f"{error:.0e}"
    )
