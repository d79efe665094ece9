import copy

import pytest
import torch
from torch.testing import assert_close

from milift_fast import nn
from milift_fast._training.trainer import seeded
from milift_fast.nn import _fused_layers
from milift_fast.nn._batch import Batch


@pytest.fixture(autouse=True)
def _at_any_size(monkeypatch):
    monkeypatch.setattr(_fused_layers, "_MIN_MULTIPLICATIONS", 0)
    with seeded(0):
        yield


def batch(n_rows, share=0.7):
    y, treatment, weight = torch.rand(3, n_rows)
    return Batch(torch.randn(n_rows, 3), (y < 0.4).float(), (treatment < share).float(), weight)


def gradients(network, loss, treated, control, rows):
    bag_loss = nn.BagMILLoss(8, from_logits=True)(treated, control, rows.y, rows.treatment)
    return loss, torch.autograd.grad(loss + 0.01 * bag_loss, list(network.parameters()))


@pytest.mark.parametrize("architecture", [nn.TARNet, nn.CFR])
@pytest.mark.parametrize("d_hidden", [(8,), (40, 16, 8)])
def test_steps_of_any_size_equal_torchs_own(architecture, d_hidden):
    network = architecture(3, d_hidden=d_hidden)
    for rows in (batch(50), batch(200), batch(1), batch(30, share=1), batch(200)):
        loss, predictions = network.objective(*rows[:3], sample_weight=rows.weight)
        expected = gradients(network, loss, *predictions, rows)
        loss, [(*predictions, _)] = network._step_loss(rows, "predict")
        assert network.trunk in _fused_layers._BUFFERS
        assert_close(gradients(network, loss, *predictions, rows), expected)


def test_an_overwritten_step_is_refused():
    network = nn.TARNet(3, d_hidden=(8, 4))
    stale, _ = network._step_loss(batch(20), "predict")
    network._step_loss(batch(20), "predict")
    with pytest.raises(RuntimeError, match="modified"):
        stale.backward()


def test_buffers_are_not_copied_and_can_be_released():
    network = nn.TARNet(3, d_hidden=(8, 4))
    network._step_loss(batch(20), "predict")
    assert copy.deepcopy(network).trunk not in _fused_layers._BUFFERS
    _fused_layers.release_buffers(network)
    assert network.trunk not in _fused_layers._BUFFERS
