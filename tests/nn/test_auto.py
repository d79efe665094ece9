import pickle

import pytest
import torch

import milift_fast as mf

AUTO, OF_LOGITS = (mf.BagMILLoss(from_logits=own) for own in (False, True))


def batch(n_rows, share=0.5, rate=0.1):
    draws = torch.rand(4, n_rows, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    return *(rate * (0.95 + 0.1 * draws[:2])), 1.0 * (draws[2] < rate), 1 * (draws[3] < share)


@pytest.mark.parametrize(
    ("n_rows", "share", "rate"), [(16_384, 0.5, 0.1), (65_536, 0.9, 0.1), (65_536, 0.5, 0.01)]
)
def test_its_size_is_the_same_for_any_batch(n_rows, share, rate):
    assert AUTO(*batch(n_rows, share, rate)).item() == pytest.approx(0.02, rel=0.35)


def test_a_pickled_loss_keeps_its_own_reduction():
    paper_loss = pickle.loads(pickle.dumps(mf.BagMILLoss(reduction="sum")))
    noise = 16_384 * 0.1 * 0.9 / 0.5**2
    assert paper_loss(*batch(16_384)).item() == pytest.approx(noise, rel=0.35)


def test_it_grows_with_amounts_as_a_squared_error_does():
    *amounts, treatment = batch(2_000)
    small, large = (AUTO(*(size * own for own in amounts), treatment) for size in (3, 3_000))
    assert large.item() == pytest.approx(1e6 * small.item())


@pytest.mark.parametrize("loss", [AUTO, OF_LOGITS])
@pytest.mark.parametrize("y", [None, 0, 1, 7.5])
@pytest.mark.parametrize("treatment", [None, 0, 1])
@pytest.mark.parametrize("design", [{}, {"propensity": 0.3, "sample_weight": torch.arange(200.0)}])
def test_every_path_is_finite_and_agrees(loss, y, treatment, design):
    treated, control, *columns = batch(200)
    rest = [
        own if given is None else 0 * own + given
        for own, given in zip(columns, (y, treatment), strict=True)
    ]

    def of(treated):
        return loss(treated, control, *rest, **design)

    value = of(treated.requires_grad_())
    in_core = torch.autograd.grad(value, treated)[0], value
    assert all(own.isfinite().all() for own in in_core)
    torch.testing.assert_close(torch.func.grad_and_value(of)(treated), in_core)


def test_higher_derivatives_compilation_and_arms():
    treated, control, y, treatment = batch(40, rate=0.4)
    loss = mf.BagMILLoss(8, reduction="auto", from_logits=True)
    assert torch.autograd.gradgradcheck(
        lambda own: loss(own, control, y, treatment), treated.requires_grad_()
    )
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(
        compiled(treated, control, y, treatment), loss(treated, control, y, treatment)
    )
    treated, control, y, _ = batch(65_536)
    five = AUTO(treated[:, None].expand(-1, 5), control, y, torch.arange(65_536) % 6)
    assert five.item() == pytest.approx(0.02, rel=0.2)
