"""Runs the checks on a trial's rows, or on a sample of them."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .._checks import (
    CHECKED_MONEY_ROWS,
    Context,
    Finding,
    Names,
    arm_findings,
    baseline_findings,
    checked_rows,
    design_findings,
    dominance_findings,
    dominant_value_findings,
    experiment_findings,
    money_findings,
)
from .._data import MAX_CATEGORIES, Field, Labels, Table
from .._io import Source
from .._messages import option
from .design import Design, named_columns
from .features import candidate_features, usable_features
from .notes import Notes
from .prices import Prices
from .trial import Trial, arm_names

CHECKED = (
    "columns were checked for identifiers and leaks, and the arms, unless a propensity was given, "
    "for their balance"
)
NOT_CHECKED = (
    "features were not checked for leaks; a fit does that, and so does mf.report when it is given X"
)
_MIN_ROWS_PER_ARM = 20
_MOST_ROWS_FOR_FLOATS = 1_000_000  # which seldom label a group or a wave, and take long to read


class Features(NamedTuple):
    """The columns that a model may learn from, and the memory that a row of them takes in a fit."""

    fields: list[Field]
    bytes_per_row: float


def checked_features(
    source: Source, trial: Trial, design: Design, notes: Notes, taken: Collection[str] = ()
) -> Features:
    """Leaves out the columns that are of no use, and stops at a leak. `taken` are no features."""
    candidates, findings, sample = feature_check(source, trial, design, notes, taken)
    fields = usable_features(candidates, findings, source.title, notes)
    columns = [sample.column(field.name) for field in fields]
    n_inputs = sum(
        min(len(column.labels), MAX_CATEGORIES) if isinstance(column, Labels) else 1
        for column in columns
    )
    # The table twice while it is joined, its encoding, and the predictions that calibrate it.
    return Features(fields, 16 * len(fields) + 4 * n_inputs + 200)


def feature_check(
    source: Source, trial: Trial, design: Design, notes: Notes, taken: Collection[str] = ()
) -> tuple[list[Field], list[Finding], Table]:
    """The candidates for features, what the checks find, and the sample that they read."""
    roles = trial.roles.union(taken)
    candidates = candidate_features(source, design, roles, notes)
    others = _other_fields(source, roles.union(field.name for field in candidates))
    context = context_of(source, design)._replace(names=trial.names)
    return candidates, *findings_of_features(trial, candidates, others, context)


def findings_of_features(
    trial: Trial, features: Sequence[Field], others: Sequence[Field], context: Context
) -> tuple[list[Finding], Table]:
    """Leaks, groups and a broken randomisation. `others` may still give the design away."""
    sample = trial.sample([*features, *others], checked_rows(len(features)))
    table = sample.table(features)
    beside = sample.table(others) if others else None
    return experiment_findings(table, sample.rows, context, beside), table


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
    return design_findings(scores, beside, sample.rows, context)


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


def check_prices(trial: Trial, prices: Prices | None, notes: Notes) -> None:
    if not prices:
        return
    if prices.is_value_negative(batch for _, batch in trial.batches(prices.fields)):
        raise ValueError(
            f"{option('value')} is negative; give a positive one, with "
            f"{option('lower_is_better', True)}"
        )
    if prices.fields:
        sample = trial.sample(prices.fields, CHECKED_MONEY_ROWS)
        for field, column in sample.columns.items():
            role = "value" if field is prices.value else "cost"
            notes.found(money_findings({role: column.to_array()}, sample.rows, trial.names))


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
