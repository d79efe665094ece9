"""Captured steps. Without a card they run on a simulated one, whose graphs replay fixed operators
on fixed tensors."""

import functools

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from milift_fast import nn
from milift_fast._models import Recipe, Settings, complete_options
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.feed import Feed
from milift_fast._network.initialisation import initial_tensors
from milift_fast.nn._captured import CapturedUpdates
from milift_fast.nn._loss_backends import operators, rust

# On a card, these wait for the host or copy from it.
FORBIDDEN = {"_local_scalar_dense", "nonzero", "masked_select", "bincount", "equal", "lift_fresh"}


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.n_replays = [], 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        assert operator.__name__.split(".")[0] not in FORBIDDEN, operator
        result = operator(*arguments, **(options or {}))
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        if operator.namespace == "aten" and not is_view:
            self.calls.append((functools.partial(operator, *arguments, **(options or {})), result))
        return result

    @torch.no_grad()
    def replay(self):
        # Recording did the work once, which a real capture does not.
        for call, recorded in self.calls if self.n_replays else ():
            for fixed, fresh in zip(tree_leaves(recorded), tree_leaves(call()), strict=True):
                if isinstance(fixed, torch.Tensor):
                    fixed.data.copy_(fresh.view_as(fixed))
        self.n_replays += 1


class SimulatedCard:
    def __init__(self):
        self.recordings = []

    def warm_up(self, work):
        return work()

    def capture(self, work):
        with Recording() as recording:
            result = work()
        self.recordings.append(recording)
        return result, recording.replay


KNOTS = [[-1.0, 0.0, 1.0]] * 3
NETWORKS = [nn.TM, nn.DDR, nn.SDR, nn.TARNet, nn.GANITE]
NETWORKS += [functools.partial(nn.CFR, distance="wasserstein")]
NETWORKS += [functools.partial(nn.Ensemble, knots=KNOTS, outcome="binary")]


SETTINGS = Settings(
    max_steps=48, steps_per_check=1, patience=1, batch_size=40, averaged_steps=5, sparsity=0.1
)


def trained(architecture, device="cpu", card=None):
    """The losses and the final weights, and how many graphs were captured."""
    random = np.random.default_rng(0)
    y, treatment = (random.random((2, 100)) < 0.5).astype(np.float32)
    x = random.normal(size=(100, 3)).astype(np.float32)
    propensity = random.uniform(0.3, 0.7, 100).astype(np.float32)
    rows = EncodedRows(x, y, treatment, None, propensity, np.arange(100) % 5)
    with nn.seeded(0, device):
        network = architecture(3, d_hidden=(8, 4))
        tensors = None
        if isinstance(network, nn.Ensemble):
            options = complete_options("ensemble", None)
            recipe = Recipe("ensemble", (8, 4), options, SETTINGS, 0, KNOTS)
            tensors = initial_tensors(rows, recipe, is_binary=True)
        stepper = nn.TorchStepper(network, SETTINGS, tensors=tensors, device=device)
        if card:
            stepper._update = CapturedUpdates(stepper._update, card)
        losses = []
        for part, batches in Feed([rows], SETTINGS.batch_size, seed=0).take(SETTINGS.max_steps):
            losses += stepper.run(part, batches, len(losses))
        results = np.float32(losses), stepper.averaged_tensors()
        return results, len(getattr(stepper._update, "_graphs", ()))


@pytest.mark.parametrize("architecture", NETWORKS)
def test_replayed_steps_equal_eager_ones(architecture, monkeypatch):
    def operator_loss(treated, control, call):
        return operators.bag_loss(treated, control, call[0])

    monkeypatch.setattr(rust.KernelLoss, "apply", operator_loss)
    card = SimulatedCard()
    assert_close(trained(architecture, card=card)[0], trained(architecture)[0])
    assert sum(recording.n_replays for recording in card.recordings) >= SETTINGS.max_steps / 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("architecture", NETWORKS)
def test_on_cuda_fused_and_plain_steps_equal_the_cpu_s(architecture, monkeypatch):
    # 48 steps move the weights by about 0.05, so a graph that did nothing would be far off.
    close = functools.partial(assert_close, rtol=0, atol=1e-3, check_device=False)
    monkeypatch.setenv("MILIFT_FUSED_CUDA", "0")
    plain, _ = trained(architecture, "cuda")
    monkeypatch.setenv("MILIFT_FUSED_CUDA", "1")
    fused, n_graphs = trained(architecture, "cuda")
    assert n_graphs >= 2
    close(fused, plain)
    if architecture is not nn.GANITE:  # whose noise comes from the card's generator
        close(plain, trained(architecture)[0])
