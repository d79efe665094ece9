import pytest
import torch

import milift_fast as mf

BAG_SIZE = 64


def plain_torch_loss(p_treated, p_control, y, treatment):
    share = treatment.mean()
    order = torch.argsort((p_treated - p_control).detach(), descending=True, stable=True)
    residuals = torch.where(treatment == 1, (y - p_treated) / share, (p_control - y) / (1 - share))
    return residuals.gather(0, order).view(-1, BAG_SIZE).sum(1).square().sum()


@pytest.mark.parametrize(
    ("n_rows", "goal", "calls"), [(1_024, 2, 500), (65_536, 4, 20), (1_048_576, 5, 3)]
)
def test_forward_and_backward(race, n_rows, goal, calls):
    generator = torch.Generator().manual_seed(0)
    p_treated, p_control, y, treatment = torch.rand(4, n_rows, generator=generator)
    predictions = p_treated.clone().requires_grad_(), p_control.clone().requires_grad_()
    y, treatment = (y < 0.047).float(), (treatment < 0.85).float()

    def step(loss_function):
        predictions[0].grad = predictions[1].grad = None
        loss = loss_function(*predictions, y, treatment)
        loss.backward()
        return loss, predictions[0].grad, predictions[1].grad

    bag_loss = mf.BagMILLoss(BAG_SIZE)
    ours, theirs = race(
        f"loss, forward and backward, {n_rows:,}",
        lambda: step(bag_loss),
        "plain torch",
        lambda: step(plain_torch_loss),
        goal=goal,
        rounds=15,
        calls=calls,
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-3)
