import io
import timeit

import numpy as np
import pytest
from matplotlib.figure import Figure

import milift_fast as mf
from benches.workloads import CRITEO_ROWS, campaign, numpy_auuc, peer


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["qini_auc_score", "uplift_auc_score"])
def test_compat_against_scikit_uplift(race, name):
    sklift, data = peer("sklift.metrics", "scikit-uplift"), campaign()
    ours, theirs = race(
        f"compat.{name}, 14M",
        lambda: getattr(mf.compat, name)(*data),
        "scikit-uplift",
        lambda: getattr(sklift, name)(*data),
        goal=30,
        rounds=3,
    )
    assert ours == pytest.approx(theirs, abs=1e-10)


def test_evaluate_against_bare_auuc(race):
    data = campaign()
    ours, theirs = race(
        "evaluate, 14M",
        lambda: mf.evaluate(*data),
        "tuned NumPy, AUUC only",
        lambda: numpy_auuc(*data),
        goal=1,
    )
    assert ours.auuc.value == pytest.approx(theirs, rel=1e-10)
    race(
        "evaluate, 14M",
        lambda: mf.evaluate(*data),
        "auuc",
        lambda: mf.auuc(*data),
        goal=0.5,
        rounds=15,
    )


@pytest.mark.parametrize("n_groups", [400, 1_000_000])
def test_groups_against_independent_rows(race, n_groups):
    data, groups = campaign(), np.random.default_rng(0).integers(n_groups, size=CRITEO_ROWS)
    ours, theirs = race(
        f"evaluate, 14M in {n_groups:,} groups",
        lambda: mf.evaluate(*data, groups=groups),
        "evaluate, no groups",
        lambda: mf.evaluate(*data),
        goal=0.5,
    )
    assert ours.auuc.value == pytest.approx(theirs.auuc.value, rel=1e-10)
    assert ours.auuc.se == pytest.approx(theirs.auuc.se, rel=0.15)


def test_rate_against_a_sort(race):
    y, _, treatment = campaign(1_000_000)
    priority, rate = np.random.default_rng(1).normal(size=len(y)), np.full(len(y), y.mean())
    effects = mf.effects.from_predictions(y, treatment, rate, rate)
    ours, order = race(
        "effects.rate with its error, 1M",
        lambda: effects.rate(priority),
        "stable NumPy argsort",
        lambda: np.argsort(priority, kind="stable"),
        goal=1,
    )
    tops = effects.scores[order[::-1]].cumsum() / np.arange(1, len(y) + 1)
    assert ours.value == pytest.approx(tops.mean() - tops[-1], abs=1e-10)


@pytest.mark.parametrize(
    "metric", [mf.evaluate, mf.compat.qini_auc_score, mf.compat.uplift_auc_score]
)
def test_time_per_row(report, metric):
    large = campaign()
    small = [column[: CRITEO_ROWS // 10] for column in large]
    rounds = [
        (
            timeit.timeit(lambda: metric(*large), number=1),
            timeit.timeit(lambda: metric(*small), number=10),
        )
        for _ in range(5)
    ]
    growth = np.divide(*np.median(rounds, axis=0))
    report(
        "Limits",
        work=f"{metric.__name__}: time per row, 14M over 1.4M",
        measured=f"{growth:.2f}x",
        limit="1.5x",
    )
    assert metric(*small) != metric(*large)


@pytest.mark.parametrize("name", ["uplift_curve", "qini_curve", "uplift_by_quantile"])
def test_plots(report, name):
    data, plot, picture = campaign(), getattr(mf.plot, name), io.BytesIO()
    seconds = timeit.timeit(
        lambda: plot(*data, ax=Figure().add_subplot()).figure.savefig(picture), number=1
    )
    report(
        "Limits", work=f"plot.{name}, 14M, saved as PNG", measured=f"{seconds:.2f} s", limit="2 s"
    )
    assert picture.getvalue().startswith(b"\x89PNG")
