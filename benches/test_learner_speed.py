"""The learners against EconML's, with the same LightGBM inside and the same number of folds."""

import os

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import milift_fast as mf
from benches import uplift_peers
from benches.workloads import peer
from milift_fast._data import Encoder, Table
from milift_fast._models import Trees
from tests.reference.designs import confounded


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["S", "T", "X", "R", "DR"])
def test_against_econml(race, monkeypatch, name):
    meta, dml, dr = (peer(f"econml.{own}", "econml") for own in ("metalearners", "dml", "dr"))
    monkeypatch.setattr(uplift_peers, "N_THREADS", os.cpu_count())
    random = np.random.default_rng(0)
    x, y, arm = confounded(random, 100_000, 1)
    x = np.c_[x, random.normal(size=(len(x), 16))]
    trees = uplift_peers.trees(y)
    of_arms = uplift_peers.trees(arm)
    final = {"model_final": trees, "cv": 3}
    theirs = {
        "S": lambda: meta.SLearner(overall_model=trees),
        "T": lambda: meta.TLearner(models=trees),
        "X": lambda: meta.XLearner(models=trees, propensity_model=of_arms),
        "R": lambda: dml.NonParamDML(
            model_y=trees, model_t=of_arms, discrete_treatment=True, **final
        ),
        "DR": lambda: dr.DRLearner(model_propensity=of_arms, model_regression=trees, **final),
    }[name]
    ours = getattr(mf.learners, f"{name}Learner")(
        trees, **({} if name in "ST" else {"propensity_model": of_arms})
    )
    found = race(
        f"{name}-learner, fit and predict, 100,000 x 20",
        lambda: ours.fit(x, y, arm, propensity="estimate").predict(x),
        "EconML",
        lambda: theirs().fit(y, arm, X=x).effect(x),
        goal=0.91,
        rounds=3,
    )
    assert np.corrcoef(found)[0, 1] > 0.98


@pytest.mark.parametrize("n_leaves", [6, 31])
def test_served_trees_against_scikit_learn_s(race, n_leaves):
    x, y, _ = confounded(np.random.default_rng(0), 100_000, 1)
    encoder = Encoder.learn(Table(x))
    encoded = encoder.encode(Table(x))
    fitted = HistGradientBoostingRegressor(max_leaf_nodes=n_leaves, early_stopping=False)
    trees = Trees.of_scikit_learn(fitted.fit(encoded, y), encoder)
    ours, theirs = race(
        f"100 trees of {n_leaves} leaves, predict, 100,000 rows",
        lambda: trees.kernel.predict(encoded),
        "scikit-learn",
        lambda: fitted.predict(encoded),
        goal=1,
    )
    np.testing.assert_array_equal(ours, theirs)
