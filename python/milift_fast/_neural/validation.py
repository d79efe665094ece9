"""A network's predictions for validation rows, and its score on them."""

import math
from typing import cast

import torch
from torch import Tensor

from .. import _core
from .._serving import members_of, runs_in_core, tensors_of
from ..nn import Batch, Ensemble, Network, as_array

_CHUNK_ROWS = 8192


@torch.no_grad()
def held_out_predictions(network: Network, rows: Batch) -> Tensor:  # (2, n)
    if runs_in_core(network):
        members, x = (
            members_of(tensors_of(network), cast(Ensemble, network).effect.scale),
            as_array(rows.x),
        )
        raw = members.mean(x) if rows.fold is None else members.held_out(x, as_array(rows.fold))
        return torch.from_numpy(raw.reshape(-1, 2).T.copy())
    network.eval()
    parts = (network._held_out(part.x, part.fold) for part in rows.split(_CHUNK_ROWS))
    return torch.cat([torch.stack(part) for part in parts], 1)


def validate(network: Network, rows: Batch) -> tuple[float, float]:
    """The loss of each row's own arm, which means the same for every network, and AUUC."""
    raw = held_out_predictions(network, rows)
    loss = float(network._factual_loss((raw[0], raw[1]), rows.y, rows.treatment, rows.weight))
    treated, control = network._expected((raw if raw.is_cuda else raw.cpu()).double())
    uplift = treated - control
    if not uplift.isfinite().all():
        return math.nan, math.nan
    if uplift.is_cuda:
        return loss, float(auuc_on_device(uplift, rows))
    return loss, _core.auuc((uplift.numpy(), rows.rows()))[0]


def auuc_on_device(uplift: Tensor, rows: Batch) -> Tensor:
    """AUUC in torch operators: per arm, the mean of outcome times the share of lower scores."""
    ranked, order = uplift.sort()
    weights = rows.arm_weights().double()[:, order]  # (2, n)
    shares = weights / weights.sum(1, keepdim=True)
    below = torch.nn.functional.pad(shares.cumsum(1), (1, 0))
    first, last = (torch.searchsorted(ranked, ranked, right=right) for right in (False, True))
    treated, control = (shares * rows.y[order] * (below[:, first] + below[:, last])).sum(1) / 2
    return treated - control  # type: ignore[no-any-return]
