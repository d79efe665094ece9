import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

import milift_fast as mf
from benches.test_loss_speed import plain_torch_loss
from milift_fast._data import Rows
from milift_fast._models import Settings
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.feed import Feed
from milift_fast.nn import TorchStepper
from milift_fast.nn._batch import Batch

BATCH_SIZE = 1024


sizes = pytest.mark.parametrize(
    ("d_hidden", "n_batches"), [((1024, 512, 256), 16), ((64, 32, 16), 128)]
)


@sizes
def test_an_epoch_against_a_hand_written_loop(race, d_hidden, n_batches):
    race_epoch(race, d_hidden, n_batches, goal=1.3 if d_hidden[0] == 1024 else 1)


@sizes
def test_an_epoch_on_a_gpu(race, cuda_path, d_hidden, n_batches):
    race_epoch(race, d_hidden, 8 * n_batches, goal=4, device="cuda", name=f", CUDA, {cuda_path}")


def matrix_products(network, n_batches):
    """The products of an epoch, into ready memory. A row passes back through one head only."""
    products = []
    for name, weight in network.named_parameters():
        if weight.ndim == 2:
            x, output = (
                torch.rand(BATCH_SIZE, width, device=weight.device) for width in weight.T.shape
            )
            weight, back = weight.detach(), slice(BATCH_SIZE // 2 if "head" in name else BATCH_SIZE)
            products += [(x, weight.T), (output[back].T, x[back])]
            products += [] if name.startswith("trunk.0") else [(output[back], weight)]
    results = [left @ right for left, right in products]

    def run():
        for _ in range(n_batches):
            for operands, result in zip(products, results, strict=True):
                torch.mm(*operands, out=result)
        return results[-1][0, 0].item()

    return "its matrix products", run


def race_epoch(race, d_hidden, n_batches, goal, device="cpu", name=""):
    data = mf.datasets.simulate_campaign(n_batches * BATCH_SIZE, n_features=50)
    rows = EncodedRows.of(data.X, Rows(data.y, data.treatment))
    x, y, treatment, *_ = Batch.of(rows, device)
    network = mf.nn.TARNet(50, d_hidden=d_hidden).to(device)
    twin = copy.deepcopy(network)
    settings = Settings(max_steps=10**9, steps_per_check=n_batches, patience=1)
    stepper = TorchStepper(network, settings, device=device)
    optimiser = torch.optim.Adam(twin.parameters())
    feed = Feed([rows], BATCH_SIZE, seed=0)
    random = np.random.default_rng(0)

    def our_epoch():
        ((part, batches),) = feed.take(n_batches)
        return sum(stepper.run(part, batches, 0)) / n_batches

    def hand_written_epoch():
        losses = []
        for batch in torch.from_numpy(random.permutation(len(y))).to(device).split(BATCH_SIZE):
            (treated, control), outcome, t = twin(x[batch]), y[batch], treatment[batch]
            weight = t / (2 * t.mean()) + (1 - t) / (2 * (1 - t.mean()))
            own_arm = torch.where(t == 1, treated, control)
            loss = binary_cross_entropy_with_logits(own_arm, outcome, weight)
            bag_loss = plain_torch_loss(treated.sigmoid(), control.sigmoid(), outcome, t)
            optimiser.zero_grad()
            (loss + 1e-3 * bag_loss).backward()
            optimiser.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()

    hand_written_epoch()  # as the race warms ours up
    work = f"training epoch, TARNet {'-'.join(map(str, d_hidden))}{name}"
    ours, theirs = race(
        work,
        our_epoch,
        "hand-written loop",
        hand_written_epoch,
        goal=goal,
        floor=matrix_products(network, n_batches),
        rounds=15,
    )
    assert ours == pytest.approx(theirs, rel=0.05)
