"""A network's predictions for many rows, and its score on validation rows."""

import math

import torch
from torch import Tensor

from .. import _core
from .._inputs import Rows
from ..nn._batch import Batch
from ..nn._network import Network

_PREDICTION_ROWS = 8192
_CACHED_ROWS = 1024  # whose activations fit a CPU's cache


@torch.no_grad()
def raw_predictions(network: Network, x: Tensor) -> tuple[Tensor, Tensor]:
    network.eval()
    chunks = x.split(_CACHED_ROWS if x.is_cpu else _PREDICTION_ROWS)
    treated, control = zip(*map(network, chunks), strict=True)
    return torch.cat(treated), torch.cat(control)


@torch.no_grad()
def held_out_predictions(network: Network, rows: Batch) -> tuple[Tensor, Tensor]:
    network.eval()
    parts = (network._held_out(part.x, part.fold) for part in rows.split(_PREDICTION_ROWS))
    treated, control = zip(*parts, strict=True)
    return torch.cat(treated), torch.cat(control)


def as_outcomes(
    network: Network, raw: tuple[Tensor, Tensor], device: torch.device | str = "cpu"
) -> tuple[Tensor, Tensor]:
    """Probabilities or amounts in float64, where a difference keeps its digits."""
    treated, control = (arm.to(device).double() for arm in raw)
    return network._expected(treated), network._expected(control)


def validate(network: Network, rows: Batch) -> tuple[float, float]:
    """The loss of each row's own arm, which means the same for every network, and AUUC."""
    raw = held_out_predictions(network, rows)
    loss = float(network._factual_loss(raw, rows.y, rows.treatment, rows.weight))
    treated, control = as_outcomes(network, raw, rows.y.device if rows.y.is_cuda else "cpu")
    uplift = treated - control
    if not uplift.isfinite().all():
        return math.nan, math.nan
    if uplift.is_cuda:
        return loss, float(auuc_on_device(uplift, rows))
    columns = (None if column is None else column.cpu().numpy() for column in rows[1:5])
    return loss, _core.auuc((uplift.numpy(), Rows._make([*columns, False])))[0]


def auuc_on_device(uplift: Tensor, rows: Batch) -> Tensor:
    """AUUC in torch operators: per arm, the mean of outcome times the share of lower scores."""
    ranked, order = uplift.sort()
    weights = rows.arm_weights().double()[:, order]  # (2, n)
    shares = weights / weights.sum(1, keepdim=True)
    below = torch.nn.functional.pad(shares.cumsum(1), (1, 0))
    first, last = (torch.searchsorted(ranked, ranked, right=right) for right in (False, True))
    treated, control = (shares * rows.y[order] * (below[:, first] + below[:, last])).sum(1) / 2
    return treated - control  # type: ignore[no-any-return]
