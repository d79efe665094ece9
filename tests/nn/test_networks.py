import functools

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.testing import assert_close

from milift_fast import nn
from milift_fast._models import Settings
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.feed import Feed
from milift_fast.nn import _cfr, seeded

DISTANCES = ["linear_mmd", "rbf_mmd", "wasserstein"]
NETWORKS = [nn.TM, functools.partial(nn.TM, shared=False), nn.DDR, nn.SDR, nn.TARNet, nn.GANITE]
NETWORKS += [functools.partial(nn.CFR, distance=distance) for distance in DISTANCES]


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def rows(n_rows=256, confounded=False):
    x = torch.randn(n_rows, 3)
    treatment = (torch.rand(n_rows) < ((3 * x[:, 2]).sigmoid() if confounded else 0.7)).float()
    y = (torch.rand(n_rows) < (x[:, 0] + 2 * treatment * x[:, 1]).sigmoid()).float()
    return x, y, treatment


class Steps:
    """Trains a network in place."""

    def __init__(self, network, data, max_steps, **options):
        schedule = {"max_steps": max_steps, "steps_per_check": 1, "patience": 1}
        self.stepper = nn.TorchStepper(network, Settings(learning_rate=0.01, **schedule, **options))
        self.feed = Feed([EncodedRows(*(column.numpy() for column in data))], 256, seed=0)
        self.steps_done = 0

    def run(self, n_steps):
        for part, batches in self.feed.take(n_steps):
            self.steps_done += len(self.stepper.run(part, batches, self.steps_done))


def reached(output, network):
    """The names of the network's parts that `output` sends a gradient to."""
    network.zero_grad()
    output.sum().backward(retain_graph=True)
    return {name.split(".")[0] for name, p in network.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("network_class", NETWORKS)
@pytest.mark.parametrize(
    ("outcome", "mil_weight"), [("binary", 0), ("binary", 1e-3), ("real", 1e-3)]
)
def test_every_network_learns_the_effect(network_class, outcome, mil_weight):
    x, y, treatment = rows(4096)
    data = x, (y - 0.5 if outcome == "real" else y), treatment
    network = network_class(3, d_hidden=(16, 16), outcome=outcome)
    n_steps = 700 if network_class is nn.GANITE else 160
    Steps(network, data, n_steps, mil_weight=mil_weight).run(n_steps)
    treated, control = network(x)
    assert treated.shape == control.shape == (4096,)
    uplift = network._expected(treated) - network._expected(control)
    assert torch.corrcoef(torch.stack([uplift, x[:, 1]]))[0, 1] > 0.7


@pytest.mark.parametrize("network_class", NETWORKS[:6])
def test_a_network_starts_near_the_arms_rates(network_class):
    network = network_class(3, d_hidden=(64, 32))
    network.start_at(torch.tensor([0.2, 0.05]).logit().tolist())
    means = [arm.sigmoid().mean().item() for arm in network(rows()[0])]
    assert means == pytest.approx([0.2, 0.05], rel=0.25)


@pytest.mark.parametrize("network_class", NETWORKS)
def test_one_arm_and_other_devices(network_class):
    x, y, treatment = rows()
    network = network_class(3, d_hidden=(8,))
    network.objective(x, y, torch.ones_like(treatment)).loss.backward()
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)
    assert (
        network.to("meta")
        .objective(*(column.to("meta") for column in (x, y, treatment)))
        .loss.is_meta
    )


def test_tm_has_one_trunk_or_two_towers():
    x, y, treatment = rows()
    shared, separate = nn.TM(3), nn.TM(3, d_hidden=(8,), shared=False)
    widths = [layer.out_features for layer in shared.modules() if hasattr(layer, "out_features")]
    assert widths == [1024, 512, 256, 2]
    separate.objective(x, y, torch.ones_like(treatment)).loss.backward()
    assert [bool(tower[0].weight.grad.any()) for tower in separate.towers] == [True, False]
    own_arm = torch.where(treatment == 1, *shared(x))
    assert_close(shared.objective(x, y, treatment).loss, cross_entropy(own_arm, y))


def test_ddr_feeds_the_detached_control_prediction_to_the_treated_head():
    x, network = rows()[0], nn.DDR(3, d_hidden=(8, 8))
    before = network(x)[0]
    assert reached(before, network) == {"trunk", "treated_head"}
    network.control_head[-1].bias.data += 3
    assert not torch.equal(network(x)[0], before)


def test_sdr_s_ratio_scales_the_arms_own_parts():
    x, network = rows()[0], nn.SDR(3, d_hidden=(8, 8), ratio=1)
    treated, control = network(x)
    assert reached(control, network) == {"trunk", "shared_part", "control_part"}
    network.ratio = 0.25
    assert_close(torch.sub(*network(x)), (treated - control) / 4)


def test_tarnet_weighs_both_arms_the_same():
    (x, y, t), network = rows(), nn.TARNet(3, d_hidden=(8, 8))
    loss, predictions = network.objective(x, y, t)
    weight = t / (2 * t.mean()) + (1 - t) / (2 * (1 - t.mean()))
    assert_close(loss, cross_entropy(torch.where(t == 1, *predictions), y, weight))
    assert reached(predictions[0], network) == {"trunk", "treated_head"}


@pytest.mark.parametrize("network_class", [nn.TM, nn.TARNet, *NETWORKS[-3:]])
def test_whole_weights_act_as_copies(network_class):
    data, copies, network = rows(), torch.arange(256) % 3, network_class(3, d_hidden=(8, 8))
    repeated = [column.repeat_interleave(copies, 0) for column in data]
    weighted = network.objective(*data, sample_weight=copies.float()).loss
    assert_close(weighted, network.objective(*repeated).loss, atol=1e-4, rtol=0)


@pytest.mark.parametrize("distance", DISTANCES)
def test_cfr_s_penalty_shrinks_the_distance_between_the_arms(distance):
    x, _, treatment = data = rows(1024, confounded=True)

    def gap(penalty):
        with seeded(1):
            network = nn.CFR(3, d_hidden=(16, 16), distance=distance, penalty=penalty)
            Steps(network, data, 80, mil_weight=0).run(80)
        points = network.trunk(x)
        return (
            points[treatment == 1].mean(0) - points[treatment == 0].mean(0)
        ).norm() / points.std(0).norm()

    assert gap(1.0) < gap(0.0) / 2


def test_distances_between_two_points():
    points, shares = torch.tensor([[0.0, 0.0], [0.3, 0.4]]), torch.eye(2)
    found = [_cfr._DISTANCES[name](points, shares) for name in DISTANCES]
    assert found == pytest.approx([0.25, 2 - 2 * torch.e**-0.125, 0.5], rel=1e-4)


def test_ganite_trains_one_net_at_a_time_and_bags_only_the_last():
    data, network = rows(), nn.GANITE(3, d_hidden=(8, 8))
    steps, changed = Steps(network, data, 400), []
    for _ in range(8):
        before = {name: p.clone() for name, p in network.named_parameters()}
        steps.run(50)
        changed.append(
            {n.split(".")[0] for n, p in network.named_parameters() if not p.equal(before[n])}
        )
    assert changed == [{"discriminator"}, {"generator"}] * 2 + [{"inference"}] * 4
    assert network.objective(*data, phase="generator").predictions is None
    assert reached(network.objective(*data).loss, network) == {"inference"}


@pytest.mark.parametrize(
    "options",
    [
        {"d_hidden": ()},
        {"d_hidden": (8, 0)},
        {"outcome": "count"},
        {"distance": "l1"},
        {"penalty": -1},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is "):
        nn.CFR(3, **options)


@pytest.mark.parametrize("kind", [nn.TM, nn.DDR, nn.SDR, nn.TARNet, nn.CFR, nn.GANITE])
def test_amounts_stay_finite_in_half_precision(kind):
    network, treatment = kind(3, d_hidden=(4, 2), outcome="real"), torch.arange(8.0) % 2
    with torch.autocast("cpu", torch.float16):
        assert network.objective(torch.ones(8, 3), 900 + treatment, treatment).loss.isfinite()
