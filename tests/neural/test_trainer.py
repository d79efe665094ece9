import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import milift_fast as mf
from milift_fast._data import stratified_split, table_and_rows
from milift_fast._models import Recipe, Settings
from milift_fast._network import fitting, training
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.feed import Feed
from milift_fast._network.preparation import prepare
from milift_fast._network.trainer import Run
from milift_fast._network.validation import validate

DATA = mf.datasets.simulate_campaign(3_000)
PREPARED = prepare(*table_and_rows(DATA.X, DATA.y, DATA.treatment), 0.3, seed=0)


def trained(seed=0, progress=None, **changes):
    settings = Settings(**{"max_steps": 20, "steps_per_check": 10, "patience": 3} | changes)
    network = training.trained(
        PREPARED, Recipe("tarnet", (32, 16), {}, settings, seed), Run(progress)
    )
    return network, network.history


def test_stops_early_on_the_best_weights():
    network, history = trained(max_steps=5_000, learning_rate=0.02)
    assert history.step[-1] == history.best_step + 30 < 5_000
    module = mf.nn.TARNet(10, d_hidden=(32, 16))
    stepper = mf.nn.TorchStepper(module, network.recipe.settings, tensors=network.tensors)
    rows = PREPARED.validation
    assert validate(stepper.held_out(rows), rows, is_binary=True)[0] == min(history.validation_loss)


def test_a_seed_reproduces_the_run_and_leaves_torch_alone():
    before = torch.get_rng_state()
    assert trained(1)[1] == trained(1)[1] != trained(2)[1]
    assert torch.equal(torch.get_rng_state(), before)


def test_the_bag_loss_changes_the_run():
    assert trained(mil_weight=0)[1].validation_loss != trained()[1].validation_loss


def test_progress_goes_to_stderr_on_request(capsys):
    trained()
    assert capsys.readouterr() == ("", "")
    trained(progress=True)
    assert "0/20" in capsys.readouterr().err


def epochs(rows, n_epochs, **options):
    feed = Feed([rows], 4, seed=0, **options)
    n_batches = n_epochs * -(-rows.n_rows // 4)
    return [(part, np.concatenate(batches).tolist()) for part, batches in feed.take(n_batches)]


def test_each_epoch_holds_every_row_once_in_a_new_order():
    numbers = np.arange(10)
    (_, first), (_, second) = epochs(EncodedRows(numbers[:, None], numbers, numbers), 2)
    assert sorted(first) == sorted(second) == numbers.tolist()
    assert first != second


def test_rows_drawn_as_copies_come_as_often_as_their_weight_says():
    numbers = np.arange(12)
    rows = EncodedRows(numbers[:, None], numbers, numbers, weight=np.float32(numbers % 3))
    for part, order in epochs(rows, 3, as_copies=True):
        assert part.weight is None
        assert np.bincount(order, minlength=12).tolist() == [0, 1, 2] * 4


def test_a_diverging_run_names_the_cause():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        trained(learning_rate=1e30)


def test_splits_are_stratified_even_on_sorted_rows():
    y, treatment = np.repeat([0, 1, 0, 1], [140, 10, 800, 50]), np.repeat([0, 1], [150, 850])
    kept, held_out = stratified_split(y, treatment, 0.3, seed=0)
    assert sorted([*kept, *held_out]) == list(range(1000))
    assert np.bincount((2 * treatment + y)[held_out]).tolist() == [42, 3, 240, 15]


@pytest.mark.parametrize("weighted", [False, True])
def test_validation_gives_the_log_loss_and_the_auuc(weighted):
    random = np.random.default_rng(0)
    y, weight, propensity = random.uniform(0.1, 0.9, (3, 3_000)).astype(np.float32)
    options = {"sample_weight": weight, "propensity": propensity} if weighted else {}
    rows = EncodedRows(DATA.X, y, np.float32(DATA.treatment), *options.values())
    raw = np.array(DATA.X[:, :2].round(1), np.float32, order="C")
    treated, control = 1 / (1 + np.exp(-raw.T.astype(float)))
    rate = np.where(DATA.treatment, treated, control)
    losses = -y * np.log(rate) - (1 - y) * np.log(1 - rate)
    loss, auuc = validate(raw, rows, is_binary=True)
    assert loss == pytest.approx(np.average(losses, weights=rows.weight), rel=1e-6)
    assert auuc == pytest.approx(mf.auuc(y, treated - control, DATA.treatment, **options), abs=1e-6)


@pytest.mark.parametrize("mil_weight", [0, 1e-3])
@pytest.mark.parametrize("outcome", ["binary", "real"])
def test_a_diverging_ensemble_names_the_cause(mil_weight, outcome):
    model = mf.UpliftEstimator(mil_weight=mil_weight, outcome=outcome, learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        model.fit(DATA.X, DATA.y, DATA.treatment)


def default_fit(seed):
    model = mf.UpliftEstimator(mil_weight=1e-3, bagging="random", max_steps=40, random_state=seed)
    return model.fit(DATA.X, DATA.y, DATA.treatment).predict(DATA.X)


def test_default_fits_in_threads_equal_those_made_alone_and_leave_global_state_alone():
    before = pickle.dumps(np.random.get_state()), torch.get_rng_state()  # noqa: NPY002
    alone = [default_fit(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(default_fit, range(3))), alone)
    assert not np.array_equal(alone[0], alone[1])
    assert pickle.dumps(np.random.get_state()) == before[0]  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[1])


@pytest.mark.parametrize("n_treated", [1, 3])
def test_a_default_fit_on_another_device_equals_the_core_s(monkeypatch, n_treated):
    arm = np.arange(3_000) % (n_treated + 1)

    def fit():
        model = mf.UpliftEstimator(control=0, max_steps=40, random_state=0)
        return model.fit(DATA.X, DATA.y, arm)

    in_the_core = fit()
    # To torch this is the CPU, but to the trainer it is another device.
    monkeypatch.setattr(fitting, "checked_device", lambda _: "cpu:0")
    monkeypatch.delattr(training, "CoreStepper")
    in_torch = fit()
    expected = in_the_core.history_.validation_loss
    assert in_torch.history_.validation_loss == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(in_torch.predict(DATA.X), in_the_core.predict(DATA.X), atol=1e-3)
