"""What `"auto"` promises: honest folds, effects of the right size, and its choices."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure

import milift_fast as mf
from milift_fast._data import Rows, stratified_folds
from milift_fast._network import choices
from milift_fast._network.calibration import advantage
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.ramps import ramp_knots
from milift_fast.nn._batch import Batch
from milift_fast.nn._ramps import Ramps
from tests.estimator.tables import quick


def fitted(data, **options):
    model = mf.UpliftEstimator(mil_weight=0, random_state=0, max_steps=300)
    return model.fit(data.X, data.y, data.treatment, **options)


@pytest.fixture(scope="module")
def smooth():
    return fitted(mf.datasets.simulate_campaign(30_000, n_features=7))


@pytest.fixture(scope="module")
def new():
    return mf.datasets.simulate_campaign(30_000, n_features=7, random_state=1)


def test_ramps_by_hand():
    x = np.float32([[0.0, 0, 7], [1, 1, 7], [2, 0, 7], [3, 1, 7], [10, 0, 7]])
    knots = ramp_knots(x, 2, seed=0)
    assert knots == [[0, 2, 10], [0, 1], [7, 8]]
    ramps = Ramps(knots)(torch.tensor([[1.0, 1, 7], [6, 0, 7], [99, -1, 7]]))
    assert ramps.T.tolist() == [[0.5, 0, 1, 0], [1, 0.5, 0, 0], [1, 1, 0, 0]]


def test_folds_share_out_each_arm_s_responders():
    y, treatment = np.arange(1000) % 20 == 0, np.arange(1000) < 800
    folds = stratified_folds(y, treatment, 5, seed=0)
    assert np.bincount(folds[y & treatment]).tolist() == [8] * 5
    assert np.bincount(folds[y & ~treatment]).tolist() == [2] * 5


def test_a_member_learns_nothing_from_its_own_fold():
    data = mf.datasets.simulate_campaign(200)
    rows = EncodedRows.of(data.X, Rows(data.y, data.treatment))._replace(fold=np.full(200, 2))
    knots = ramp_knots(rows.x, 4, seed=0)
    network = mf.nn.Ensemble(10, knots=knots, d_hidden=(4,), outcome="binary")
    network.step_loss(Batch.of(rows), "predict")[0].backward()
    assert (network.effect.level.grad.view(-1) == 0).tolist() == [False, False, True, False, False]


def test_effects_are_of_the_right_size(smooth, new):
    uplift = smooth.predict(new.X)
    assert np.polyfit(uplift, new.effect, 1)[0] == pytest.approx(1, abs=0.2)
    assert np.corrcoef(uplift, new.effect)[0, 1] > 0.85


@pytest.mark.parametrize("effect", ["none", "constant"])
def test_effects_collapse_without_heterogeneity(effect):
    data = mf.datasets.simulate_campaign(30_000, effect=effect)
    model = fitted(data)
    assert model.predict(data.X).std() < 0.008  # a real pattern's is about 0.04
    assert model.predict(data.X).mean() == pytest.approx(data.effect.mean(), abs=0.01)
    assert np.all(np.abs(np.array(model.predict_outcomes(data.X)) - 0.5) <= 0.5)


def test_propensities_remove_confounding():
    random = np.random.default_rng(0)
    x = random.normal(size=(20_000, 2))
    propensity = np.where(x[:, 0] > 0, 0.85, 0.15)
    treatment = random.random(len(x)) < propensity
    y = random.random(len(x)) < 0.1 + 0.4 * (x[:, 0] > 0) + 0.05 * treatment
    model = fitted(mf.datasets.Dataset(x, y, treatment, ""), propensity=propensity)
    assert model.predict(x).mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(("share", "bag_size"), [(0.5, 64), (0.85, 256), (0.995, 256)])
def test_bags_grow_as_an_arm_gets_rare(share, bag_size):
    data = mf.datasets.simulate_campaign(2_000, treated_share=share)
    assert quick().fit(data.X, data.y, data.treatment).bag_size_ == bag_size


@pytest.mark.parametrize("lead", [1.0, 2.0])
def test_the_automatic_weight_is_what_it_says(monkeypatch, lead):
    monkeypatch.setattr(choices, "advantage", lambda *_: lead)
    data = mf.datasets.simulate_campaign(2_000)
    rows = data.X, data.y, data.treatment
    model = quick(architecture="ensemble").fit(*rows)
    noise = 1024 * data.y.var() / data.treatment.var()
    assert model.mil_weight_ == pytest.approx(0.05 / noise if lead == 2 else 0, rel=0.01)
    plain = quick(architecture="ensemble", mil_weight=0).fit(*rows)
    assert np.array_equal(model.predict(data.X), plain.predict(data.X)) == (lead == 1)
    n_more_steps = model.history_.step[-1] - plain.history_.step[-1]
    assert n_more_steps == (lead == 2) * math.ceil(plain.history_.best_step / 10)


def test_the_bag_loss_gets_no_credit_for_the_steps_of_its_trial(monkeypatch):
    monkeypatch.setattr(choices, "paper_weight", lambda *_, **__: 1e-15)
    flag, treatment = np.random.default_rng(0).integers(2, size=(2, 4_000))
    y = flag * treatment + np.random.default_rng(1).normal(0, 0.3, 4_000)
    network = quick(architecture="ensemble", max_steps=20)
    assert network.fit(flag[:, None], y, treatment).mil_weight_ == 0


def test_held_out_rows_favour_the_true_effects(new):
    rows = EncodedRows.of(new.X, Rows(new.y, new.treatment))
    true = 0.1 + np.c_[new.effect, np.zeros(rows.n_rows)]
    shuffled = true[::-1]
    assert advantage(true, shuffled, [1], rows) == -advantage(shuffled, true, [1], rows) > 5
    assert advantage(true, true, [1], rows) == 0


def test_importance_finds_the_features_of_the_effect(smooth, new):
    before = new.X.copy()
    importance = smooth.permutation_importance(new.X, new.y, new.treatment, n_repeats=1)
    assert set(importance.feature[:2]) == {"x4", "x5"}
    assert importance.low[:2].min() > 0
    noise = importance.feature.index("x6")
    assert importance.low[noise] <= 0 <= importance.high[noise]
    np.testing.assert_array_equal(new.X, before)


def test_importance_names_whole_columns_and_plots_them_as_text(new):
    table = pd.DataFrame({"$5 or $10": np.where(new.X[:, 4] > 0, "a", "b"), "age": new.X[:, 6]})
    model = quick(max_steps=40).fit(table, new.y, new.treatment)
    importance = model.permutation_importance(table, new.y, new.treatment)
    ax = mf.plot.importance(importance, ax=Figure().add_subplot())
    labels = ax.get_yticklabels()
    assert [label.get_text() for label in labels] == ["$5 or $10", "age"]
    assert not labels[0].get_parse_math()
    assert [bar.get_width() for bar in ax.patches] == list(importance.value)


def test_a_small_validation_set_does_not_set_the_average():
    data = mf.datasets.simulate_campaign(8_000, effect="constant")
    misleading = data.X[:200], data.treatment[:200] * (np.arange(200) % 2), data.treatment[:200]
    assert fitted(data, validation=misleading).predict(data.X).mean() == pytest.approx(
        0.05, abs=0.02
    )
    with pytest.raises(ValueError, match="validation has no propensity"):
        fitted(data, validation=misleading, propensity=np.resize([0.4, 0.6], 8_000))
