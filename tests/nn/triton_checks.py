"""What `test_loss_triton.py` runs in a new process, since Triton picks its mode on import."""

import itertools
import sys

import numpy as np
import torch
import triton
from torch.testing import assert_close
from triton.backends.compiler import GPUTarget

from milift_fast.nn._batch import NO_FEATURES, Batch
from milift_fast.nn._loss_backends import Call, triton_kernels
from milift_fast.nn._loss_backends.triton import KernelLoss
from tests.nn.test_loss import batch, paper_loss, with_gradients


def fused(module):
    def loss(treated, control, y, treatment, sample_weight=None, propensity=None, order=None):
        rows = Batch(NO_FEATURES, y, treatment, sample_weight, propensity)
        scale = 1 / len(y) if module.reduction == "mean" else 1.0
        call = Call(rows, min(module.bag_size, len(y)), scale, module.from_logits, order)
        return KernelLoss.apply(treated, control, call)

    return loss


def weightings(n_rows):
    varied = torch.linspace(0.1, 0.9, n_rows)
    return [{}, {"propensity": 0.3}, {"sample_weight": varied.flip(0), "propensity": varied}]


def equals_the_core():
    sizes = [(1, 1), (50, 1), (700, 7), (1_100, 64), (1_500, 600)]
    options = [{}, {"from_logits": True, "reduction": "mean"}]
    for (n_rows, bag_size), option, dtype in itertools.product(
        sizes, options, (torch.float32, torch.float64)
    ):
        treated, control, y, treatment = batch(n_rows, dtype)
        strided = torch.stack([treated, control], 1).round(decimals=1).detach().requires_grad_()
        module = paper_loss(bag_size, **option)
        # Equal uplifts from unequal logits would be ordered by how each sigmoid rounds.
        predictions = (treated, control) if module.from_logits else strided.unbind(1)
        data = *predictions, y, treatment.to(torch.uint8 if bag_size == 7 else torch.int64)
        for weighting in weightings(n_rows):
            results = (with_gradients(path, *data, **weighting) for path in (fused(module), module))
            assert_close(*results)


def follows_a_given_order():
    module = paper_loss(8, bagging="random", generator=torch.Generator().manual_seed(1))
    order = torch.randperm(50, generator=torch.Generator().manual_seed(1))
    assert_close(
        with_gradients(fused(module), *batch(), order=order), with_gradients(module, *batch())
    )


def has_second_derivatives():
    *predictions, y, treatment = batch(5)
    loss = fused(paper_loss(2, from_logits=True))
    assert torch.autograd.gradgradcheck(lambda *arms: loss(*arms, y, treatment), predictions)


def one_arm_gives_zero_and_bad_values_give_nan():
    loss = fused(paper_loss(8, from_logits=True))
    results = with_gradients(loss, *batch()[:3], torch.ones(50))
    assert all((result == 0).all() for result in results)
    bad = [torch.inf, torch.nan, -torch.inf, 2, -1, 1]
    for position, value in enumerate(bad):
        data = [*batch(600), torch.ones(600), torch.full((600,), 0.5)]
        data[position].data[550] = value
        with np.errstate(invalid="ignore"):
            assert all(result.isnan().all() for result in with_gradients(loss, *data))


class AbsentCard:
    """Enough of Triton's driver to compile for a card, with none present."""

    def __init__(self, capability):
        self.get_current_target = lambda: GPUTarget("cuda", capability, 32)
        self.get_current_device = lambda: capability
        self.get_current_stream = lambda _: 0


class CompileOnly:
    def __init__(self, kernel):
        self.kernel, self.binaries = kernel, []

    def __getitem__(self, grid):
        def launch(*data, **options):
            self.binaries.append(self.kernel.warmup(*data, grid=grid, **options).asm["cubin"])

        return launch


def compiles_for_cards():
    kernels = [CompileOnly(triton_kernels.scan_rows), CompileOnly(triton_kernels.sum_bags)]
    triton_kernels.scan_rows, triton_kernels.sum_bags = kernels
    # Triton turns an argument of 1 into a constant.
    cases = [(75, 1, torch.float64), (80, 1_500, torch.float32), (90, 64, torch.float32)]
    for at, (capability, n_rows, dtype) in enumerate(cases):
        triton.runtime.driver.set_active(AbsentCard(capability))
        module = paper_loss(n_rows, from_logits=at > 0)
        fused(module)(*batch(n_rows, dtype), **weightings(n_rows)[at])
    assert [len(set(kernel.binaries)) for kernel in kernels] == [3, 3]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
