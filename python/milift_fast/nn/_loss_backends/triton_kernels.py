"""The bag loss's two Triton kernels: one before the sort, and one after it.

`weight` and `propensity` may be None. Sums are in float64, as they are in the Rust core.
"""

import triton
import triton.language as tl


@triton.jit
def _is_finite(value: tl.tensor) -> tl.tensor:
    return tl.abs(value) < float("inf")


@triton.jit
def _expected(prediction: tl.tensor, FROM_LOGITS: tl.constexpr) -> tl.tensor:
    if FROM_LOGITS:
        prediction = tl.sigmoid(prediction.to(tl.float64)).to(prediction.dtype)
    return prediction


@triton.jit
def scan_rows(
    treated: tl.tensor,
    control: tl.tensor,
    y: tl.tensor,
    treatment: tl.tensor,
    weight: tl.tensor,
    propensity: tl.tensor,
    uplift: tl.tensor,
    totals: tl.tensor,
    n_rows: tl.tensor,
    FROM_LOGITS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Writes each row's uplift, and each program's treated weight, control weight and bad rows."""
    program = tl.program_id(0).to(tl.int64)
    rows = program * ROWS + tl.arange(0, ROWS)
    inside = rows < n_rows
    if_treated, if_control = tl.load(treated + rows, inside, 0), tl.load(control + rows, inside, 0)
    arm = tl.load(treatment + rows, inside, 0)
    valid = _is_finite(if_treated) & _is_finite(if_control) & ((arm == 0) | (arm == 1))
    valid = valid & _is_finite(tl.load(y + rows, inside, 0).to(tl.float64))
    counted = inside.to(tl.float64)
    if weight is not None:
        counted = tl.load(weight + rows, inside, 0).to(tl.float64)
        valid = valid & _is_finite(counted) & (counted >= 0)
    if propensity is not None:
        chance = tl.load(propensity + rows, inside, 0)
        valid = valid & (chance > 0) & (chance < 1)
    difference = _expected(if_treated, FROM_LOGITS) - _expected(if_control, FROM_LOGITS)
    tl.store(uplift + rows, tl.where(difference == 0, 0.0, difference), inside)  # no -0.0
    tl.store(totals + 3 * program, tl.sum(tl.where(arm == 1, counted, 0.0)))
    tl.store(totals + 3 * program + 1, tl.sum(tl.where(arm == 1, 0.0, counted)))
    tl.store(totals + 3 * program + 2, tl.sum(tl.where(valid, 0.0, inside.to(tl.float64))))


@triton.jit
def _terms(
    treated: tl.tensor,
    control: tl.tensor,
    treatment: tl.tensor,
    weight: tl.tensor,
    propensity: tl.tensor,
    totals: tl.tensor,
    rows: tl.tensor,
    inside: tl.tensor,
    FROM_LOGITS: tl.constexpr,
) -> "tuple[tl.tensor, ...]":
    """Each row's arm, factor and own prediction. Every factor is NaN if any row is bad."""
    is_treated = tl.load(treatment + rows, inside, 0) == 1
    own_arm = tl.load(tl.where(is_treated, treated + rows, control + rows), inside, 0)
    if propensity is not None:
        chance = tl.load(propensity + rows, inside, 0).to(tl.float64)
        factor = 1 / tl.where(inside, tl.where(is_treated, chance, chance - 1), 1.0)
    else:
        in_treated, in_control = tl.load(totals), tl.load(totals + 1)
        has_both = (in_treated > 0) & (in_control > 0)
        divisor = tl.where(has_both, tl.where(is_treated, in_treated, -in_control), 1.0)
        factor = tl.where(has_both, in_treated + in_control, 0.0) / divisor
    if weight is not None:
        factor = factor * tl.load(weight + rows, inside, 0).to(tl.float64)
    factor = tl.where(inside, tl.where(tl.load(totals + 2) > 0, float("nan"), factor), 0.0)
    return is_treated, factor, _expected(own_arm, FROM_LOGITS).to(tl.float64)


@triton.jit
def sum_bags(
    treated: tl.tensor,
    control: tl.tensor,
    y: tl.tensor,
    treatment: tl.tensor,
    weight: tl.tensor,
    propensity: tl.tensor,
    order: tl.tensor,
    totals: tl.tensor,
    losses: tl.tensor,
    grad_treated: tl.tensor,
    grad_control: tl.tensor,
    n_rows: tl.tensor,
    bag_size: tl.tensor,
    FROM_LOGITS: tl.constexpr,
    BAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILES: tl.constexpr,
) -> None:
    """Writes the loss of a program's `BAGS` bags, and the gradients of their rows.

    A bag is read in `TILES` tiles of `WIDTH` rows: once for its sum, and once for the gradients.
    """
    program = tl.program_id(0).to(tl.int64)
    first_rank = (program * BAGS + tl.arange(0, BAGS))[:, None] * bag_size
    residuals = tl.zeros((BAGS,), tl.float64)
    for tile in range(TILES):
        place = tile * WIDTH + tl.arange(0, WIDTH)[None, :]
        inside = (place < bag_size) & (first_rank + place < n_rows)
        rows = tl.load(order + first_rank + place, inside, 0)
        is_treated, factor, prediction = _terms(
            treated, control, treatment, weight, propensity, totals, rows, inside, FROM_LOGITS
        )
        outcome = tl.load(y + rows, inside, 0).to(tl.float64)
        residuals += tl.sum(factor * (outcome - prediction), 1)
    tl.store(losses + program, tl.sum(residuals * residuals))
    for tile in range(TILES):
        place = tile * WIDTH + tl.arange(0, WIDTH)[None, :]
        inside = (place < bag_size) & (first_rank + place < n_rows)
        rows = tl.load(order + first_rank + place, inside, 0)
        is_treated, factor, prediction = _terms(
            treated, control, treatment, weight, propensity, totals, rows, inside, FROM_LOGITS
        )
        gradient = -2 * factor * residuals[:, None]
        if FROM_LOGITS:
            gradient = gradient * prediction * (1 - prediction)
        # Multiplying, unlike selecting, carries a NaN into both arms.
        tl.store(grad_treated + rows, gradient * is_treated.to(tl.float64), inside)
        tl.store(grad_control + rows, gradient * (1 - is_treated.to(tl.float64)), inside)
