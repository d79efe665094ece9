"""The core's ensemble, against the same network in torch operators."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from milift_fast._data import Encoder, Table
from milift_fast._models import Settings, raw_predictor
from milift_fast._network import stepper
from milift_fast._network.core_ensemble import CoreEnsemble
from milift_fast._network.trainer import seeded
from milift_fast._network.validation import held_out_predictions
from milift_fast.nn import Batch, Ensemble, ramp_knots

CLOSE = {"rtol": 2e-4, "atol": 2e-5}


def hard_inputs(random, n_rows, n_columns):
    """Encoded as in a fit, from columns with gaps, infinities, ties and a constant."""
    raw = random.normal(size=(n_rows, n_columns))
    raw[random.random(raw.shape) < 0.1] = np.nan
    raw[random.random(raw.shape) < 0.05] = np.inf
    raw[random.random(raw.shape) < 0.05] = -np.inf
    table = Table(np.c_[raw, np.full(n_rows, 7), random.integers(3, size=n_rows)])
    return torch.from_numpy(Encoder.learn(table).encode(table))


@st.composite
def networks_and_rows(draw):
    seed, n_rows = draw(st.integers(0, 999)), draw(st.sampled_from([1, 2, 63, 64, 65, 200]))
    outcome, n_members = draw(st.sampled_from(["binary", "real"])), draw(st.integers(2, 5))
    random = np.random.default_rng(seed)
    x = hard_inputs(random, 200, draw(st.integers(1, 20)))
    with seeded(seed):
        knots = ramp_knots(x[:100], draw(st.integers(1, 20)))  # so that other rows pass the ends
        widths = draw(st.lists(st.sampled_from([1, 3, 15, 16, 30, 70]), min_size=1, max_size=3))
        network = Ensemble(
            x.shape[1], knots=knots, d_hidden=widths, outcome=outcome, n_members=n_members
        )
        y, treatment = (torch.rand(2, 200) < 0.5).float()
        rows = Batch(
            x,
            y if outcome == "binary" else torch.randn(200),
            treatment,
            torch.rand(200) + 0.1 if draw(st.booleans()) else None,
            fold=torch.randint(n_members, (200,)) if draw(st.booleans()) else None,
        )
        network._start_from(rows)
        for weight in network.parameters():
            weight.data += 0.1 * torch.randn_like(weight)
    x[0] = torch.tensor([random.choice(points) for points in knots])
    return network, rows.take(torch.arange(n_rows))


def gradients(loss, network):
    return torch.autograd.grad(loss, list(network.parameters()))


@given(networks_and_rows())
def test_predictions(drawn):
    network, rows = drawn
    with torch.no_grad():
        mean, held_out = network(rows.x), network._held_out(rows.x, rows.fold)
    found = torch.from_numpy(raw_predictor(network)(rows.x.numpy()).reshape(-1, 2))
    assert_close(found, torch.stack(mean, 1), **CLOSE)
    assert_close(held_out_predictions(network, rows), torch.stack(held_out, 1), **CLOSE)


@given(networks_and_rows())
def test_the_base_loss_and_its_gradients(drawn):
    network, rows = drawn
    at, twin = torch.arange(rows.n_rows).flip(0)[::2].clone(), copy.deepcopy(network)
    expected = 3 * twin._step_loss(rows.take(at), "predict")[0]
    found = 3 * CoreEnsemble(network).base_loss(rows, at)
    assert_close(found, expected, **CLOSE)
    assert_close(gradients(found, network), gradients(expected, twin), **CLOSE)


@given(networks_and_rows())
def test_the_gradients_of_any_function_of_the_members(drawn):
    network, rows = drawn
    twin = copy.deepcopy(network)
    found, expected = CoreEnsemble(network).members(rows.x), twin._members(rows.x)
    assert_close(found, expected, **CLOSE)

    def loss(treated, control):
        return (treated.sin() * control * rows.treatment + control * rows.y).mean()

    assert_close(gradients(loss(*found), network), gradients(loss(*expected), twin), **CLOSE)


@given(networks_and_rows())
def test_the_moments_that_screening_reads(drawn):
    network, rows = drawn
    values, ramps = rows.x[:, :1] + torch.arange(5), network.ramps
    powers = (ramps(rows.x) + ramps.mean[:, None]).double() ** torch.arange(3)[:, None, None]
    fold = torch.full((rows.n_rows,), network.n_members) if rows.fold is None else rows.fold
    in_fold = (fold == torch.arange(network.n_members + 1)[:, None]).double()
    expected = torch.einsum("fn,prn,nv->fpvr", in_fold, powers, values.double())
    found = ramps.moments(rows.x, values, rows.fold, network.n_members)
    assert_close(found, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("mil_weight", [0, 1e-3])
def test_whole_steps_with_adam_sparsity_and_averaging(monkeypatch, mil_weight):
    schedule = {"max_steps": 12, "steps_per_check": 1, "patience": 1, "batch_size": 128}
    settings = Settings(**schedule, mil_weight=mil_weight, averaged_steps=5, sparsity=0.1)

    def trained():
        with seeded(0):
            y, treatment = (torch.rand(2, 300) < 0.5).float()
            rows = Batch(torch.randn(300, 3), y, treatment, fold=torch.arange(300) % 5)
            network = Ensemble(3, knots=ramp_knots(rows.x, 4), d_hidden=(8, 4), outcome="binary")
            network._start_from(rows)
            network.effect.first.data.normal_()  # equal uplifts would be bagged by their rounding
            steps = stepper.Stepper(network, [rows], settings)
            return steps.run(12), network.state_dict(), steps.averaged.state_dict()

    in_the_core = trained()
    monkeypatch.setattr(stepper, "runs_in_core", lambda _: False)
    assert_close(in_the_core, trained(), rtol=0, atol=1e-4)
