import functools
import os
import pickle
import shutil
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import milift_fast as mf
from milift_fast.nn._batch import NO_FEATURES, Batch
from milift_fast.nn._loss_backends import Call, operators
from tests.examples import WORKED_BATCH, WORKED_GRADIENTS, WORKED_LOSS

paper_loss = functools.partial(mf.BagMILLoss, reduction="sum")
OPTIONS = [{}, {"from_logits": True}, {"reduction": "mean"}]


def batch(n_rows=50, dtype=torch.float64, seed=0):
    values = torch.rand(4, n_rows, generator=torch.Generator().manual_seed(seed))
    p_treated, p_control = (row.to(dtype).clone().requires_grad_() for row in values[:2])
    return p_treated, p_control, (values[2] < 0.3).float(), (values[3] < 0.6).float()


def with_gradients(loss_function, *data, **options):
    loss = loss_function(*data, **options)
    return loss, *torch.autograd.grad(loss, data[:2])


def operator_path(module):
    """What `module` computes on other devices."""

    def loss(treated, control, y, treatment, sample_weight=None, propensity=None):
        rows = Batch(NO_FEATURES, y, treatment, sample_weight, propensity)
        scale = 1 / len(y) if module.reduction == "mean" else 1.0
        options = module.bag_size, scale, module.from_logits
        return operators.bag_loss(treated, control, Call(rows, *options))

    return loss


both_paths = pytest.mark.parametrize("path", [lambda module: module, operator_path])


@both_paths
def test_worked_example(path):
    data = [torch.tensor(column, dtype=torch.float64) for column in WORKED_BATCH]
    found = with_gradients(path(paper_loss(2)), *[p.requires_grad_() for p in data[:2]], *data[2:])
    for ours, expected in zip(found, (WORKED_LOSS, *WORKED_GRADIENTS), strict=True):
        np.testing.assert_allclose(ours.detach(), expected, rtol=1e-12)


@given(
    st.integers(1, 300),
    st.integers(1, 70),
    st.sampled_from(OPTIONS),
    st.sampled_from([torch.float32, torch.float64]),
    st.booleans(),
    st.sampled_from([None, 0.3, "per row"]),
)
def test_the_operator_path_equals_the_core(n_rows, bag_size, options, dtype, weighted, propensity):
    p_treated, p_control, y, treatment = batch(n_rows, dtype, seed=n_rows)
    data = p_treated.round(decimals=1), p_control.round(decimals=1), y, treatment
    varied = torch.linspace(0.1, 0.9, n_rows)
    weighting = {
        "sample_weight": varied.flip(0) if weighted else None,
        "propensity": varied if propensity == "per row" else propensity,
    }
    module = paper_loss(bag_size, **options)
    assert_close(
        with_gradients(module, *data, **weighting),
        with_gradients(operator_path(module), *data, **weighting),
    )


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("weighting", [{}, {"propensity": 0.4, "sample_weight": np.arange(11.0)}])
def test_first_and_second_derivatives(options, weighting):
    *predictions, y, treatment = batch(11)

    def total(p_treated, p_control):
        bag_loss = paper_loss(4, **options)(p_treated, p_control, y, treatment, **weighting)
        return (p_treated**3).sum() + 0.3 * bag_loss

    assert gradcheck(total, predictions, check_batched_grad=True)
    assert gradgradcheck(total, predictions)


def test_second_derivative_when_one_head_feeds_the_other():
    p_control, _, y, treatment = batch(11)

    def total(p_control):
        return paper_loss(4)(p_control**2, p_control, y, treatment)

    plain, graphed = (
        torch.autograd.grad(total(p_control), p_control, create_graph=flag)
        for flag in (False, True)
    )
    assert_close(plain, graphed)
    assert gradgradcheck(total, p_control)


def test_a_kept_graph_can_be_differentiated_again():
    *predictions, y, treatment = batch()
    loss = paper_loss(8)(*predictions, y, treatment)
    (3 * loss).backward(retain_graph=True)
    once = predictions[0].grad / 3
    (2 * loss).backward()
    assert_close(predictions[0].grad, 5 * once)
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_the_backward_pass_can_be_mapped():
    data = batch()
    loss, (_, gradient, _) = paper_loss()(*data), with_gradients(paper_loss(), *data)
    factors = torch.arange(3.0).double()
    (found,) = torch.vmap(lambda factor: torch.autograd.grad(loss, data[0], factor))(factors)
    assert_close(found, factors[:, None] * gradient)


def test_strided_logits_give_the_bags_of_contiguous_ones():
    logits = torch.randn(200_000, 2, generator=torch.Generator().manual_seed(7)) / 100
    module, targets = paper_loss(from_logits=True), batch(200_000)[2:]
    assert module(*logits.unbind(1), *targets) == module(*logits.T.contiguous(), *targets)


def test_options_mean_what_they_say():
    p_treated, p_control, *targets = data = batch()
    plain = paper_loss(8)
    assert_close(mf.BagMILLoss(8, reduction="mean")(*data), plain(*data) / 50)
    assert_close(
        paper_loss(8, from_logits=True)(4 * p_treated, 4 * p_control, *targets),
        plain((4 * p_treated).sigmoid(), (4 * p_control).sigmoid(), *targets),
    )


def test_random_bags_follow_the_generator():
    p_treated, p_control, y, treatment = data = batch()
    module = paper_loss(10, bagging="random", generator=torch.Generator().manual_seed(1))
    order = torch.randperm(50, generator=torch.Generator().manual_seed(1))
    share = treatment.double().mean()
    residuals = torch.where(treatment == 1, (y - p_treated) / share, (p_control - y) / (1 - share))
    first = module(*data)
    assert_close(first, residuals[order].view(5, 10).sum(1).square().sum())
    assert pickle.loads(pickle.dumps(module))(*data) == module(*data) != first


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_widened_first(dtype):
    p_treated, p_control, y, treatment = batch(500, dtype)
    loss, gradient, _ = with_gradients(paper_loss(), p_treated, p_control, y.to(dtype), treatment)
    assert loss == paper_loss()(p_treated.float(), p_control.float(), y, treatment)
    assert (loss.dtype, gradient.dtype) == (torch.float32, dtype)


def test_shapes_layouts_and_containers():
    p_treated, p_control, y, treatment = data = batch()
    module, heads = paper_loss(8), torch.stack([p_treated, p_control], 1)
    expected = with_gradients(module, *data)
    columns = with_gradients(module, *(column[:, None] for column in data))
    assert_close(columns, (expected[0], expected[1][:, None], expected[2][:, None]))
    assert module(heads[:, 0], heads[:, 1], y.tolist(), treatment.bool()) == expected[0]
    assert module(p_treated.float(), p_control, y.numpy(), treatment.short()) == expected[0]


def test_autocast_no_grad_and_functional_transforms():
    p_treated, p_control, y, treatment = data = batch(dtype=torch.float32)
    module, layer = paper_loss(8, from_logits=True), torch.nn.Linear(1, 2)
    with torch.autocast("cpu"):
        loss = module(*layer(p_treated[:, None]).unbind(1), y, treatment)
    loss.backward()
    assert loss.dtype == torch.float32
    assert layer.weight.grad.abs().min() > 0
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not module(*data).requires_grad
    gradient = torch.func.grad(module)(p_treated, p_control, y, treatment)
    assert_close(gradient, with_gradients(module, *data)[1])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("backend", "options", "weighting"),
    [
        pytest.param(
            "inductor",
            {"from_logits": True},
            {},
            marks=pytest.mark.skipif(
                not shutil.which("cl" if os.name == "nt" else "c++"), reason="needs a C++ compiler"
            ),
        ),
        ("aot_eager", {"reduction": "mean"}, {"propensity": 0.3}),
        ("aot_eager", {"reduction": "scaled"}, {}),
        ("aot_eager", {}, {"propensity": torch.tensor(0.3)}),
        ("aot_eager", {"bagging": "random"}, {}),
    ],
)
def test_compiles_as_one_graph(backend, options, weighting):
    torch.compiler.reset()
    module = paper_loss(8, **options)
    compiled = torch.compile(module, fullgraph=True, backend=backend)
    for n_rows in (50, 31, 5):
        results = []
        for function in (module, compiled):
            torch.manual_seed(0)
            results.append(with_gradients(function, *batch(n_rows, torch.float32), **weighting))
        assert_close(*results)


@pytest.mark.parametrize(
    ("n_rows", "share", "rate", "scale"),
    [(256, 0.5, 0.3, 1), (4096, 0.5, 0.3, 1), (4096, 0.85, 0.05, 1), (1024, 0.3, 0.3, 500)],
)
def test_noise_alone_gives_a_scaled_loss_of_one(n_rows, share, rate, scale):
    loss, losses = mf.BagMILLoss(16, reduction="scaled"), []
    for draws in torch.rand(50, 2, n_rows, generator=torch.Generator().manual_seed(0)):
        perfect = torch.full((n_rows,), scale * rate)
        losses.append(loss(perfect, perfect, scale * (draws[0] < rate).float(), draws[1] < share))
    assert torch.stack(losses).mean().item() == pytest.approx(1, abs=0.1)


def test_the_scaled_loss_with_a_given_variance_or_none_at_all():
    data = treated, control, y, treatment = batch()
    noise = len(y) * 0.2 / (treatment.mean() * (1 - treatment.mean())).item()
    given = mf.BagMILLoss(8, reduction="scaled", outcome_variance=0.2)
    assert given(*data).item() == pytest.approx(paper_loss(8)(*data).item() / noise)
    assert mf.BagMILLoss(8, reduction="scaled")(treated, control, 0 * y, treatment) == 0
    with pytest.raises(ValueError, match="with reduction='scaled'"):
        paper_loss(outcome_variance=1)


def loss_of_a_large_batch(_):
    return paper_loss()(*batch(200_000)).item()


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_in_forked_data_loader_workers():
    expected = loss_of_a_large_batch(None)
    workers = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 60}
    loader = torch.utils.data.DataLoader([0, 1], collate_fn=loss_of_a_large_batch, **workers)
    assert list(loader) == [expected] * 2


def test_adds_no_state():
    assert not paper_loss(bagging="random", generator=torch.Generator()).state_dict()


def test_other_devices_are_never_read():
    # Reading a value of a meta tensor raises.
    data = [column.detach().to("meta") for column in batch(dtype=torch.float32)]
    weighting = {"sample_weight": data[2], "propensity": torch.tensor(0.5)}
    for module in (paper_loss(8, from_logits=True), paper_loss(8, bagging="random")):
        predictions = [p.requires_grad_() for p in data[:2]]
        for options in ({}, weighting):
            results = with_gradients(module, *predictions, *data[2:], **options)
            assert all(result.is_meta for result in results)
    with pytest.raises(ValueError, match="y is on cpu but p_treated is on meta"):
        paper_loss()(*data[:2], *batch()[2:])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
@pytest.mark.parametrize("fused", ["0", "1"])
def test_cuda_equals_the_cpu(fused, monkeypatch):
    monkeypatch.setenv("MILIFT_FUSED_CUDA", fused)
    data = batch(1000)
    on_card = with_gradients(paper_loss(), *(column.cuda() for column in data))
    assert_close(on_card, with_gradients(paper_loss(), *data), check_device=False)


@both_paths
def test_one_arm_gives_an_attached_zero(path):
    *data, treatment = batch()
    one_arm = functools.partial(with_gradients, path(paper_loss(8)), *data)
    for flags in (torch.ones_like(treatment), torch.zeros_like(treatment)):
        assert all((result == 0).all() for result in one_arm(flags))
        assert one_arm(flags, propensity=0.5)[0] > 0


@both_paths
@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize("head", [0, 1])
def test_a_non_finite_prediction_gives_nan(path, from_logits, value, head):
    data = batch()
    data[head].data[3] = value
    loss, *gradients = with_gradients(path(paper_loss(8, from_logits=from_logits)), *data)
    assert loss.isnan()
    assert all(gradient.isnan().any() for gradient in gradients)


@pytest.mark.parametrize(
    ("name", "value"),
    [("y", torch.inf), ("treatment", 2), ("sample_weight", -1), ("propensity", 1)],
)
def test_bad_data_raises_on_the_cpu_and_gives_nan_elsewhere(name, value):
    *predictions, y, treatment = batch()
    columns = {"y": y, "treatment": treatment}
    columns.setdefault(name, torch.full((50,), 0.5))[7] = value
    with pytest.raises(ValueError, match=f"{name} .*at row 7"):
        paper_loss()(*predictions, **columns)
    assert operator_path(paper_loss())(*predictions, **columns).isnan()


@pytest.mark.parametrize(
    ("position", "change", "message"),
    [
        (0, lambda p: p.view(5, 5, 2), r"p_treated has shape \(5, 5, 2\)"),
        (0, lambda p: p.long(), "floating-point"),
        (1, lambda p: p.tolist(), "p_control is a list"),
        (1, lambda p: p[1:], "p_control has 49 rows"),
        (2, lambda y: y[1:], "y has 49 rows"),
        (2, lambda y: y.cfloat(), "real numbers"),
    ],
)
def test_bad_shapes_and_dtypes(position, change, message):
    data = list(batch())
    data[position] = change(data[position])
    with pytest.raises((ValueError, TypeError), match=message):
        paper_loss()(*data)


@pytest.mark.parametrize("options", [{"bag_size": 0}, {"reduction": "none"}, {"bagging": "x"}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is "):
        paper_loss(**options)


def test_logits_without_the_flag_warn_once(recwarn):
    p_treated, p_control, y, treatment = batch()
    module = paper_loss()
    module(p_treated, p_control, y, treatment)
    module(p_treated - 3, p_control, 2.5 * y, treatment)
    paper_loss(from_logits=True)(p_treated - 3, p_control, y, treatment)
    assert not recwarn
    for _ in range(2):
        module(p_treated - 3, p_control, y, treatment)
    assert ["from_logits" in str(warning.message) for warning in recwarn] == [True]
