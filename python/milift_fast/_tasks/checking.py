"""Runs the checks on a trial's rows, or on a sample of them."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .._checks import (
    CHECKED_MONEY_ROWS,
    Context,
    Finding,
    Names,
    arm_findings,
    as_adjusted,
    baseline_findings,
    checked_rows,
    design_findings,
    dominance_findings,
    dominant_value_findings,
    experiment_findings,
    is_confounded,
    refuse_leaked_money,
)
from .._data import MAX_CATEGORIES, Field, Labels, Rows, Table
from .._io import Source
from .._messages import option
from .design import Design, named_columns
from .features import candidate_features, usable_features
from .notes import Notes
from .prices import Prices
from .trial import Sample, Trial, arm_names

CHECKED = "columns were checked for identifiers and leaks, and the arms for their balance"
NOT_CHECKED = (
    "features were not checked for leaks; a fit does that, and so does mf.report when it is given X"
)
_MIN_ROWS_PER_ARM = 20
_MOST_ROWS_FOR_FLOATS = 1_000_000  # which seldom label a group or a wave, and take long to read


class Features(NamedTuple):
    """The columns that a model may learn from, and the memory that a row of them takes in a fit."""

    fields: list[Field]
    bytes_per_row: float
    is_confounded: bool = False  # whether they predict the arm, so that it must be modelled


def checked_features(
    source: Source,
    trial: Trial,
    design: Design,
    notes: Notes,
    taken: Collection[str] = (),
    *,
    can_estimate: bool = False,
) -> Features:
    """Leaves out the columns that are of no use, and stops at a leak.

    Args:
        taken: Columns that are no features.
        can_estimate: Whether the caller will estimate propensities, if it has to.
    """
    candidates, findings, sample = feature_check(source, trial, design, notes, taken)
    rows, _ = next(trial.batches())
    will_estimate = can_estimate and is_confounded(findings, rows)
    if will_estimate:
        findings = as_adjusted(findings)
    fields = usable_features(candidates, findings, source.title, notes)
    columns = [sample.column(field.name) for field in fields]
    n_inputs = sum(
        min(len(column.labels), MAX_CATEGORIES) if isinstance(column, Labels) else 1
        for column in columns
    )
    # The table twice while it is joined, its encoding, and the predictions that calibrate it.
    return Features(fields, 16 * len(fields) + 4 * n_inputs + 200, will_estimate)


def feature_check(
    source: Source, trial: Trial, design: Design, notes: Notes, taken: Collection[str] = ()
) -> tuple[list[Field], list[Finding], Table]:
    """The candidates for features, what the checks find, and the sample that they read."""
    roles = trial.roles.union(taken)
    candidates = candidate_features(source, design, roles, notes)
    others = _other_fields(source, roles.union(field.name for field in candidates))
    context = context_of(source, design)._replace(names=trial.names)
    if trial.baseline:  # which is meant to predict the outcome, and has a check of its own
        context = context._replace(features={*context.features, trial.baseline.name})
    return candidates, *findings_of_features(trial, candidates, others, context)


def findings_of_features(
    trial: Trial, features: Sequence[Field], others: Sequence[Field], context: Context
) -> tuple[list[Finding], Table]:
    """Leaks, groups and a broken randomisation. `others` may still give the design away."""
    sample = trial.sample([*features, *others], checked_rows(len(features)))
    table = sample.table(features)
    beside = sample.table(others) if others else None
    context = _for_trial(context, trial, sample, [*features, *others])
    return _as_counted(experiment_findings(table, sample.rows, context, beside), trial), table


def check_design(
    source: Source, trial: Trial, design: Design, known: Sequence[Field], notes: Notes
) -> None:
    """`known` surely came before the campaign: scores, or a model's features."""
    others = _other_fields(source, trial.roles.union(source.find(field.name) for field in known))
    context = context_of(source, design)._replace(names=trial.names, n_rows=trial.n_rows)
    notes.found(findings_of_design(trial, known, others, context))


def findings_of_design(
    trial: Trial, known: Sequence[Field], others: Sequence[Field], context: Context
) -> list[Finding]:
    """Groups and a broken randomisation, where there are no features to check."""
    n_rows = min(checked_rows(len(known) + len(others) or 1), CHECKED_MONEY_ROWS)
    sample = trial.sample([*known, *others], n_rows)
    scores, beside = (sample.table(fields) if fields else None for fields in (known, others))
    context = _for_trial(context, trial, sample, [*known, *others])
    return _as_counted(design_findings(scores, beside, sample.rows, context), trial)


def _as_counted(findings: list[Finding], trial: Trial) -> list[Finding]:
    """The copies of an aggregated row are no repeats."""
    if not trial.is_counted:
        return findings
    return [finding for finding in findings if finding.kind not in ("groups", "repeated_rows")]


def _for_trial(context: Context, trial: Trial, sample: Sample, fields: Sequence[Field]) -> Context:
    """The context, which spares the strata, and can read these fields of every row."""
    context = context._replace(keep={*context.keep, *(field.name for field in trial.strata)})
    by_name = {field.name: field for field in fields}

    def whole(names: Sequence[str]) -> Iterator[tuple[Table, Rows]]:
        wanted = [by_name[name] for name in names]
        return ((batch.table(wanted), rows) for rows, batch in trial.batches(wanted))

    return context._replace(whole=whole) if sample.rows.n_rows < trial.n_rows else context


def context_of(source: Source, design: Design) -> Context:
    return Context(
        names=Names(),
        keep=named_columns(source, design.keep),
        n_rows=source.n_rows,
        is_observed=design.observational,
        features=named_columns(source, design.features),
        ignored=named_columns(source, design.ignore),
    )


def require_rows_to_fit(trial: Trial, notes: Notes) -> None:
    names = arm_names(trial.labels if trial.arms[1:] else None)
    for name, n_rows in reversed(list(zip(names, trial.counts.sum(1), strict=True))):
        if n_rows < _MIN_ROWS_PER_ARM:
            raise ValueError(
                f"the {name} arm has {n_rows} rows, too few to fit and judge a model; it needs "
                f"at least {_MIN_ROWS_PER_ARM}, and usually thousands"
            )
    notes.found(findings_of_arms(trial))


def findings_of_arms(trial: Trial) -> Iterator[Finding]:
    return arm_findings(trial.counts[:, 1], trial.names)


def check_prices(trial: Trial, prices: Prices | None, keep: Collection[str]) -> None:
    """Raises at a price that is negative, or was recorded after the campaign and is not kept."""
    if not prices:
        return
    if prices.is_value_negative(batch for _, batch in trial.batches(prices.fields)):
        raise ValueError(
            f"{option('value')} is negative; give a positive one, with "
            f"{option('lower_is_better', True)}"
        )
    if fields := [field for field in prices.fields if field.name not in keep]:
        sample = trial.sample(fields, CHECKED_MONEY_ROWS)
        money = {
            f"the {'value' if field is prices.value else 'cost'} {field.name!r}": column.to_array()
            for field, column in sample.columns.items()
        }
        refuse_leaked_money(money, sample.rows, trial.names)


def findings_of_influence(trial: Trial, prices: Prices | None = None) -> list[Finding]:
    """A baseline that the campaign moved, and a few rows that decide the result."""
    trial = trial.with_baseline()
    found: list[Finding] = []
    if trial.line:
        found += baseline_findings(trial.sample([], CHECKED_MONEY_ROWS).rows)
    dominant: list[Finding] = []
    if not trial.is_binary or trial.is_weighted or trial.nuisances or trial.line:
        dominant += dominance_findings((rows for rows, _ in trial.batches()), trial.names)
    if prices and isinstance(prices.value, Field) and not dominant:
        batches = trial.batches(prices.fields)
        dominant += dominant_value_findings(
            (rows, prices.in_batch(batch)[0]) for rows, batch in batches
        )
    return [*found, *dominant]


def _other_fields(source: Source, taken: Collection[str]) -> list[Field]:
    skipped = ("float", "double") if source.n_rows > _MOST_ROWS_FOR_FLOATS else ()
    return source.fields_as_found(
        [name for name in source.names if name not in taken and source.type_of(name) not in skipped]
    )
