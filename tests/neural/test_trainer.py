import numpy as np
import pytest
import torch

import milift_fast as mf
from milift_fast._data import Rows, stratified_split
from milift_fast._models import Settings
from milift_fast._network.feed import Feed
from milift_fast._network.trainer import Run, seeded, train
from milift_fast._network.validation import auuc_on_device, validate
from milift_fast.nn import Batch

DATA = mf.datasets.simulate_campaign(3_000)
TRAINING, VALIDATION = (
    Batch.of(DATA.X[rows], Rows(DATA.y[rows], DATA.treatment[rows]))
    for rows in stratified_split(DATA.y, DATA.treatment, 0.3, seed=0)
)


def trained(seed=0, progress=None, **changes):
    settings = Settings(**{"max_steps": 20, "steps_per_check": 10, "patience": 3} | changes)
    with seeded(seed):
        network = mf.nn.TARNet(10, d_hidden=(32, 16))
        return network, train(network, [TRAINING], VALIDATION, settings, Run(progress))


def test_stops_early_on_the_best_weights():
    network, history = trained(max_steps=5_000, learning_rate=0.02)
    assert history.step[-1] == history.best_step + 30 < 5_000
    assert validate(network, VALIDATION)[0] == min(history.validation_loss)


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


def test_each_epoch_holds_every_row_once_in_a_new_order():
    rows = np.arange(10)
    batches = Feed([Batch.of(rows[:, None], Rows(rows, rows))], 4)
    with seeded(0):
        first, second = (torch.cat([next(batches)[1] for _ in range(3)]).tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == rows.tolist()
    assert first != second


def test_a_diverging_run_names_the_cause():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        trained(learning_rate=1e30)


def test_splits_are_stratified_even_on_sorted_rows():
    y, treatment = np.repeat([0, 1, 0, 1], [140, 10, 800, 50]), np.repeat([0, 1], [150, 850])
    kept, held_out = stratified_split(y, treatment, 0.3, seed=0)
    assert sorted([*kept, *held_out]) == list(range(1000))
    assert np.bincount((2 * treatment + y)[held_out]).tolist() == [42, 3, 240, 15]


@pytest.mark.parametrize("weighted", [False, True])
def test_auuc_in_torch_operators_equals_the_core(weighted):
    random = np.random.default_rng(0)
    y, weight, propensity = random.uniform(0.1, 0.9, (3, 3_000)).astype(np.float32)
    options = {"sample_weight": weight, "propensity": propensity} if weighted else {}
    uplift, rows = (
        DATA.X[:, 0].round(1),
        Batch.of(DATA.X, Rows(y, DATA.treatment, *options.values())),
    )
    expected = mf.auuc(y, uplift, DATA.treatment, **options)
    found = auuc_on_device(torch.from_numpy(uplift).double(), rows)
    assert found.item() == pytest.approx(expected, abs=1e-8)
