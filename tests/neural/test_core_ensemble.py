"""The ensemble on NumPy and the core, against the same network in torch operators."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from milift_fast._data import Encoder, Table
from milift_fast._models import Recipe, Settings, complete_options, members_of
from milift_fast._network.core_stepper import CoreStepper
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.feed import Feed
from milift_fast._network.initialisation import initial_tensors
from milift_fast._network.losses import as_expected
from milift_fast._network.ramps import Ramps, ramp_knots
from milift_fast.nn import Ensemble, TorchStepper
from milift_fast.nn._batch import Batch
from milift_fast.nn._update import TrainingLoss

CLOSE = {"rtol": 2e-4, "atol": 2e-5}
SETTINGS = Settings(
    max_steps=12, steps_per_check=1, patience=1, batch_size=128, averaged_steps=5, sparsity=0.1
)


@dataclasses.dataclass
class Case:
    """An ensemble whose weights have left their start, and some rows."""

    recipe: Recipe
    tensors: dict
    is_binary: bool
    rows: EncodedRows

    def module(self):
        recipe = self.recipe
        network = Ensemble(
            len(recipe.knots),
            knots=recipe.knots,
            d_hidden=recipe.d_hidden,
            outcome="binary" if self.is_binary else "real",
            n_treated=recipe.n_treated,
            **recipe.network_options,
        )
        network.load_state_dict({name: torch.tensor(array) for name, array in self.tensors.items()})
        return network

    def core_stepper(self, **changes):
        return CoreStepper(self.tensors, self.recipe.with_settings(**changes), self.is_binary)

    def torch_stepper(self, **changes):
        return TorchStepper(self.module(), self.recipe.with_settings(**changes).settings)


def hard_inputs(random, n_rows, n_columns):
    """Encoded as in a fit, from columns with gaps, infinities, ties and a constant."""
    raw = random.normal(size=(n_rows, n_columns))
    raw[random.random(raw.shape) < 0.1] = np.nan
    raw[random.random(raw.shape) < 0.05] = np.inf
    raw[random.random(raw.shape) < 0.05] = -np.inf
    table = Table(np.c_[raw, np.full(n_rows, 7), random.integers(3, size=n_rows)])
    return Encoder.learn(table).encode(table)


def new_case(random, x, *, n_treated, is_binary, optional, widths=(8, 4), n_members=5, n_ramps=4):
    """`optional` names the columns that the rows have beyond the first three."""
    n_rows = len(x)
    propensity = random.uniform(0.1, 0.9 / n_treated, (n_rows, n_treated)).squeeze()
    columns = {
        "weight": random.uniform(0.1, 1.1, n_rows).astype(np.float32),
        "propensity": propensity.astype(np.float32),
        "fold": random.integers(n_members, size=n_rows),
    }
    y = random.random(n_rows) < 0.5 if is_binary else random.normal(size=n_rows)
    treatment = random.integers(n_treated + 1, size=n_rows)
    rows = EncodedRows(x, y.astype(np.float32), treatment.astype(np.float32))
    rows = rows._replace(**{name: columns[name] for name in optional})
    knots = ramp_knots(x[:100], n_ramps, seed=0)  # so that other rows pass the ends
    options = complete_options("ensemble", {"n_members": n_members})
    recipe = Recipe("ensemble", tuple(widths), options, SETTINGS, 0, knots, n_treated)
    return Case(recipe, initial_tensors(rows, recipe, is_binary), is_binary, rows)


def moved(case, random):
    for name, _ in case.module().named_parameters():
        case.tensors[name] += 0.1 * random.normal(size=case.tensors[name].shape)
    return case


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    case = new_case(
        random,
        hard_inputs(random, 200, draw(st.integers(1, 20))),
        n_treated=draw(st.sampled_from([1, 2, 5])),
        is_binary=draw(st.booleans()),
        optional=draw(st.sets(st.sampled_from(["weight", "propensity", "fold"]))),
        widths=draw(st.lists(st.sampled_from([1, 3, 15, 16, 30, 70]), min_size=1, max_size=3)),
        n_members=draw(st.integers(2, 5)),
        n_ramps=draw(st.integers(1, 20)),
    )
    case.rows.x[0] = [random.choice(points) for points in case.recipe.knots]
    case.rows = case.rows.take(np.arange(draw(st.sampled_from([1, 2, 63, 64, 65, 200]))))
    return moved(case, random)


def assert_same_gradients(case, batch, **changes):
    loss, found = case.core_stepper(**changes).gradients(case.rows, batch, step=0)
    network = case.module()
    training_loss = TrainingLoss(network, case.recipe.with_settings(**changes).settings)
    whole_loss, base_loss = training_loss(Batch.of(case.rows.take(batch)), "predict")
    whole_loss.backward()
    expected = [
        (weight.grad.mT if name.endswith("first") else weight.grad).numpy().ravel()
        for name, weight in network.named_parameters()
    ]
    assert_close(loss, base_loss.item(), **CLOSE)
    assert_close(found, expected, **CLOSE)


@given(cases())
def test_predictions(case):
    with torch.no_grad():
        expected = torch.column_stack(case.module()(torch.from_numpy(case.rows.x))).numpy()
    found = members_of(case.tensors, effect_scale=0.3).mean(case.rows.x)
    assert_close(found.reshape(expected.shape), expected, **CLOSE)
    assert_close(
        case.core_stepper().held_out(case.rows), case.torch_stepper().held_out(case.rows), **CLOSE
    )


@given(cases())
def test_the_base_loss_and_its_gradients(case):
    batch = np.arange(case.rows.n_rows)[::-2].copy()
    assert_same_gradients(case, batch, mil_weight=0, base_weight=3)


@given(cases(), st.sampled_from([1, 16, 1_000]), st.sampled_from([0, 1, 3]))
def test_the_gradients_with_the_bag_loss(case, bag_size, base_weight):
    batch = np.arange(case.rows.n_rows)[::-1].copy()
    assert_same_gradients(case, batch, mil_weight=1e-3, bag_size=bag_size, base_weight=base_weight)


def test_random_bags_differ_from_step_to_step_and_from_sorted_ones():
    case = plain_case(n_treated=1, is_binary=True)

    def gradient(step, bagging="random", bag_size=16):
        stepper = case.core_stepper(bagging=bagging, bag_size=bag_size, base_weight=0)
        return np.concatenate(stepper.gradients(case.rows, np.arange(300), step)[1])

    assert np.array_equal(gradient(0), gradient(0))
    assert not np.allclose(gradient(0), gradient(1), **CLOSE)
    assert not np.allclose(gradient(0), gradient(0, "sorted"), **CLOSE)
    assert_close(gradient(0, bag_size=300), gradient(0, "sorted", bag_size=300), **CLOSE)


@given(cases())
def test_the_moments_that_screening_reads(case):
    rows, network = case.rows, case.module()
    values = rows.x[:, :1] + np.arange(5, dtype=np.float32)
    ramps = (network.ramps(torch.from_numpy(rows.x)) + network.ramps.mean[:, None]).double()
    powers = ramps.numpy() ** np.arange(3)[:, None, None]
    fold = np.full(rows.n_rows, network.n_members) if rows.fold is None else rows.fold
    in_fold = fold == np.arange(network.n_members + 1)[:, None]
    expected = np.einsum("fn,prn,nv->fpvr", in_fold, powers, values)
    found = Ramps.between(case.recipe.knots).moments(rows.x, values, rows.fold, network.n_members)
    assert_close(found, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("n_treated", [1, 3])
@pytest.mark.parametrize("is_binary", [False, True])
def test_a_new_ensemble_predicts_each_arm_s_weighted_mean(n_treated, is_binary):
    random = np.random.default_rng(0)
    x = hard_inputs(random, 300, 3)
    case = new_case(random, x, n_treated=n_treated, is_binary=is_binary, optional=["weight"])
    rows = case.rows
    means = [
        np.average(rows.y, weights=rows.weight * (rows.treatment == arm))
        for arm in [*range(1, n_treated + 1), 0]
    ]
    found = as_expected(case.core_stepper().held_out(rows), is_binary)
    assert_close(found, np.tile(means, (300, 1)).astype(float), **CLOSE)


def test_screening_turns_down_only_the_input_that_does_not_matter():
    random = np.random.default_rng(0)
    x = random.normal(size=(5_000, 3)).astype(np.float32)
    case = new_case(random, x, n_treated=1, is_binary=False, optional=["fold"])
    rows = case.rows._replace(y=x[:, 0] + x[:, 1] * (case.rows.treatment - 0.5))
    tensors = initial_tensors(rows, case.recipe, is_binary=False)
    gate, source = tensors["effect.gate"], tensors["ramps.source"]
    assert np.allclose(gate[..., source < 2], 1)
    assert 0 < gate[..., source == 2].min() <= gate[..., source == 2].max() < 0.6


def plain_case(n_treated, is_binary):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3)).astype(np.float32)
    optional = ["weight", "propensity", "fold"]
    # Equal uplifts would be bagged by their rounding.
    return moved(
        new_case(random, x, n_treated=n_treated, is_binary=is_binary, optional=optional), random
    )


def take_steps(stepper, feed, first_step, n_steps):
    losses = []
    for part, batches in feed.take(n_steps):
        losses += stepper.run(part, batches, first_step + len(losses))
    return losses


@pytest.mark.parametrize("mil_weight", [0, 1e-3])
@pytest.mark.parametrize("n_treated", [1, 3])
@pytest.mark.parametrize("is_binary", [False, True])
def test_whole_steps_with_adam_sparsity_and_averaging(mil_weight, n_treated, is_binary):
    case = plain_case(n_treated, is_binary)

    def trained(stepper):
        return take_steps(stepper, Feed([case.rows], 128, seed=0), 0, 12), stepper.state()

    in_the_core = trained(case.core_stepper(mil_weight=mil_weight))
    assert_close(in_the_core, trained(case.torch_stepper(mil_weight=mil_weight)), rtol=0, atol=1e-4)


@pytest.mark.parametrize("n_treated", [1, 3])
def test_each_stepper_goes_on_from_the_other_s_state(n_treated):
    case = plain_case(n_treated, is_binary=True)

    def trained(first, second):
        feed = Feed([case.rows], 128, seed=0)
        take_steps(first, feed, 0, 6)
        second.restore(first.state(), {})
        take_steps(second, feed, 6, 6)
        return second.state()

    unbroken = case.core_stepper()
    take_steps(unbroken, Feed([case.rows], 128, seed=0), 0, 12)
    core_first = trained(case.core_stepper(), case.torch_stepper())
    torch_first = trained(case.torch_stepper(), case.core_stepper())
    assert_close([core_first, torch_first], [unbroken.state()] * 2, rtol=0, atol=1e-4)
