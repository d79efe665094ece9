import numpy as np
import pytest

import milift_fast as mf
from benches.workloads import (
    SCORES,
    STREAM_CHUNK,
    campaign,
    copying,
    numpy_auuc,
    numpy_general_auuc,
    peer,
)


def streamed(*data, weight=None):
    stream = mf.StreamingAUUC()
    for start in range(0, len(data[0]), STREAM_CHUNK):
        rows = slice(start, start + STREAM_CHUNK)
        weighting = {} if weight is None else {"sample_weight": weight[rows]}
        stream.update(*(column[rows] for column in data), **weighting)
    return stream.compute(), stream


def race_both(race, name, data, weight=None, goals=(1, 1), **options):
    if weight is None and data[0].dtype.kind == "i":
        numpy, rounding = ("tuned NumPy", lambda: numpy_auuc(*data)), 1e-10
    else:
        weights = np.ones(len(data[0])) if weight is None else weight
        numpy, rounding = ("NumPy argsort", lambda: numpy_general_auuc(*data, weights)), 1e-9
    ours, theirs = race(
        f"exact AUUC, {name}",
        lambda: mf.auuc(*data, sample_weight=weight),
        *numpy,
        goal=goals[0],
        **options,
    )
    assert ours == pytest.approx(theirs, rel=rounding)
    (ours, stream), theirs = race(
        f"streamed AUUC, {name}",
        lambda: streamed(*data, weight=weight),
        *numpy,
        goal=goals[1],
        **options,
    )
    if bound := stream.error_bound():
        assert abs(ours - theirs) <= bound
    else:  # each bin holds one score
        assert abs(ours - theirs) <= 1e-12
    return stream


def test_against_numpy(race):
    stream = race_both(
        race, "14M", campaign(), goals=(12, 40), floor=copying(*campaign()), rounds=15
    )
    assert 0 < stream.error_bound() <= 1e-5
    data = campaign()
    race(
        "streamed AUUC, 14M",
        lambda: streamed(*data),
        "auuc",
        lambda: mf.auuc(*data),
        goal=1,
        rounds=15,
    )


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


@pytest.mark.parametrize("kind", SCORES)
def test_other_scores(race, kind):
    y, scores, treatment = campaign()
    race_both(race, f"14M, {kind}", (y, SCORES[kind](scores), treatment), rounds=3)


def test_other_flags(race):
    y, scores, treatment = campaign()
    race_both(race, "14M, int64 flags", (y.astype(int), scores, treatment.astype(int)), rounds=3)
    race_both(race, "14M, 50% responders", campaign(response_rate=0.5), rounds=3)


def test_weights_and_real_outcomes(race):
    y, scores, treatment = data = campaign()
    random = np.random.default_rng(1)
    race_both(race, "14M, weights", data, random.random(len(y)), rounds=3)
    revenue = y * random.lognormal(3, 1, len(y))
    race_both(race, "14M, revenue", (revenue, scores, treatment), rounds=3)
