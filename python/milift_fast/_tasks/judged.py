"""The money that a model's report counted, beside that which its list is made with."""

import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._models import Model
from .money import MoneyColumns
from .notes import Notes

if TYPE_CHECKING:
    from .experiment import Experiment

_SAME_LIMIT = 0.01


def judged_with(experiment: "Experiment") -> dict[str, Any]:
    source, money = experiment.table.source, experiment.money
    return {
        "file": source.name if source.is_absolute() else str(source),
        "n_rows": sum(experiment.arm_sizes),
        "labels": experiment.labels,
        "prices": money.as_given if money else None,
        "limit": money.limit if money else (None, None),
    }


def labels_of(model: Model) -> Sequence[Any] | None:
    """Of its arms, from the control on."""
    return model.labels or (model.provenance or {}).get("judged", {}).get("labels")


def note_other_money(
    model: Model, path: Path, money: MoneyColumns, n_customers: int, notes: Notes
) -> None:
    """Limits are compared per customer."""
    if not model.provenance or not (judged := model.provenance.get("judged")):
        return
    limit = money.limit.for_share(judged["n_rows"] / n_customers)
    is_same = money.as_given == judged["prices"] and all(
        a == b or (a and b and math.isclose(a, b, rel_tol=_SAME_LIMIT))
        for a, b in zip(limit, judged["limit"], strict=True)
    )
    if is_same:
        return
    then = "no value or cost"
    if judged["prices"]:
        then = shlex.join(_flags(judged["prices"], judged["limit"], model.arms))
        then += f" for {judged['n_rows']:,} rows" * (judged["limit"] != [None, None])
    # A model that was fitted on every row has none held out.
    file = judged["file"] if model.provenance["held_out"][1] else "NEW_TEST"
    command = ["milift", "evaluate", file, "--model", str(path)]
    notes.add(
        f"Note: the model was judged with {then}, so this is not the list of its report. To judge "
        f"this one, run:\n  {shlex.join([*command, *_flags(money.as_given, limit, model.arms)])}"
    )


def _flags(prices: Sequence[Any], limit: Sequence[Any], arms: Sequence[Any]) -> Iterator[str]:
    value, *costs = (own if isinstance(own, str) else f"{own:.10g}" for own in prices)
    yield from ("--value", value)
    each = (f"{arm}={cost}" for arm, cost in zip(arms, costs, strict=True))
    for cost in each if len(set(costs)) > 1 else costs[:1]:
        yield from ("--cost", cost)
    for flag, total in zip(("--budget", "--max-contacts"), limit, strict=True):
        if total is not None:
            yield from (flag, f"{round(total, 2):.15g}")
