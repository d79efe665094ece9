"""Losses of raw predictions, and their gradients.

A raw prediction is a logit or a scaled amount. Its last axis holds the treated arms, and then the
control. Those of a diverging fit give infinite or NaN losses, which the trainer reports.
"""

import numpy as np

from .. import _core
from .._inputs import Array
from .._models import Scaling, Settings
from .encoded_rows import EncodedRows

_LEAST_RATE = 1e-4


def as_raw(expected: Array, is_binary: bool) -> Array:
    """The raw predictions that stand for these expected outcomes."""
    if not is_binary:
        return expected
    rate = expected.clip(_LEAST_RATE, 1 - _LEAST_RATE)
    return np.asarray(np.log(rate / (1 - rate)))


def as_expected(raw: Array, is_binary: bool) -> Array:
    """The expected outcomes, in float64, that float32 raw predictions stand for."""
    outputs = _core.Outputs(raw.shape[-1], is_binary, (), Scaling())
    return outputs.of(raw.ravel()).reshape(raw.shape)


def observed_arm(values: Array, treatment: Array) -> Array:
    """Each row's value for the arm that it was in. Leading axes are kept."""
    return values[..., np.arange(len(treatment)), treatment.astype(np.intp) - 1]


@np.errstate(over="ignore", invalid="ignore")
def row_losses(observed: Array, y: Array, is_binary: bool) -> Array:
    """Cross-entropies of logits, or squared errors."""
    if is_binary:
        return np.asarray(
            np.maximum(observed, 0) - observed * y + np.log(1 + np.exp(-np.abs(observed)))
        )
    return np.asarray(np.square(observed - y))


@np.errstate(over="ignore", invalid="ignore")
def bagged_slopes(
    raw: Array,
    batch: EncodedRows,
    settings: Settings,
    is_binary: bool,
    random: np.random.Generator | None,
) -> tuple[float, Array]:
    """An ensemble's base loss, and the gradient in `raw` of its whole loss, bag loss included.

    The bag loss is a mean over members and treated arms. No member counts the rows of its fold.

    Args:
        raw: Shaped (arm, member, row), with the control last, as the gradient is.
        random: The source of random bags, or `None` to sort rows by uplift.
    """
    n_arms, n_members, n_rows = raw.shape
    is_counted = np.ones((n_members, n_rows), bool)
    if batch.fold is not None:
        is_counted = batch.fold != np.arange(n_members)[:, None]
    expected = 1 / (1 + np.exp(-raw)) if is_binary else raw

    shares = batch.weights() * is_counted
    shares /= shares.sum() or 1
    observed = observed_arm(raw.transpose(1, 2, 0), batch.treatment)
    base_loss = float((shares * row_losses(observed, batch.y, is_binary)).sum())
    is_observed = batch.treatment == np.roll(np.arange(n_arms), -1)[:, None, None]
    factor = settings.base_weight * (1 if is_binary else 2)
    slopes = (expected - batch.y) * (factor * shares) * is_observed

    bag_size = min(settings.bag_size, n_rows)
    scale = settings.mil_weight / (n_members * (n_arms - 1))
    for arm, pair in enumerate(batch.pairs(n_arms - 1)):
        for member, weight in enumerate(pair.weights() * is_counted):
            order = None if random is None else random.permutation(n_rows)
            logits = (raw[arm, member], raw[-1, member]) if is_binary else None
            _, of_treated, of_control, _ = _core.bag_loss(
                expected[arm, member],
                expected[-1, member],
                pair._replace(weight=weight).rows(),
                (bag_size, scale, False, False, order, logits),
            )
            slopes[arm, member] += of_treated
            slopes[-1, member] += of_control
    return base_loss, slopes
