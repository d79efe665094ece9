import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import milift_fast as mf
from tests.examples import SCORE_SHAPES, B, exact_cases, experiments, large_experiment
from tests.reference import metrics as reference


def test_exact_cases():
    for data, expected in exact_cases():
        assert mf.auuc(**data) == pytest.approx(expected["auuc"], rel=1e-12, abs=1e-15)
        joint = mf.auuc(**data, ranking="joint")
        assert joint == pytest.approx(expected["auuc_joint"], rel=1e-12, abs=1e-15)


@given(experiments(), st.sampled_from(["separate", "joint"]), st.randoms(use_true_random=False))
def test_matches_the_reference_in_any_row_order(data, ranking, random):
    expected = float(reference.auuc(reference.rows_of(**data), ranking))
    order = random.sample(range(len(data["uplift"])), len(data["uplift"]))
    shuffled = {name: np.array(column)[order] for name, column in data.items()}
    assert mf.auuc(**shuffled, ranking=ranking) == pytest.approx(expected, rel=1e-12, abs=1e-12)


# Few responders are looked up in an index; many are sorted with the other rows.
@pytest.mark.parametrize("response_rate", [0.0001, 0.1, 0.5])
@pytest.mark.parametrize("shape", SCORE_SHAPES)
def test_large_inputs_agree_with_roc_auc(shape, response_rate):
    y, scores, treatment = large_experiment(response_rate=response_rate)
    scores = SCORE_SHAPES[shape](scores)

    def area(arm):
        rate = y[arm].mean()
        ranks = np.unique(scores[arm], return_inverse=True)[1]
        return rate * (1 - rate) * roc_auc_score(y[arm], ranks) + rate**2 / 2

    expected = pytest.approx(area(treatment == 1) - area(treatment == 0), abs=1e-11)
    assert mf.auuc(y, scores, treatment) == expected
    assert mf.auuc(y, scores, treatment, sample_weight=np.full(len(y), 0.1)) == expected


def test_an_arm_with_no_responders():
    y, scores, treatment = large_experiment()
    for arm in (0, 1):
        outcome = y * (treatment == arm)
        sorted_result = mf.auuc(outcome, scores, treatment, sample_weight=np.ones(len(y)))
        assert mf.auuc(outcome, scores, treatment) == pytest.approx(sorted_result, rel=1e-12)


@pytest.mark.parametrize("ranking", ["separate", "joint"])
def test_whole_weights_act_as_copies(ranking):
    data = large_experiment(100_000)
    copies = np.random.default_rng(1).integers(0, 4, 100_000)
    repeated = mf.auuc(*(np.repeat(column, copies) for column in data), ranking=ranking)
    assert mf.auuc(*data, sample_weight=copies, ranking=ranking) == pytest.approx(repeated, 1e-12)


def test_infinite_scores_rank_first_and_last_and_tie():
    infinite = [np.inf, np.inf, np.inf, 0.5, 0.4, -np.inf, -np.inf, -np.inf]
    assert mf.auuc(**B | {"uplift": infinite}) == mf.auuc(
        **B | {"uplift": np.clip(infinite, -9, 9)}
    )


def test_unknown_ranking():
    with pytest.raises(ValueError, match="ranking is 'both'; use one of 'separate', 'joint'"):
        mf.auuc(**B, ranking="both")
