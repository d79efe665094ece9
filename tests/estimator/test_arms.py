import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

import milift_fast as mf
from tests.estimator.tables import quick
from tests.estimator.test_storage import ARCHITECTURES, FIXTURES
from tests.reference.offers import VALUE, offer_test

PAST, NEW = (offer_test(np.random.default_rng(seed), 15_000, 3) for seed in (0, 1))
LABELS = np.array(["none", "coupon", "gift"])
X, Y, ARM = PAST.X[:900], PAST.y[:900], LABELS[PAST.arm[:900]]


@pytest.fixture(scope="module")
def model():
    return mf.UpliftEstimator(control="none", random_state=0).fit(PAST.X, PAST.y, LABELS[PAST.arm])


def test_each_arm_s_effect_is_learnt(model):
    uplift, money = model.predict(NEW.X), {"value": VALUE, "cost": NEW.cost}
    best = NEW.true_profit(mf.policy.allocate(NEW.effect, **money))
    assert model.arms_ == ["coupon", "gift"]
    assert NEW.true_profit(mf.policy.allocate(uplift, **money)) > 0.8 * best
    assert model.score(NEW.X, NEW.y, LABELS[NEW.arm]) > 0
    found = model.permutation_importance(NEW.X, NEW.y, LABELS[NEW.arm], n_repeats=1)
    assert set(found.feature[:2]) == {"x0", "x1"}


def test_the_report_opens_with_the_decision(model):
    options = {"X": NEW.X, "value": VALUE, "cost": NEW.cost, "control": "none", "currency": "$"}
    report = mf.report(NEW.y, model.predict(NEW.X), LABELS[NEW.arm], **options)
    page = report.to_html()
    order = ["<h1>Send ", "coupon costs $0.30", "Who is on the list", "How sure", "in detail"]
    assert sorted(order, key=page.index) == order
    assert report.verdict == "better"
    assert json.loads(json.dumps(report.to_dict()))["arms"][1]["arm"] == "gift"
    assert not mf.check(NEW.X, NEW.y, LABELS[NEW.arm], control="none")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_network_fits_saves_and_serves(tmp_path, architecture):
    fitted = quick(architecture=architecture, control="none", mil_weight=1e-4).fit(X, Y, ARM)
    fitted.save(tmp_path / "model")
    uplift, predictor = fitted.predict(X), mf.load(tmp_path / "model")
    assert uplift.shape == (900, 2)
    assert predictor.arms == ("coupon", "gift")
    for other in (predictor, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(other.predict(X), uplift)
    record = {f"x{at}": value for at, value in enumerate(X[0])}
    assert predictor.predict_one(record) == pytest.approx(uplift[0], abs=1e-6)


def test_one_labelled_arm_is_the_plain_model():
    labelled = quick(control="none").fit(X, Y, np.where(ARM == "none", "none", "any"))
    np.testing.assert_array_equal(labelled.predict(X), quick().fit(X, Y, ARM != "none").predict(X))


def test_batches_may_each_hold_one_arm():
    def batches():
        return ((PAST.X[at], PAST.y[at], LABELS[PAST.arm[at]]) for at in PAST.arm == np.c_[0:3])

    fitted = mf.UpliftEstimator(control="none", random_state=0).fit_batches(batches)
    assert np.corrcoef(fitted.predict(NEW.X).ravel(), NEW.effect.ravel())[0, 1] > 0.7


def test_the_bag_loss_of_one_column_is_the_plain_one():
    treated, control, y = torch.rand(3, 200, generator=torch.Generator().manual_seed(0))
    arm, loss = torch.arange(200) % 3, mf.BagMILLoss(8)
    assert loss(treated[:, None], control, y, arm > 0) == loss(treated, control, y, arm > 0)
    columns = torch.stack([treated, treated.flip(0)], 1).requires_grad_()
    each = (
        loss(columns[:, own - 1], control, y, arm == own, sample_weight=(arm == 0) | (arm == own))
        for own in (1, 2)
    )
    both = loss(columns, control, y, arm), sum(each) / 2
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(own, columns) for own in both))


def test_errors_name_the_arm():
    with pytest.raises(ValueError, match="control is 'None', but treatment holds"):
        quick(control="None").fit(X, Y, ARM)
    with pytest.raises(ValueError, match="arm 'typo' has 3 rows"):
        quick(control="none").fit(X, Y, np.where(np.arange(900) < 3, "typo", ARM))
    with pytest.raises(ValueError, match="from 1 to 32 treated arms"):
        quick(control=0).fit(X, Y, np.arange(900) % 40)


@pytest.mark.parametrize("architecture", ["ensemble", "tarnet"])
def test_format_2_still_opens(architecture):
    recorded = json.loads((FIXTURES / "models_v2" / "predictions.json").read_text())
    for load in (mf.load, mf.UpliftEstimator.load):
        opened = load(FIXTURES / "models_v2" / f"{architecture}.safetensors")
        uplift = opened.predict(pd.DataFrame(recorded["rows"]))
        np.testing.assert_allclose(uplift, recorded[architecture], atol=1e-5)
