"""The report that the commands print, and the way to it from Python."""

import html
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _inputs, _values
from .._checks import (
    CHECKED_MONEY_ROWS,
    UNUSABLE,
    Context,
    Finding,
    Findings,
    Names,
    all_findings,
    baseline_findings,
    design_findings,
    dominance_findings,
    dominant_value_findings,
    money_findings,
    sampled_rows,
)
from .._data import Numbers, Rows, Table, by_arm, in_arm_order, is_estimated, labelled_rows
from .._files import write_atomically
from .._inputs import Array, WeightKind
from .._metrics import Limit
from .._results import Evaluation, Importance, estimate_columns
from . import words
from .assessment import Assessment, Question, Terms, assess
from .audience import described_rows
from .observed import Observed
from .part import Part
from .text import summary

if TYPE_CHECKING:
    import pandas as pd

MOST_SCORES = 10


class Report(Assessment):
    """How good some scores are. It prints as text, shows in a notebook, and saves as a page.

    Attributes:
        findings: What the checks noticed. A serious one withholds the verdict.
        evaluations: An `Evaluation` for each of the scores, by name. Lone scores are `"model"`.
        differences: For each pair of names, the first one's AUUC less the second's.
        earnings: By name, if there was money to count: the `Profit` of the `chosen` list, of
            `everyone` and of a `random` list of equal cost, and the list's lead `over_everyone`
            and `over_random`. Among several arms, `everyone` gets the one that earned most.
        by_arm: With several treated arms, the `evaluations` and `differences` of each against the
            control, by label. The report's own are then for any against none, by the mean score.
        notes: The findings and other cautions, as the lines that are printed.
    """

    __module__ = "milift_fast"

    def save(self, path: str | PathLike[str]) -> None:
        """Write one HTML page that opens offline, atomically."""
        write_atomically(Path(path).expanduser(), self._page().encode())

    def to_frame(self) -> "pd.DataFrame":
        """A pandas data frame of every estimate, by `scores` and `measure`, per customer."""
        import pandas as pd

        rows = [
            (name, measure, getattr(result, measure))
            for name, result in self.evaluations.items()
            for measure in ("auuc", "ate", "over_random")
        ]
        rows += [(a, f"auuc_less_{b}", lead) for (a, b), lead in self.differences.items()]
        for arm, own in self.by_arm.items():
            rows += [
                (name, f"over_random_in_{arm}", one.over_random)
                for name, one in own.evaluations.items()
            ]
        for name, earnings in self.earnings.items():
            rows += [
                (name, f"profit_{which}", profit) for which, profit in earnings.figures.items()
            ]
        names, measures, estimates = zip(*rows, strict=True)
        return pd.DataFrame({"scores": names, "measure": measures} | estimate_columns(estimates))

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(self.notes), summary(self)]))

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        size = "width: 100%; height: 44rem; border: 1px solid #d8dde4"
        page = html.escape(self._page())
        return f'<iframe title="Campaign report" sandbox style="{size}" srcdoc="{page}"></iframe>'

    def _page(self) -> str:
        from .page import page  # which loads matplotlib

        return page("page.html", self)


def reported(
    result: Assessment,
    scope: str,
    findings: Sequence[Finding],
    notes: Sequence[str],
    importance: Importance | None,
    observed: Observed | None,
) -> Report:
    """`scope` says which rows were scored, and `notes` are the lines said of them so far."""
    cautions = (f"Warning: {caution}." for caution in words.cautions(result))
    lines = tuple(dict.fromkeys([*notes, *cautions]))
    told = replace(
        result,
        scope=scope,
        findings=Findings(findings),
        notes=lines,
        importance=importance,
        _observed=observed,
    )
    return Report(**vars(told))


def report(
    y_true: ArrayLike,
    uplift: ArrayLike | Mapping[str, ArrayLike] | Evaluation,
    treatment: ArrayLike,
    *,
    X: Any = None,
    value: ArrayLike | None = None,
    cost: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    control: Any = None,
    currency: str = "",
    budget: float | None = None,
    max_contacts: int | None = None,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | Literal["estimate"] | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
    cap: float | None = None,
    lower_is_better: bool = False,
    outcome_name: str | None = None,
    keep: Collection[str] = (),
    importance: Importance | None = None,
) -> "Report":
    """Judges scores on rows that they were not fitted on, as `milift evaluate` does.

    Args:
        y_true: Outcomes as they were recorded: 0/1, or amounts.
        uplift: Scores, of which higher means contact sooner; a dict of up to ten, by name; or
            what `cross_evaluate` returned for these rows.
        treatment: 1 for treated rows, 0 for control rows; or, with `control`, any labels. Scores
            then have a column for each treated arm.
        X: These rows' features, to say who is on the list, and to run `check`. `keep` is as there.
        currency: A sign or a code to write beside amounts of money, such as `"$"`.
        value: With `cost`, adds the profit of the list that `policy.allocate` makes, for which
            scores must be predicted effects. `budget` or `max_contacts` limits it on these rows.
        propensity: As in `evaluate`; or, if nobody randomised, `"estimate"`, which needs `X`.
        cap: Count no amount for more than this, up or down.
        lower_is_better: For an outcome such as churn. Scores and `value` are then for the outcome
            avoided, so both stay positive.
        outcome_name: What to call the outcome; by default, the name of its series.
        importance: A model's `permutation_importance`, to draw on the page. The other options
            are those of `evaluate`.

    Returns:
        The figures, with their `verdict` and `findings`.
    """
    out_of_fold = getattr(uplift, "_out_of_fold", None)
    given = {"sample_weight": sample_weight, "propensity": propensity, "groups": groups}
    for name in getattr(uplift, "_design", ()):
        if (given | {"baseline": baseline})[name] is None:
            raise ValueError(f"cross_evaluate was given {name}; pass the same one here")
    uplift = out_of_fold.uplift if out_of_fold else uplift
    named = {str(k): v for k, v in uplift.items()} if isinstance(uplift, Mapping) else None
    arguments = (
        {"uplift": uplift} if named is None else {f"uplift[{k!r}]": v for k, v in named.items()}
    )
    if not 0 < len(arguments) <= MOST_SCORES:
        raise ValueError(f"uplift has {len(arguments)} scores; give from 1 to {MOST_SCORES}")
    if not isinstance(importance, Importance | None):
        raise TypeError("importance is no Importance; pass model.permutation_importance(...)")
    beside = {**arguments, "X": X, "value": value, "cost": cost}
    if (is_observed := is_estimated(propensity)) and (X is None or baseline is not None):
        raise ValueError(
            "propensity='estimate' needs X, and no baseline; make a baseline a column of X"
        )
    design = sample_weight, None if is_observed else propensity, weight_kind
    beside["baseline"] = baseline
    rows = labelled_rows(
        y_true, treatment, control, *design, groups=groups, beside=beside
    ).numbered()
    rows.require_both_arms(1 + (rows.n_arms > 2))
    rows.require_two_groups()
    rows, notes = _capped(rows, cap)
    rows = rows.with_baseline(baseline, warns=False)
    scores = dict(
        zip(named or ["model"], (_scores(*pair, rows) for pair in arguments.items()), strict=True)
    )
    limit, part = _priced(Part(rows, scores), value, cost, Limit.of(budget, max_contacts))

    names = Names.of(y_true, treatment)
    names = names._replace(outcome=outcome_name or names.outcome)
    context, observed = Context(names, keep, rows.n_rows, is_observed), None
    if (table := None if X is None else Table(X)) and table.n_rows != rows.n_rows:
        raise ValueError(
            f"X has {table.n_rows} rows but y_true has {rows.n_rows}; pass the same rows"
        )
    findings = _findings(table, part, context)
    if table and is_observed:
        from ..effects import cross_fitted

        effects = cross_fitted(X, table, rows, True)
        rows, observed = effects.adjusted_rows, Observed.of(effects)
        findings += effects.findings
    findings += (dominant := list(dominance_findings([rows], names)))
    if np.ndim(part.value) and not dominant:
        findings += dominant_value_findings([(rows, part.value)])
    notes += [*map(str, findings), words.NOT_CHECKED if X is None else words.CHECKED]

    facts = names.outcome, bool(lower_is_better), rows.is_binary, rows.n_rows
    features = table and _features(table, findings)
    terms = Terms(rows.labels, limit, currency)
    result = assess(
        Question(*facts, list(scores), terms, True, out_of_fold, features), part._replace(rows=rows)
    )
    scope = f"Scored on {rows.n_rows:,} rows{', each out of its fold' if out_of_fold else ''}."
    return reported(result, scope, findings, notes, importance, observed)


def _capped(rows: Rows, cap: float | None) -> tuple[Rows, list[str]]:
    if cap is None:
        return rows, []
    if not _inputs.non_negative("cap", cap):
        raise ValueError("cap is 0; give the most that one amount may count for")
    note = words.capped(int((np.abs(rows.outcome) > cap).sum()), cap)
    return replace(rows, outcome=rows.outcome.astype(float).clip(-cap, cap)), [f"Note: {note}."]


def _features(table: Table, findings: Sequence[Finding]) -> Table | None:
    left_out = {found.column for found in findings if found.kind in ("leak", *UNUSABLE)}
    if not (names := [name for name in table.names if name not in left_out]):
        return None
    return table.only(names).take(sampled_rows(table.n_rows, described_rows(len(names))))


def _findings(table: Table | None, part: Part, context: Context) -> list[Finding]:
    sample = part.take(sampled_rows(part.rows.n_rows, CHECKED_MONEY_ROWS))
    amounts = [("value", sample.value), *(("cost", own) for own in sample.cost)]
    found = [
        finding
        for name, own in amounts
        if np.ndim(own)
        for finding in money_findings({name: own}, sample.rows, context.names)
    ]
    found += baseline_findings(sample.rows)
    if table:
        return [*found, *all_findings(table, part.rows, context)]
    columns = {
        name: Numbers(own if own.ndim == 1 else own.mean(1)) for name, own in sample.scores.items()
    }
    return [*found, *design_findings(Table.of_columns(columns), None, sample.rows, context)]


def _scores(argument: str, values: Any, rows: Rows) -> Array:
    if rows.n_arms > 2:
        return by_arm(argument, in_arm_order(values, rows.arms), rows.n_rows, rows.n_arms - 1)
    scores = _inputs.score_column(argument, values)
    _values.require_rows(argument, scores, rows.n_rows)
    _values.require(argument, scores, np.isfinite(scores), "give every row a finite score")
    return scores


def _priced(part: Part, value: Any, cost: Any, limit: Limit) -> tuple[Limit | None, Part]:
    if value is None and cost is None and limit.total is None:
        return None, part
    if value is None or cost is None:
        raise TypeError("profit needs both value and cost; pass both, or neither and no limit")
    if (value := _values.money("value", value, part.rows.n_rows)).max() < 0:
        raise ValueError("value is negative; give a positive one, with lower_is_better=True")
    costs = _values.cost_of_each_arm(cost, part.rows.n_rows, part.rows.arms)
    return limit, part._replace(value=value, cost=costs)
