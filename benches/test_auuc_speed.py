import numpy as np
import pytest

import milift_fast as mf
from benches.workloads import STREAM_CHUNK, campaign, numpy_auuc, numpy_general_auuc, peer


def test_exact_against_numpy(race):
    data = campaign()
    ours, theirs = race(
        "exact AUUC, 14M", lambda: mf.auuc(*data), "tuned NumPy", lambda: numpy_auuc(*data), goal=5
    )
    assert ours == pytest.approx(theirs, rel=1e-10)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_exact_against_scikit_uplift(race):
    sklift = peer("sklift.metrics", "scikit-uplift")
    data = campaign()

    def their_area():
        rows, curve = sklift.uplift_curve(*data)
        return np.trapezoid(curve, rows) / len(data[0]) ** 2

    # Its curve ranks both arms together, so that is what we time and compare.
    ours, theirs = race(
        "exact joint AUUC, 14M",
        lambda: mf.auuc(*data, ranking="joint"),
        "scikit-uplift",
        their_area,
        rounds=1,
    )
    assert ours == pytest.approx(theirs, rel=1e-8)


def test_streamed_against_numpy(race):
    data = campaign()

    def streamed():
        stream = mf.StreamingAUUC()
        for start in range(0, len(data[0]), STREAM_CHUNK):
            stream.update(*(column[start : start + STREAM_CHUNK] for column in data))
        return stream.compute(), stream

    (ours, stream), theirs = race(
        "streamed AUUC, 14M", streamed, "tuned NumPy", lambda: numpy_auuc(*data), goal=15
    )
    assert abs(ours - theirs) <= stream.error_bound() <= 1e-5


VARIANTS = {
    "float64 scores": lambda y, s, t: (y, s + np.linspace(0, 1e-9, len(s)), t),
    "int64 flags": lambda y, s, t: (y.astype(np.int64), s, t.astype(np.int64)),
    "sorted scores": lambda y, s, t: (y, np.sort(s), t),
    "200 distinct scores": lambda y, s, t: (y, np.round(np.tanh(50 * s), 2), t),
    "50% responders": lambda *_: campaign(response_rate=0.5),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_inputs(race, variant):
    data = VARIANTS[variant](*campaign())
    ours, theirs = race(
        f"exact AUUC, 14M, {variant}",
        lambda: mf.auuc(*data),
        "tuned NumPy",
        lambda: numpy_auuc(*data),
        rounds=3,
    )
    assert ours == pytest.approx(theirs, rel=1e-10)


def test_weighted_revenue(race):
    responded, scores, treatment = campaign()
    random = np.random.default_rng(1)
    y, weight = responded * random.lognormal(3, 1, len(scores)), random.random(len(scores))
    ours, theirs = race(
        "exact AUUC, 14M, weighted revenue",
        lambda: mf.auuc(y, scores, treatment, sample_weight=weight),
        "NumPy argsort",
        lambda: numpy_general_auuc(y, scores, treatment, weight),
        rounds=3,
    )
    assert ours == pytest.approx(theirs, rel=1e-9)
