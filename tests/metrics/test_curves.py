from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import milift_fast as mf
from tests.examples import SCORE_SHAPES, B, exact_cases, experiments, large_experiment
from tests.reference import metrics as reference


def area(curve):
    return np.trapezoid(curve.value, curve.fraction)


def test_exact_cases():
    for data, expected in exact_cases():
        found = {
            "qini": mf.qini(**data),
            "uplift_at_25": mf.uplift_at_k(**data, k=0.25),
            "ate": mf.uplift_at_k(**data, k=1),
            "auuc": area(mf.uplift_curve(**data)),
            "auuc_joint": area(mf.uplift_curve(**data, ranking="joint")),
        }
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-15)


@given(experiments(), st.sampled_from([None, 2, 8]))
def test_curves_match_the_reference(data, n_points):
    rows = reference.rows_of(**data)
    joint, qini = reference.joint_curve(rows), reference.joint_curve(rows, qini=True)
    for curve, height in (
        (mf.uplift_curve(**data, n_points=n_points), lambda x: reference.separate_height(rows, x)),
        (
            mf.uplift_curve(**data, n_points=n_points, ranking="joint"),
            lambda x: reference.height(joint, x),
        ),
        (mf.qini_curve(**data, n_points=n_points), lambda x: reference.height(qini, x)),
    ):
        expected = [float(height(Fraction(x))) for x in curve.fraction]
        np.testing.assert_allclose(curve.value, expected, atol=1e-10)
        assert (curve.fraction[0], curve.fraction[-1]) == (0, 1)
        assert (np.diff(curve.fraction) > 0).all()
        assert (curve.low <= curve.value).all()
        assert (curve.high[-1] - curve.value[-1]) == pytest.approx(
            1.959964 * mf.evaluate(**data).ate.se, abs=1e-4
        )
    assert mf.qini(**data) == pytest.approx(float(reference.qini(rows)), abs=1e-11)


@given(experiments(), st.integers(1, 9))
def test_slices_are_the_curve_s_slopes(data, n_quantiles):
    rows, table = reference.rows_of(**data), mf.uplift_by_quantile(**data, n_quantiles=n_quantiles)
    fractions = [Fraction(edge, n_quantiles) for edge in range(n_quantiles + 1)]
    for arm, counts, rates in zip(
        reference.arms(rows),
        (table.n_treated, table.n_control),
        (table.rate_treated, table.rate_control),
        strict=True,
    ):
        heights = [float(reference.height(reference.arm_curve(arm), x)) for x in fractions]
        np.testing.assert_allclose(rates, n_quantiles * np.diff(heights), atol=1e-10)
        assert counts.sum() == pytest.approx(float(reference.count(arm)))
    np.testing.assert_allclose(table.uplift, table.rate_treated - table.rate_control, atol=1e-10)


@pytest.mark.filterwarnings("ignore:uplift predicts who was treated")
@pytest.mark.parametrize("shape", ["both signs", "clipped", "few values", "constant", "split arms"])
@pytest.mark.parametrize("weighted", [False, True])
def test_large_curves_thin_to_their_own_points(shape, weighted):
    y, scores, treatment = large_experiment(150_000)
    scores = scores + 20 * treatment if shape == "split arms" else SCORE_SHAPES[shape](scores)
    options = {"sample_weight": np.arange(len(y)) % 3 / 7 if weighted else None}
    for ranking in ("separate", "joint"):
        full = mf.uplift_curve(y, scores, treatment, ranking=ranking, **options)
        thin = mf.uplift_curve(y, scores, treatment, ranking=ranking, n_points=50, **options)
        assert len(thin.value) == 50
        np.testing.assert_allclose(
            thin.value, np.interp(thin.fraction, full.fraction, full.value), atol=1e-11
        )
        assert area(full) == pytest.approx(
            mf.auuc(y, scores, treatment, ranking=ranking, **options), abs=1e-11
        )


def test_thin_slices_are_finite_and_noted():
    table = mf.uplift_by_quantile(**B, n_quantiles=8)
    assert np.isfinite([table.uplift, table.low, table.high]).all()
    assert "too few rows in every slice" in str(table)
    assert not mf.uplift_by_quantile(*large_experiment()).notes


@pytest.mark.parametrize(
    ("metric", "option"),
    [
        *[(mf.uplift_at_k, {"k": k}) for k in (0, 30, np.nan, "0.3")],
        *[(mf.uplift_curve, {"n_points": n}) for n in (1, 2.5, 10**12)],
        *[(mf.uplift_by_quantile, {"n_quantiles": n}) for n in (0, 10**12)],
        (mf.qini_curve, {"weight_kind": "counts"}),
    ],
)
def test_bad_options(metric, option):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(option))} is "):
        metric(**B, **option)
