import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import milift_fast as mf
from tests.examples import B, column_of, exact_cases, experiments, large_experiment
from tests.reference import metrics as reference
from tests.reference.coverage import SCENARIOS, coverage

weight_kinds = st.sampled_from(["sampling", "frequency"])


def test_exact_cases():
    for data, expected in exact_cases():
        result = mf.evaluate(**data)
        found = result.auuc.value, result.ate.value, result.over_random.value
        wanted = expected["auuc"], expected["ate"], expected["auuc"] - expected["ate"] / 2
        assert found == pytest.approx(wanted, rel=1e-12, abs=1e-15)


@given(experiments(), weight_kinds)
def test_standard_errors_match_the_reference(data, weight_kind):
    rows, result = reference.rows_of(**data), mf.evaluate(**data, weight_kind=weight_kind)
    for estimate, influence in (
        (result.auuc, reference.auuc_influence),
        (result.ate, lambda row, _: row.y),
        (result.over_random, lambda row, arm: reference.auuc_influence(row, arm) - row.y / 2),
    ):
        expected = reference.standard_error(rows, influence, weight_kind)
        assert estimate.se**2 == pytest.approx(expected**2, rel=1e-9, abs=1e-11)


@given(experiments(), weight_kinds, st.data())
def test_the_paired_difference_matches_the_reference(data, weight_kind, draws):
    other = draws.draw(column_of(st.integers(0, 5), len(data["uplift"])))
    rows, other_rows = reference.rows_of(**data), reference.rows_of(**data | {"uplift": other})

    def influence(row, arm):
        twins = [twin for twin in other_rows if twin.treated == row.treated]
        twin = next(twin for member, twin in zip(arm, twins, strict=True) if member is row)
        return reference.auuc_influence(row, arm) - reference.auuc_influence(twin, twins)

    found = mf.compare(uplift_a=data.pop("uplift"), uplift_b=other, **data, weight_kind=weight_kind)
    expected = float(reference.auuc(rows) - reference.auuc(other_rows))
    assert found.value == pytest.approx(expected, abs=1e-11)
    assert found.se == pytest.approx(
        reference.standard_error(rows, influence, weight_kind), abs=1e-9
    )


def test_comparisons_on_many_rows():
    y, scores, treatment = large_experiment()
    same = mf.compare(y, scores, 2 * scores, treatment)
    assert (same.value, same.se, same.p_value) == (0, 0, 1)
    with_random = mf.compare(y, scores, np.zeros(len(y), np.float32), treatment)
    gain = mf.evaluate(y, scores, treatment).over_random
    assert (with_random.value, with_random.se) == pytest.approx((gain.value, gain.se), rel=1e-10)
    with pytest.raises(ValueError, match="uplift_b has 2 rows"):
        mf.compare(y, scores, [1, 2], treatment)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_coverage(scenario):
    # 400 trials put a true 95% within these limits; benches/ holds every point to 93-97%.
    for name, points in coverage(scenario, n_trials=400, n_rows=2_500, population=300_000).items():
        assert 0.915 <= points.mean() <= 0.985, name


def test_sampling_weights_count_real_rows():
    y, scores, treatment = large_experiment(response_rate=0.02)
    kept = (y == 1) | (np.arange(len(y)) % 10 == 0)
    sample, weight = (y[kept], scores[kept], treatment[kept]), np.where(y[kept], 1, 10)
    full, sampled = (
        mf.evaluate(y, scores, treatment).ate,
        mf.evaluate(*sample, sample_weight=weight).ate,
    )
    assert sampled.value == pytest.approx(full.value, abs=full.se)
    assert 1.03 * full.se < sampled.se < 1.3 * full.se
    assert mf.evaluate(*sample, sample_weight=1000 * weight).ate.se == pytest.approx(sampled.se)


def test_frequency_weights_equal_repeated_rows():
    data, copies = large_experiment(2_000), np.arange(2_000) % 4
    repeated = [np.repeat(column, copies) for column in data]
    options = {"sample_weight": copies, "weight_kind": "frequency"}
    assert mf.evaluate(*data, **options).auuc.se == pytest.approx(mf.evaluate(*repeated).auuc.se)
    for curve in (mf.uplift_curve, mf.qini_curve):
        np.testing.assert_allclose(curve(*data, **options).low, curve(*repeated).low, atol=1e-9)


def test_outcomes_far_from_zero_keep_their_standard_error():
    y, scores, treatment = large_experiment()
    stream = mf.StreamingAUUC()
    for rows in (y == 1, y == 0):
        stream.update(y[rows] + 1e9, scores[rows], treatment[rows])
    expected = pytest.approx(mf.evaluate(y, scores, treatment).auuc.se, rel=1e-3)
    assert mf.evaluate(y + 1e9, scores, treatment).auuc.se == expected
    assert stream.evaluate().auuc.se == expected
    assert stream.uplift_by_quantile().rate_control == pytest.approx(1e9 + 0.1, abs=0.02)


def test_level_and_p_value():
    data = large_experiment(5_000)
    estimate = mf.evaluate(*data, level=0.9).ate
    assert estimate.high - estimate.value == pytest.approx(1.6448536 * estimate.se)
    touching_zero = mf.evaluate(*data, level=1 - estimate.p_value).ate
    assert min(abs(touching_zero.low), abs(touching_zero.high)) < 1e-12
    with pytest.raises(ValueError, match="level is 95"):
        mf.evaluate(*data, level=95)


def test_too_few_responders_are_said_plainly():
    y, scores, treatment = large_experiment(5_000)
    assert not mf.evaluate(y, scores, treatment).notes
    y[np.flatnonzero(y * (1 - treatment))[7:]] = 0
    for result in (mf.evaluate(y, scores, treatment), mf.compare(y, scores, -scores, treatment)):
        assert "control arm has too few responders (7)" in str(result)
        assert "control arm has too few responders (7)" in result._repr_html_()
    assert "too few non-responders (7)" in str(mf.evaluate(1 - y, scores, treatment))


@pytest.mark.parametrize("metric", [mf.evaluate, mf.uplift_curve, mf.uplift_by_quantile])
def test_results_are_frozen_printable_and_plain(metric):
    result = metric(**B)
    assert "95% interval" in str(result)
    assert result._repr_html_().startswith("<table>")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.notes = ()


@pytest.mark.parametrize("weight_kind", ["sampling", "frequency"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_stream_gives_what_the_functions_do(exact, weight_kind):
    data = np.array(large_experiment())
    weight = 1 + np.arange(data.shape[1]) % 3
    stream = mf.StreamingAUUC(exact=exact, weight_kind=weight_kind)
    for rows in np.array_split(np.arange(len(weight)), 3):
        stream.update(*data[:, rows], sample_weight=weight[rows])
    options = {"sample_weight": weight, "weight_kind": weight_kind}
    close = {"rtol": 0, "atol": 1e-12 if exact else 1e-4}
    gain = mf.evaluate(*data, **options).over_random
    np.testing.assert_allclose(stream.evaluate().over_random.low, gain.low, **close)
    assert stream.evaluate().over_random.se == pytest.approx(gain.se, rel=1e-4)
    curve, table = (
        mf.uplift_curve(*data, n_points=21, **options),
        mf.uplift_by_quantile(*data, **options),
    )
    np.testing.assert_allclose(stream.uplift_curve(n_points=21).high, curve.high, **close)
    np.testing.assert_allclose(stream.uplift_by_quantile().low / 10, table.low / 10, **close)
