import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import milift_fast as mf
from tests.estimator.tables import quick, untidy

X, Y, TREATMENT = untidy()


def fitted(data, rows=slice(None), **fit_options):
    model = mf.UpliftEstimator(mil_weight=0, random_state=0, max_steps=300)
    return model.fit(data.X[rows], data.y[rows], data.treatment[rows], **fit_options)


def test_fitted_attributes_and_predictions():
    model = quick(architecture="tarnet", mil_weight=1e-3, bag_size=16).fit(X, Y, TREATMENT)
    assert (model.architecture_, model.mil_weight_, model.bag_size_) == ("tarnet", 1e-3, 16)
    assert quick().fit(X, Y, TREATMENT).architecture_ == "blend"
    assert (list(model.feature_names_in_), model.n_features_in_) == (list(X), 11)
    treated, control = model.predict_outcomes(X)
    np.testing.assert_array_equal(model.predict(X), treated - control)
    assert model.score(X, Y, TREATMENT) == mf.auuc(Y, treated - control, TREATMENT)
    assert model.predict(X[:0]).shape == (0,)


def test_unequal_arms_sorted_by_arm_and_outcome():
    rates = {"treated_share": 0.85, "control_rate": 0.2, "treated_rate": 0.35}
    data = mf.datasets.simulate_campaign(30_000, **rates)
    for rows in (slice(None), np.lexsort([data.y, data.treatment])):
        uplift = fitted(data, rows).predict(data.X)
        assert uplift.mean() == pytest.approx(0.15, abs=0.03)
        assert np.corrcoef(uplift, data.effect)[0, 1] > 0.7


def test_revenue_is_a_regression_in_its_own_units():
    data = mf.datasets.simulate_campaign(30_000, revenue=True, treated_rate=0.3)
    model = fitted(data)
    assert model.outcome_ == "real"
    assert model.predict(data.X).mean() == pytest.approx(data.effect.mean(), rel=0.25)
    assert max(model.history_.validation_auuc) > data.effect.mean() / 2
    assert quick().fit(X, 2 * Y, TREATMENT).outcome_ == "real"


def test_weights_undo_the_sampling_of_non_responders():
    data = mf.datasets.simulate_campaign(60_000)
    kept = (data.y == 1) | (np.arange(60_000) % 5 == 0)
    model = fitted(data, kept, sample_weight=np.where(data.y, 1, 5)[kept])
    assert model.predict_outcomes(data.X)[1].mean() == pytest.approx(0.10, abs=0.02)


def test_weights_have_no_scale_and_zero_means_absent():
    weight = np.arange(len(Y)) % 3
    kept = weight > 0
    whole = quick().fit(X, Y, TREATMENT, sample_weight=1024 * weight)
    part = quick().fit(X[kept], Y[kept], TREATMENT[kept], sample_weight=weight[kept])
    np.testing.assert_array_equal(whole.predict(X), part.predict(X))


def test_propensities_reach_the_bag_loss():
    model = quick(architecture="tarnet", mil_weight=1e-3)
    per_row, constant, absent = (
        model.fit(X, Y, TREATMENT, propensity=value).predict(X)
        for value in (np.full(len(Y), 0.1), 0.1, None)
    )
    np.testing.assert_array_equal(per_row, constant)
    assert not np.array_equal(constant, absent)


@pytest.mark.filterwarnings("ignore:column ")
@pytest.mark.parametrize("architecture", ["tarnet", "ensemble"])
def test_an_explicit_validation_set_is_scored_but_not_learnt(architecture):
    validation = X[500:].assign(city="Oslo"), Y[500:], TREATMENT[500:]
    model = quick(architecture=architecture)
    model.fit(X[:500], Y[:500], TREATMENT[:500], validation=validation)
    assert model.history_.validation_auuc == [pytest.approx(model.score(*validation))]
    assert "Oslo" not in str(model._model.encoder)
    with pytest.raises(ValueError, match="in validation, treatment has no control rows"):
        quick().fit(X, Y, TREATMENT, validation=(X, Y, np.ones_like(Y)))


@pytest.mark.parametrize(
    ("leak", "target"),
    [
        (TREATMENT, "treatment"),
        (1 - TREATMENT, "treatment"),
        (np.where(TREATMENT, "a", "b"), "treatment"),
        (np.where(TREATMENT, np.where(Y, "a", "b"), "c"), "treatment"),
        (Y, "outcome"),
        (Y * np.arange(1.0, 601), "outcome"),
        (np.where(Y, np.arange(1.0, 601), np.nan), "outcome"),
    ],
)
def test_a_leak_is_named(leak, target):
    with pytest.raises(ValueError, match=f"column 'extra' of X restates the {target}"):
        quick().fit(X.assign(extra=leak), Y, TREATMENT)


def test_leaks_in_sorted_rows_and_of_amounts():
    rows = np.arange(6_000)
    treatment, amount = rows >= 3_000, rows % 7 * 1.1
    features = np.column_stack([rows >= 4_000, np.ones(6_000), amount]).astype(np.float32)
    with pytest.raises(ValueError, match="'x2' of X restates the outcome"):
        quick().fit(features, amount, treatment)


def test_swapped_arguments_warn():
    with pytest.warns(UserWarning, match="argument order"):
        quick().fit(X, TREATMENT, np.arange(len(Y)) % 100 == 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X, Y), "treatment is missing"),
        ((X[1:], Y, TREATMENT), "X has 599 rows but y has 600"),
        ((X, pd.Series(Y)[::-1], TREATMENT), "index of y differs"),
        ((X, Y, TREATMENT + 1), r"holds \{1, 2\}"),
        ((X, np.where(Y, np.nan, 0), TREATMENT), "y is missing"),
        ((X, Y, 0 * TREATMENT), "no treated rows"),
        ((X["amount"], Y, TREATMENT), r"X has shape \(600,\)"),
        ((X[[]], Y, TREATMENT), "no columns"),
        ((X.assign(tags=[[1]] * 600), Y, TREATMENT), "column 'tags' holds lists"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick().fit(*data)


@pytest.mark.parametrize(
    "option",
    [
        {"architecture": "mlp"},
        {"mil_weight": -1},
        {"bag_size": 0},
        {"random_state": -1},
        {"d_hidden": 8},
        {"network_options": {"ratio": 1}, "architecture": "tm"},
        {"network_options": {"n_members": 3}},
        {"mil_weight": None},
        {"bagging": "none"},
        {"learning_rate": 0},
        {"validation_fraction": 1},
        {"device": "abacus"},
        {"outcome": "count"},
    ],
)
def test_bad_parameters(option):
    with pytest.raises((ValueError, TypeError), match=f"{next(iter(option))} (is|has) "):
        quick(**option).fit(X, Y, TREATMENT)


@pytest.mark.parametrize("architecture", ["tm", "cfr", "ganite"])
def test_a_diverging_fit_names_the_cause_and_keeps_the_earlier_one(architecture):
    model = quick(architecture=architecture).fit(X, Y, TREATMENT)
    before = model.predict(X)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        model.set_params(learning_rate=1e30).fit(X, Y, TREATMENT)
    np.testing.assert_array_equal(model.predict(X), before)


def test_a_fit_that_is_worse_than_none_warns():
    with pytest.warns(UserWarning, match="worse than each arm's mean"):
        quick(architecture="tm", learning_rate=30).fit(X, Y, TREATMENT)


def test_clones_are_unfitted_and_refit_alike():
    model = quick(architecture="cfr", network_options={"penalty": 1}).fit(X, Y, TREATMENT)
    twin = sklearn.clone(model)
    for use in (lambda: twin.predict(X), lambda: twin.save("unused")):
        with pytest.raises(NotFittedError):
            use()
    np.testing.assert_array_equal(twin.fit(X, Y, TREATMENT).predict(X), model.predict(X))
    assert not hasattr(twin.fit(np.eye(600, 3), Y, TREATMENT), "feature_names_in_")


def test_model_selection_routes_the_treatment():
    numbers = X[["amount", "constant"]]
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": 2, "error_score": "raise"}
        scores = cross_val_score(quick(), X, Y, params={"treatment": TREATMENT}, **options)
        pipeline = make_pipeline(StandardScaler(), quick())
        search = GridSearchCV(pipeline, {"upliftestimator__mil_weight": [0, 1e-3]}, **options)
        search.fit(numbers, Y, treatment=TREATMENT)
    first_fold = quick().fit(X[300:], Y[300:], TREATMENT[300:])
    assert scores[0] == first_fold.score(X[:300], Y[:300], TREATMENT[:300])
    assert search.predict(numbers).shape == (600,)


def test_the_history_plot():
    model = quick(max_steps=60).fit(X, Y, TREATMENT)
    for metric in ("loss", "auuc"):
        ax = mf.plot.history(model, metric=metric, ax=Figure().add_subplot())
        assert list(ax.lines[0].get_xdata()) == [20, 40, 60]
        assert list(ax.lines[0].get_ydata()) == getattr(model.history_, f"validation_{metric}")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_a_fit_on_cuda_follows_the_cpu():
    on_card, on_cpu = (
        quick(device=device, mil_weight=0, max_steps=60).fit(X, Y, TREATMENT).history_
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(on_card.validation_loss, on_cpu.validation_loss, atol=1e-4)
    np.testing.assert_allclose(on_card.validation_auuc, on_cpu.validation_auuc, atol=1e-3)
