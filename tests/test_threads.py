"""Results do not depend on threads or vector instructions, and survive a fork."""

import hashlib
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import milift_fast as mf
from tests.examples import large_experiment


def fingerprint():
    y, scores, treatment = large_experiment()
    weight, revenue = np.abs(np.roll(scores, 1)), y * np.exp(np.roll(scores, 2))
    loss = mf.ops.bag_loss(scores, weight, revenue, treatment, sample_weight=weight)
    results = [mf.ops.uplift_order(scores.astype(np.float32)), loss.value, loss.grad_treated]
    for outcome, options in ((y, {}), (revenue, {"sample_weight": weight})):
        data = outcome, scores, treatment
        stream = mf.StreamingAUUC()
        stream.update(*data, **options)
        results += [stream.compute(), stream.error_bound(), mf.auuc(*data, **options)]
        results += [mf.auuc(*data, **options, ranking="joint")]
        results += [mf.evaluate(*data, **options).auuc.se, mf.qini_curve(*data, **options).low]
        results += [mf.compare(outcome, scores, weight, treatment, **options).se]
    for outcome in (y, revenue):
        X, rows = np.c_[scores, weight, np.roll(y, 3)][:20_000], slice(20_000)
        model = mf.UpliftEstimator(random_state=0, max_steps=20)
        results += [model.fit(X, outcome[rows], treatment[rows]).predict(X)]
    return hashlib.sha256(b"".join(np.asarray(result).tobytes() for result in results)).hexdigest()


@pytest.mark.parametrize(
    "setting",
    [
        {"RAYON_NUM_THREADS": "1"},
        {"RAYON_NUM_THREADS": "7", "OMP_NUM_THREADS": "3"},
        {"MILIFT_PORTABLE": "1"},
        {"MILIFT_NO_AVX512": "1"},
    ],
)
def test_every_bit_is_the_same(setting):
    code = "from tests.test_threads import fingerprint; print(fingerprint())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | setting, cwd=Path(__file__).parents[1]
    )
    assert printed.decode().strip() == fingerprint()


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_hang():
    data = large_experiment()
    expected = mf.auuc(*data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mf.auuc, data).get(timeout=60) == expected
