import copy
import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import milift_fast as mf
from milift_fast import _core
from milift_fast._data import scored_rows
from tests.examples import SCORE_SHAPES, B, exact_cases, experiments, large_experiment

FIXTURES = Path(__file__).parents[1] / "fixtures"
both_modes = pytest.mark.parametrize("exact", [False, True])


def fed(*data, n_chunks=1, exact=False, **columns):
    stream = mf.StreamingAUUC(exact=exact)
    columns |= dict(zip(B, data, strict=False))
    for rows in np.array_split(np.arange(len(columns["uplift"])), n_chunks):
        stream.update(**{name: np.asarray(column)[rows] for name, column in columns.items()})
    return stream


@both_modes
def test_exact_cases_in_any_split(exact):
    for n_chunks, (data, expected) in enumerate(exact_cases()):
        stream = fed(**data, n_chunks=1 + n_chunks % 9, exact=exact)
        assert stream.compute() == pytest.approx(expected["auuc"], rel=1e-12, abs=1e-15)
        assert stream.error_bound() == 0


@given(experiments(), st.integers(1, 5), st.booleans())
def test_merged_and_pickled_parts_equal_auuc(data, n_parts, exact):
    merged = mf.StreamingAUUC(exact=exact)
    for first in range(n_parts):
        part = fed(**{name: column[first::n_parts] for name, column in data.items()}, exact=exact)
        merged.merge(pickle.loads(pickle.dumps(part)))
    assert merged.compute() == pytest.approx(mf.auuc(**data), rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("shape", SCORE_SHAPES)
def test_the_bound_holds_and_is_tight(shape):
    y, scores, treatment = large_experiment(1_000_000, response_rate=0.5)
    scores = SCORE_SHAPES[shape](scores)
    stream = fed(y, scores, treatment, n_chunks=7)
    assert abs(stream.compute() - mf.auuc(y, scores, treatment)) <= stream.error_bound()
    assert len(pickle.dumps(stream)) < 32e6
    if shape in ("few values", "constant"):
        assert stream.error_bound() == 0
    elif shape not in ("clipped", "infinite tails"):
        assert stream.error_bound() <= 1e-5


@pytest.mark.parametrize(
    "shape", [lambda s: 0.3 + 1e-9 * s / np.roll(s, 1), lambda s: 1 / (1 + np.exp(-6 * s))]
)
def test_the_bound_holds_on_a_spike_amid_spread_scores(shape):
    y, scores, treatment = large_experiment(1_000_000, response_rate=0.5)
    stream = fed(y, shape(scores), treatment, n_chunks=3)
    assert abs(stream.compute() - mf.auuc(y, shape(scores), treatment)) <= stream.error_bound()


@pytest.mark.parametrize("amounts", [(0, 1), (-3.5, 80.0), (1e9, 1e9 + 1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_bound_is_reached_by_the_worst_order_inside_bins(amounts, weighted):
    # In each cluster, too tight for the bins, treated responders lead and control ones trail.
    centres = np.repeat(np.random.default_rng(0).normal(size=100_000), 4)
    scores = centres + np.abs(centres) * np.tile([1e-13, 0, 1e-13, 0], 100_000)
    y = np.tile([amounts[1], amounts[0], amounts[0], amounts[1]], 100_000)
    data = {"y_true": y, "uplift": scores, "treatment": np.tile([1, 1, 0, 0], 100_000)}
    if weighted:
        data["sample_weight"] = np.abs(centres)
    stream = fed(**data, n_chunks=3)
    assert (
        stream.error_bound() / 4 < abs(stream.compute() - mf.auuc(**data)) <= stream.error_bound()
    )


@pytest.mark.parametrize("shape", ["both signs", "float32", "sorted", "clipped"])
def test_the_state_depends_only_on_the_rows(shape):
    y, scores, treatment = large_experiment()
    data = np.array([y, SCORE_SHAPES[shape](scores), treatment])
    whole = pickle.dumps(fed(*data))
    shuffled = data[:, np.random.default_rng(1).permutation(len(y))]
    assert pickle.dumps(fed(*shuffled, n_chunks=40)) == whole
    merged = mf.StreamingAUUC()
    for part in np.split(shuffled, [10, 200_000, 200_000], axis=1):
        merged.merge(fed(*part))
    assert pickle.dumps(merged) == whole


@both_modes
def test_chunks_may_differ_in_weights_dtypes_and_outcomes(exact):
    y, scores, treatment = large_experiment()
    y, weight = y.astype(float), np.ones(len(y))
    y[200_000:] *= 2.5
    weight[100_000:200_000] = 3
    scores[:100_000] = scores[:100_000].astype(np.float32)
    stream = fed(y[:100_000], scores[:100_000].astype(np.float32), treatment[:100_000], exact=exact)
    middle = slice(100_000, 200_000)
    stream.update(y[middle], scores[middle], treatment[middle], sample_weight=weight[middle])
    stream.update(y[200_000:], scores[200_000:], treatment[200_000:])
    error = abs(stream.compute() - mf.auuc(y, scores, treatment, sample_weight=weight))
    assert error <= stream.error_bound() < 1e-4


def test_counts_past_32_bits():
    stream = fed(**B)
    for _ in range(40):
        stream.merge(stream)
    stream = copy.deepcopy(stream)
    stream.update([1], [9.0], [1])
    weights = [2**40] * 8 + [1]
    extended = [*B["y_true"], 1], [*B["uplift"], 9.0], [*B["treatment"], 1]
    assert stream.compute() == pytest.approx(mf.auuc(*extended, sample_weight=weights), rel=1e-15)
    assert stream.compute() != 3 / 8


@both_modes
def test_arms_are_checked_only_when_computing(exact):
    stream = mf.StreamingAUUC(exact=exact)
    with pytest.raises(ValueError, match="no rows"):
        stream.compute()
    stream.update(*(column[0::2] for column in B.values()))
    stream.update([], [], [])
    stream.merge(mf.StreamingAUUC(exact=exact))
    for result in (stream.compute, stream.error_bound):
        with pytest.raises(ValueError, match="no control rows"):
            result()
    stream.update(*(column[1::2] for column in B.values()))
    assert stream.compute() == 3 / 8
    stream.reset()
    with pytest.raises(ValueError, match="no rows"):
        stream.compute()


@both_modes
@pytest.mark.parametrize("name", [*B, "sample_weight", "propensity"])
def test_a_failed_update_changes_nothing(exact, name):
    stream = fed(**B, exact=exact)
    before = pickle.dumps(stream)
    data = dict(zip(B, large_experiment(), strict=True))
    data[name] = np.append(data.get(name, np.full(300_000, 0.5))[1:], np.nan)
    with pytest.raises(ValueError, match=name):
        stream.update(**data)
    assert pickle.dumps(stream) == before


def test_an_exact_stream_keeps_copies():
    data = [np.array(column) for column in B.values()]
    stream = mf.StreamingAUUC(exact=True)
    stream.update(*data)
    for column in data:
        column[:] = 0
    assert stream.compute() == 3 / 8


def test_unlike_streams_do_not_merge():
    for other in (fed(**B, exact=True), mf.StreamingAUUC(weight_kind="frequency")):
        with pytest.raises(ValueError, match="same options"):
            fed(**B).merge(other)
    with pytest.raises(ValueError, match="every chunk or with none"):
        fed(**B).merge(fed(**B, propensity=[0.5] * 8))
    with pytest.raises(TypeError, match="another StreamingAUUC"):
        fed(**B).merge(0.5)


def test_threads_may_share_a_stream():
    data = np.array(large_experiment())
    stream = mf.StreamingAUUC()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: stream.update(*part), np.array_split(data, 16, axis=1)))
    assert stream.compute() == fed(*data).compute()


@both_modes
def test_damaged_and_newer_states_are_refused(exact):
    stored = fed(**B, exact=exact).__getstate__()
    state = stored["state"]
    flipped = state[:100] + bytes([state[100] ^ 1]) + state[101:]
    changes = [{"state": own} for own in (b"", state[:10], state[:-1], flipped)]
    for change in [*changes, {"has_propensity": True}, {"weight_kind": "frequency"}]:
        with pytest.raises(ValueError, match="damaged"):
            mf.StreamingAUUC().__setstate__(stored | change)
    with pytest.raises(ValueError, match="upgrade"):
        mf.StreamingAUUC().__setstate__(stored | {"format": 2})


@pytest.mark.parametrize("count", [2.0, -1.0, np.nan, 1e300])
def test_a_bin_that_was_altered_under_a_right_checksum_is_refused(count):
    body = fed(**B).__getstate__()["state"][:-4]
    at = body.rindex(np.float64(1).tobytes())
    body = body[:at] + np.float64(count).tobytes() + body[at + 8 :]
    with pytest.raises(ValueError, match=r"damaged \((its bins|a bin)"):
        _core.Stream.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))


@pytest.mark.parametrize("weighting", [{}, {"sample_weight": [1, 3], "propensity": [0.3, 0.6]}])
@pytest.mark.parametrize("outcomes", [lambda y: y, lambda y: 100 + y * np.arange(len(y))])
def test_a_second_pass_gives_the_paired_standard_error(weighting, outcomes):
    y, a, treatment = large_experiment()
    y, b = outcomes(y), (a + np.random.default_rng(1).normal(size=len(a))).round(1)
    weighting = {name: np.resize(own, len(y)) for name, own in weighting.items()}
    phi = []
    for scores in (a, b):
        stream, rows = _core.Stream(False), scored_rows(y, scores, treatment, **weighting)
        stream.update(*rows)
        phi.append(_core.Influences(stream).of(*rows))
    wanted = mf.compare(y, a, b, treatment, **weighting).se
    assert np.linalg.norm(phi[0] - phi[1]) == pytest.approx(wanted, rel=1e-5)
    with pytest.raises(ValueError, match="rows changed"):
        _core.Influences(stream).of(*scored_rows([1], [1e9], [1]))


def test_a_control_row_s_influence_has_the_opposite_sign():
    stream, rows = _core.Stream(False), scored_rows([1, 0, 0] * 2, [3, 2, 1] * 2, [1] * 3 + [0] * 3)
    stream.update(*rows)
    treated, control = _core.Influences(stream).of(*rows).reshape(2, 3)
    assert treated[0] > 0
    np.testing.assert_allclose(control, -treated)


def test_format_1_still_opens():
    counts, weighted, exact = pickle.loads((FIXTURES / "streams_v1.pickle").read_bytes())
    assert counts.compute() == exact.compute() == 3 / 8
    assert weighted.compute() == pytest.approx(227 / 600, rel=1e-12)
