import pytest
import torch

import milift_fast as mf

BAG_SIZE = 64
CALLS = {1_024: 500, 65_536: 20, 1_048_576: 3}


def plain_torch_loss(p_treated, p_control, y, treatment, sample_weight=None):
    weight = sample_weight
    share = treatment.mean() if weight is None else weight @ treatment / weight.sum()
    order = torch.argsort((p_treated - p_control).detach(), descending=True, stable=True)
    residuals = torch.where(treatment == 1, (y - p_treated) / share, (p_control - y) / (1 - share))
    if weight is not None:
        residuals = weight * residuals
    return residuals.gather(0, order).view(-1, BAG_SIZE).sum(1).square().sum()


class NoWork(torch.autograd.Function):
    @staticmethod
    def forward(ctx, p_treated, p_control, y, treatment):
        ctx.like = y
        return y.new_empty(())

    @staticmethod
    def backward(ctx, _):
        return torch.empty_like(ctx.like), torch.empty_like(ctx.like), None, None


def batch(n_rows):
    p_treated, p_control, y, treatment = torch.rand(
        4, n_rows, generator=torch.Generator().manual_seed(0)
    )
    return p_treated, p_control, (y < 0.047).float(), (treatment < 0.85).float()


def race_loss(race, name, data, goal, factor=None, **weighting):
    *predictions, y, treatment = data
    predictions = [arm.clone().requires_grad_() for arm in predictions]

    def step(loss_function, **options):
        predictions[0].grad = predictions[1].grad = None
        loss = loss_function(*predictions, y, treatment, **options)
        loss.backward(factor)
        if loss.is_cuda:
            torch.cuda.synchronize()
        return loss, predictions[0].grad, predictions[1].grad

    bag_loss = mf.BagMILLoss(BAG_SIZE, reduction="sum")
    ours, theirs = race(
        f"loss, forward and backward, {len(y):,}{name}",
        lambda: step(bag_loss, **weighting),
        "plain torch",
        lambda: step(plain_torch_loss, **weighting),
        goal=goal,
        floor=("an empty autograd function", lambda: step(NoWork.apply)) if goal > 1 else None,
        rounds=21 if goal > 1 else 5,
        calls=CALLS[len(y)],
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(("n_rows", "goal"), list(zip(CALLS, (2.8, 8, 10), strict=True)))
def test_forward_and_backward(race, n_rows, goal):
    race_loss(race, "", batch(n_rows), goal)


@pytest.mark.parametrize("n_rows", CALLS)
def test_auto_against_the_sum(race, n_rows):
    p_treated, *others = batch(n_rows)

    def gradient(loss):
        return torch.autograd.grad(loss(p_treated.requires_grad_(), *others), p_treated)[0]

    auto, plain = (mf.BagMILLoss(BAG_SIZE, reduction=own) for own in ("auto", "sum"))
    ours, theirs = race(
        f"loss, reduction auto, {n_rows:,}",
        lambda: gradient(auto),
        "reduction sum",
        lambda: gradient(plain),
        goal=0.834,
        rounds=21,
        calls=CALLS[n_rows],
    )
    torch.testing.assert_close(ours / ours.norm(), theirs / theirs.norm())


def test_other_inputs(race):
    p_treated, p_control, y, treatment = data = batch(65_536)
    order = (p_treated - p_control).argsort(descending=True)
    variants = {
        "float64": [column.double() for column in data],
        "sorted": (p_treated[order], p_control[order], y, treatment),
        "21 distinct uplifts": (
            (10 * p_treated).round() / 16,
            (10 * p_control).round() / 16,
            y,
            treatment,
        ),
        "50% responders": (p_treated, p_control, p_control.flip(0).round(), treatment),
        "revenue": (p_treated, p_control, 10 * y * p_control.flip(0), treatment),
    }
    for name, variant in variants.items():
        race_loss(race, f", {name}", variant, 1)
    race_loss(race, ", times 1e-3", data, 1, factor=torch.tensor(1e-3))
    race_loss(race, ", weights", data, 1, sample_weight=p_treated.flip(0))


@pytest.mark.parametrize("n_rows", CALLS)
def test_on_a_gpu(race, cuda_path, n_rows):
    race_loss(race, f", CUDA, {cuda_path}", [column.cuda() for column in batch(n_rows)], 3)
