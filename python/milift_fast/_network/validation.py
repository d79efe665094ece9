"""A network's predictions for validation rows, and its score on them."""

import math
from typing import cast

import torch
from torch import Tensor

from .. import _core
from .._models import members_of, runs_in_core, tensors_of
from ..nn import Batch, Ensemble, Network, as_array, treated_and_control

_CHUNK_ROWS = 8192


@torch.no_grad()
def held_out_predictions(network: Network, rows: Batch) -> Tensor:  # (n, arms), control last
    if runs_in_core(network):
        members, x = (
            members_of(tensors_of(network), cast(Ensemble, network).effect.scale),
            as_array(rows.x),
        )
        raw = members.mean(x) if rows.fold is None else members.held_out(x, as_array(rows.fold))
        return torch.from_numpy(raw.reshape(rows.n_rows, -1))
    network.eval()
    parts = (network._held_out(part.x, part.fold) for part in rows.split(_CHUNK_ROWS))
    return torch.cat([torch.column_stack(part) for part in parts])


def validate(network: Network, rows: Batch) -> tuple[float, float]:
    """The loss of each row's own arm, which means the same for every network, and mean AUUC."""
    raw = held_out_predictions(network, rows)
    loss = float(
        network._factual_loss(treated_and_control(raw), rows.y, rows.treatment, rows.weight)
    )
    expected = network._expected((raw if raw.is_cuda else raw.cpu()).double())
    uplifts = (expected[:, :-1] - expected[:, -1:]).T.contiguous()
    if not uplifts.isfinite().all():
        return math.nan, math.nan
    auucs = [
        float(auuc_on_device(own, pair))
        if own.is_cuda
        else _core.auuc((own.numpy(), pair.rows()))[0]
        for own, pair in zip(uplifts, rows.pairs(len(uplifts)), strict=True)
    ]
    return loss, sum(auucs) / len(auucs)


def auuc_on_device(uplift: Tensor, rows: Batch) -> Tensor:
    """AUUC in torch operators: per arm, the mean of outcome times the share of lower scores."""
    ranked, order = uplift.sort()
    weights = rows.arm_weights().double()[:, order]  # (2, n)
    shares = weights / weights.sum(1, keepdim=True)
    below = torch.nn.functional.pad(shares.cumsum(1), (1, 0))
    first, last = (torch.searchsorted(ranked, ranked, right=right) for right in (False, True))
    treated, control = (shares * rows.y[order] * (below[:, first] + below[:, last])).sum(1) / 2
    return treated - control  # type: ignore[no-any-return]
