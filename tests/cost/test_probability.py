import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from milift_fast.cost import BinnedNaiveBayes, CurtailedTree, ProbabilityAverage, SmoothedTree


def groups(*counts):
    """Group g has the feature g, and `(responders, rows)` as given."""
    x = np.repeat(np.arange(len(counts)), [rows for _, rows in counts])[:, None]
    return x, np.concatenate([np.arange(rows) < responders for responders, rows in counts])


def chances(model, x, y, **options):
    return model.fit(x, y, **options).predict_proba(np.unique(x, axis=0))[:, 1]


@parametrize_with_checks(
    [SmoothedTree(), CurtailedTree(), CurtailedTree(v=3), BinnedNaiveBayes(), ProbabilityAverage()]
)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("m", "wanted"), [(10, 0.125), (100, 0.0588)])
def test_the_paper_s_smoothing(m, wanted):
    assert chances(SmoothedTree(m), *groups((1, 2), (4, 98)))[0] == pytest.approx(wanted, abs=5e-5)


@pytest.mark.parametrize(
    ("v", "wanted"),
    [
        (4, [0, 15 / 30, 4 / 4]),
        (30, [0, 15 / 30, 19 / 34]),  # one child is used while its sibling is not
        (31, [0, 19 / 34, 19 / 34]),
        (35, [0, 19 / 100, 19 / 100]),
        (999, [19 / 100] * 3),
    ],
)
def test_curtailment_by_eye(v, wanted):
    # The root (19/100) splits into group 0 (0/66) and a node (19/34) that holds groups 1 and 2.
    assert chances(CurtailedTree(v), *groups((0, 66), (15, 30), (4, 4))) == pytest.approx(wanted)


def test_bins_give_their_own_rates():
    x, y = groups((1, 10), (9, 10), (2, 10), (6, 10))
    assert chances(BinnedNaiveBayes(2), x, y) == pytest.approx([0.15, 0.75, 0.15, 0.75])


def test_binning_calibrates_what_copied_features_make_overconfident():
    random = np.random.default_rng(0)
    true = random.uniform(0.1, 0.6, 20_000)
    x, y = np.tile(true[:, None], 40), random.random(20_000) < true
    assert np.abs(BinnedNaiveBayes().fit(x, y).predict_proba(x)[:, 1] - true).max() < 0.06


def test_the_average_is_the_mean_of_weighted_members():
    x, y = groups((0, 66), (15, 30), (4, 4))
    members, weight = [SmoothedTree(5), CurtailedTree(30)], np.where(y, 1, 3)
    each = [chances(member, x, y, sample_weight=weight) for member in members]
    found = chances(ProbabilityAverage(members), x, y, sample_weight=weight)
    assert found == pytest.approx(np.mean(each, axis=0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SmoothedTree(-1), "m is -1"),
        (CurtailedTree("many"), "v is 'many'"),
        (BinnedNaiveBayes(0), "n_bins is 0"),
        (ProbabilityAverage([]), "pass a list of classifiers"),
        (ProbabilityAverage([LinearRegression()]), "has predict_proba"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(*groups((1, 5), (3, 5)))
