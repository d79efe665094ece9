"""How large a test must be, or what one of a given size can show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import non_negative, require_share, whole_number
from .._io import checked_numbers
from .._messages import UsageError, option
from .._results import Result
from .._stats import PlannedTest, design_effect
from .._values import money
from .deciding import open_customers
from .notes import Notes
from .outcome import outcome_field


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Result):
    """A test's size, and the lift that it can show.

    Attributes:
        rows: In all arms together. `rows_by_arm` has the control's first.
        lift: Relative to the control's `mean`. `difference` is in the outcome's unit.
        groups: How many hold those rows, if they come in groups.
        design_effect: The factor on the rows, for groups and a baseline.
        rows_to_target: To show that two halves of the customers differ by the same difference.
        holdout_cost: The profit that the control forgoes if the lift is real, given money.
    """

    __module__ = "milift_fast"

    rows: int
    rows_by_arm: tuple[int, ...]
    lift: float
    difference: float
    mean: float
    power: float
    level: float
    groups: int | None
    design_effect: float
    rows_to_target: int
    holdout_cost: float | None
    notes: tuple[str, ...] = ()

    def _columns(self) -> dict[str, Any]:
        return {name: [value] for name, value in self.to_dict().items() if name != "notes"}

    def table_cells(self) -> list[list[str]]:
        cells = [
            ["rows in all", f"{self.rows:,}"],
            ["by arm, control first", ", ".join(f"{size:,}" for size in self.rows_by_arm)],
            ["lift", f"{self.lift:.1%} ({self.mean:.4g} to {self.mean + self.difference:.4g})"],
            ["power", f"{self.power:.0%}"],
        ]
        return [*cells, ["groups", f"{self.groups:,}"]] if self.groups else cells


def plan(
    past: Any = None,
    *,
    base_rate: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    lift: float | None = None,
    rows: int | None = None,
    arms: int = 2,
    shares: Sequence[float] = (),
    power: float = 0.8,
    level: float = 0.95,
    group_size: float | None = None,
    group_cv: float | None = None,
    icc: float | None = None,
    baseline_correlation: float | None = None,
    value: float | None = None,
    cost: float = 0.0,
    outcome: str | None = None,
    success: str | None = None,
    group: str | None = None,
    baseline: str | None = None,
    **text_options: Any,
) -> Plan:
    """The rows that a test needs to show a `lift`, or the smallest lift that its `rows` can show.

    Args:
        past: A table or a path, of customers who were left alone. Its `outcome` (with `success`),
            `group` and `baseline` columns give the figures below that are not given.
        base_rate: Of a 0/1 outcome in the control. For an amount, give its `mean` and `sd`.
        lift: Relative: 0.1 takes a rate of 4% to 4.4%. For churn it is negative.
        arms: Their number, with the control. The `level` is shared out among the treated ones.
        shares: Each arm's, the control's first; by default, equal.
        group_size: The mean rows of a store or household, if those are randomised whole. `group_cv`
            is their sizes' coefficient of variation, and `icc` the intraclass correlation.
        baseline_correlation: Of the outcome with a measure from before, for CUPED.
        value: With `cost`, prices the holdout.
    """
    known = {
        "base_rate": base_rate,
        "mean": mean,
        "sd": sd,
        "group_size": group_size,
        "group_cv": group_cv,
        "icc": icc,
        "baseline_correlation": baseline_correlation,
    }
    figures = {
        name: float(money(name, each, 1)) for name, each in known.items() if each is not None
    }
    if past is not None:
        found = _figures_of(past, outcome, success, group, baseline, text_options)
        figures = found | figures
    elif outcome or group or baseline:
        raise UsageError("columns are named, but there is no past table; give one")
    test = _test_of(figures, _shares(arms, shares), power, level)
    if (lift is None) == (rows is None):
        raise UsageError(f"give either {option('lift')} or {option('rows')}")

    if lift is not None:
        difference = float(money("lift", lift, 1)) * test.mean
        if not difference or (test.spread is None and not 0 <= test.mean + difference <= 1):
            raise ValueError(f"a lift of {lift:g} leaves no rate to test; 0.1 means 10% more")
        sizes = [math.ceil(test.rows_for(difference) * share) for share in test.shares]
    else:
        n_rows = whole_number("rows", rows, len(test.shares))
        if math.isinf(difference := test.smallest_rise(n_rows)):
            raise ValueError(f"{n_rows:,} rows can show no lift at all; plan for more")
        sizes = np.diff(np.rint(np.r_[0, np.cumsum(test.shares)] * n_rows)).astype(int).tolist()

    n_rows = sum(sizes)
    notes = [
        f"that shows an average effect. Learning whom to target takes far more: {4 * n_rows:,} "
        "rows only to show that two halves of the customers differ by as much"
    ]
    holdout_cost = None
    if value is not None:
        gain = abs(difference) * non_negative("value", value)
        holdout_cost = sizes[0] * (gain - non_negative("cost", cost))
        what = "forgo a profit of" if holdout_cost > 0 else "avoid a loss of"
        notes.append(f"if the lift is real, the control's rows {what} {abs(holdout_cost):,.0f}")
    return Plan(
        rows=n_rows,
        rows_by_arm=tuple(sizes),
        lift=difference / test.mean,
        difference=difference,
        mean=test.mean,
        power=power,
        level=level,
        groups=math.ceil(n_rows / figures["group_size"]) if "group_size" in figures else None,
        design_effect=test.inflation,
        rows_to_target=4 * n_rows,
        holdout_cost=holdout_cost,
        notes=tuple(notes),
    )


def _shares(n_arms: int, shares: Sequence[float]) -> tuple[float, ...]:
    n_arms = whole_number("arms", n_arms, 2, 100)
    if not len(shares):
        return (1 / n_arms,) * n_arms
    if len(shares) < 2 or n_arms not in (2, len(shares)) or abs(sum(shares) - 1) > 1e-6:
        raise ValueError(f"give {option('shares')} one for each arm, adding up to 1")
    for share in shares:
        require_share("a share", share)
    return tuple(shares)


def _test_of(
    figures: dict[str, float], shares: tuple[float, ...], power: float, level: float
) -> PlannedTest:
    require_share("power", power)
    require_share("level", level)
    is_rate = "base_rate" in figures
    if figures.keys() & {"mean", "sd"} != (set() if is_rate else {"mean", "sd"}):
        raise UsageError(
            f"give {option('base_rate')} for a rate, or {option('mean')} and {option('sd')} for an "
            "amount, or a past table"
        )
    if is_rate:
        require_share("base_rate", figures["base_rate"])
    elif not figures["mean"] or figures["sd"] <= 0:
        raise ValueError("a relative lift needs a mean other than 0, and an sd above 0")
    if ("group_size" in figures) != ("icc" in figures):
        raise UsageError(f"give {option('group_size')} and {option('icc')} together")
    size, icc = figures.get("group_size", 1), figures.get("icc", 0)
    correlation = figures.get("baseline_correlation", 0)
    if size < 1 or not 0 <= icc <= 1 or abs(correlation) >= 1:
        raise ValueError("a group has 1 row or more, an icc is 0 to 1, and a correlation under 1")
    return PlannedTest(
        mean=figures["base_rate" if is_rate else "mean"],
        spread=figures.get("sd"),
        shares=shares,
        power=power,
        level=level,
        inflation=design_effect(size, figures.get("group_cv", 0), icc) * (1 - correlation**2),
    )


def _figures_of(
    past: Any,
    outcome: str | None,
    success: str | None,
    group: str | None,
    baseline: str | None,
    text_options: dict[str, Any],
) -> dict[str, float]:
    if not outcome:
        raise UsageError(f"name the past table's {option('outcome')}")
    with Notes().collecting() as notes:
        source = open_customers(past, "2GB", text_options, notes)
        fields = [outcome_field(source, source.find(outcome), success, None)]
        fields += [source.field(baseline, "flags")] if baseline else []
        ids = [source.field(group, "ids")] if group else []
        parts = [
            [
                *(checked_numbers(batch, field, source.title) for field in fields),
                *map(batch.array, ids),
            ]
            for batch in source.batches([*fields, *ids])
        ]
    y, *others = map(np.concatenate, zip(*parts, strict=True))
    y = y.astype(np.float64)
    if not np.ptp(y):
        raise ValueError(f"column {outcome!r} is the same in every row; check {option('outcome')}")
    is_rate = np.isin(y, (0, 1)).all()
    figures = {"base_rate": y.mean()} if is_rate else {"mean": y.mean(), "sd": y.std(ddof=1)}
    if baseline and np.ptp(before := others[0].astype(np.float64)):
        figures["baseline_correlation"] = correlation = np.corrcoef(y, before)[0, 1]
        y = y - correlation * y.std() / before.std() * before
    if group:
        figures |= _likeness(y, np.unique(others[-1], return_inverse=True)[1])
    return {name: float(figure) for name, figure in figures.items()}


def _likeness(y: Any, codes: Any) -> dict[str, float]:
    """The groups' sizes, and their intraclass correlation by the analysis of variance."""
    sizes = np.bincount(codes)
    n_rows, n_groups = len(y), len(sizes)
    if n_groups < 2:
        raise ValueError(f"{option('group')} has one group; name a column that has many")
    means = np.bincount(codes, y) / sizes
    between = sizes @ np.square(means - y.mean()) / (n_groups - 1)
    within = np.square(y - means[codes]).sum() / max(n_rows - n_groups, 1)
    typical = (n_rows - sizes @ sizes / n_rows) / (n_groups - 1)
    icc = (between - within) / (between + (typical - 1) * within)
    return {"group_size": sizes.mean(), "group_cv": sizes.std() / sizes.mean(), "icc": max(icc, 0)}
