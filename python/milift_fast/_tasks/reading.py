"""From a table and the options that describe it to a `Trial`, with every role checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._checks import Names, missing_outcome_findings
from .._data import Batch, Field, Rows
from .._inputs import Array, is_binary
from .._io import Rule, Source, TextOptions, checked_numbers
from .._messages import UsageError, option, terminal
from .._models import Model
from .arms import Arms, is_labelled, of_each_arm, read_arms
from .counts import CountedSource, require_outcomes_of_one, require_sampling_weights
from .design import Design, named_columns
from .doses import DoseArms, read_doses
from .memory import Memory
from .notes import Notes
from .outcome import outcome_field
from .split import Groups
from .strata import Strata
from .trial import Trial, arm_names


def open_source(data: Any, options: TextOptions, memory: Memory, notes: Notes) -> Source:
    source = Source(data, options, memory.for_duckdb)
    if source.n_empty_rows:
        notes.note(f"left out the empty rows of {source.name} ({source.n_empty_rows:,})")
    for row in source.stray_rows:
        notes.warn(f"left out a row of {source.name} that holds {row}")
    return source


def read_trial(
    source: Source,
    design: Design,
    notes: Notes,
    model: Model | None = None,
    *,
    may_be_certain: bool = False,
) -> Trial:
    """A `model` that is to be judged has a say in the arms. `may_be_certain` lets chances be 0."""
    outcome, treatment = _outcome_and_treatment(source, design)
    arms: Arms | DoseArms
    if design.dose:
        arms = read_doses(source, treatment, design, model.doses if model else None)
    else:
        arms = read_arms(source, treatment, design, notes, model.arms if model else None)
    roles = _Roles(
        source=source,
        arms=arms,
        outcome=outcome_field(source, outcome, design.success, arms.rows),
        weight=source.field(design.weight, "numbers", arms.rows) if design.weight else None,
        propensities=_propensity_fields(source, design.propensity, arms),
        may_be_certain=may_be_certain,
    )
    count = source.count if isinstance(source, CountedSource) else None
    if isinstance(source, CountedSource):
        require_outcomes_of_one(
            source.summary, count=source.count, outcome=roles.outcome, arm=arms.field
        )
        notes.note(
            f"the {source.summary.n_rows:,} rows of {source.name} stand for {source.n_rows:,}, by "
            f"{source.count.name!r}; every figure is of those"
        )
    elif roles.weight and not design.weight_kind:
        require_sampling_weights(source, weight=roles.weight, outcome=roles.outcome, arm=arms.field)
    baseline = source.field(design.baseline, "flags", arms.rows) if design.baseline else None
    survey = _surveyed(roles, baseline, design.cap)
    _account_for_missing(roles, survey, design.drop_missing, notes)
    if design.cap is not None:
        notes.note(capped(survey.n_capped, design.cap))
    if survey.is_constant:
        raise ValueError(f"column {outcome!r} is the same in every row; check {option('outcome')}")
    roles = replace(
        roles, cap=design.cap, is_binary=survey.is_binary, has_gaps=bool(survey.n_missing.any())
    )
    weighting = [field.name for field in (roles.weight, *roles.propensities) if field]
    described = " with ".join(f"its {name!r}" for name in weighting) or "its estimated propensity"
    if design.strata:
        described = f"{described} with its stratum's share" if weighting else "its stratum's share"
    trial = Trial(
        title=source.title,
        read=roles.read,
        names=Names(outcome, treatment, described),
        labels=arms.labels,
        lower_is_better=design.lower_is_better,
        is_binary=survey.is_binary,
        is_weighted=bool(weighting),
        counts=survey.counts,
        n_whole=int(survey.n_present.sum()),
        n_rows=int(survey.n_present.sum()),
        roles=frozenset([outcome, treatment, *weighting, *([count.name] if count else [])]),
        among=arms.rows,
        baseline=baseline,
        is_counted=bool(count),
        has_certain_rows=may_be_certain and bool(roles.propensities),
        doses=arms if isinstance(arms, DoseArms) else None,
    )
    trial = _with_other_outcomes(trial, source, design)
    if design.group:
        trial = replace(trial, roles=trial.roles | {source.find(design.group)})
    if design.strata:
        names = sorted(named_columns(source, design.strata))
        fields = [source.field(name, "ids", trial.among) for name in names]
        group = source.field(design.group, "ids", trial.among) if design.group else None
        trial = stratified(trial, fields, group, notes)
    if design.group and not trial.groups:
        trial = replace(trial, groups=read_groups(source, design.group, trial))
    return trial


def _with_other_outcomes(trial: Trial, source: Source, design: Design) -> Trial:
    cost = design.cost_outcome and source.find(design.cost_outcome)
    names = [*([cost] if cost else []), *sorted(named_columns(source, design.guardrails))]
    if taken := [name for name in names if name in trial.roles or names.count(name) > 1]:
        raise ValueError(f"{taken[0]!r} is named by two options; give each outcome its own column")
    fields = [source.field(name, "flags", trial.among) for name in names]
    for _, batch in trial.batches(fields) if fields else ():
        for field in fields:
            checked_numbers(batch, field, source.title)
    trial = replace(trial, others=tuple(fields), roles=trial.roles.union(names))
    if not design.received:
        return trial
    received = source.field(design.received, "flags", trial.among)
    if received.name in trial.roles:
        raise ValueError(
            f"{received.name!r} is named by two options; name the column of who got it"
        )
    return replace(trial, received=received, roles=trial.roles | {received.name})


def stratified(trial: Trial, fields: Sequence[Field], group: Field | None, notes: Notes) -> Trial:
    """Without the strata that lack an arm, and with small ones as its groups."""
    strata = Strata.of(trial.read, fields, group, notes, are_doses=bool(trial.doses))
    read = strata.reader(trial.read)
    counts = np.zeros_like(trial.counts)
    n_rows = 0
    for rows, _ in read([]):
        counts += rows.take(rows.counted()).counts()
        n_rows += rows.n_rows
    groups = None
    if strata.is_whole.any():
        batches = ((rows.arm, batch) for rows, batch in read([]))
        groups = Groups.of(fields[0], batches, trial.labels, strata)
    return replace(
        trial,
        read=read,
        blocks=strata,
        groups=groups,
        is_weighted=True,
        counts=counts,
        n_whole=n_rows,
        n_rows=n_rows,
    )


def read_groups(source: Source, name: str, trial: Trial) -> Groups:
    field = source.field(name, "ids", trial.among)
    batches = ((rows.arm, batch) for rows, batch in trial.read([field]))
    return Groups.of(field, batches, trial.labels)


def capped(n_rows: int, cap: float) -> str:
    return (
        f"amounts are capped at {cap:,.10g}, which changes {n_rows:,}; every figure is of "
        "capped amounts"
    )


@dataclass(frozen=True, kw_only=True)
class _Roles:
    """Turns batches into `Rows`. The last three fields follow from a survey of them."""

    source: Source
    arms: Arms | DoseArms
    outcome: Field
    weight: Field | None
    propensities: list[Field]
    may_be_certain: bool
    cap: float | None = None
    is_binary: bool = False
    has_gaps: bool = True

    def in_arms(self, fields: Sequence[Field]) -> Iterator[tuple[Array, Batch]]:
        roles = filter(None, [self.arms.field, self.outcome, self.weight, *self.propensities])
        for batch in self.source.batches([*roles, *fields]):
            arm = self.arms.of(batch)
            yield _where(arm >= 0, arm, batch)

    def read(self, fields: Sequence[Field]) -> Iterator[tuple[Rows, Batch]]:
        for arm, batch in self.in_arms(fields):
            if self.has_gaps:
                arm, batch = _where(~np.isnan(batch.array(self.outcome)), arm, batch)
            yield self.rows(arm, batch), batch

    def rows(self, arm: Array, batch: Batch) -> Rows:
        title = self.source.title
        outcome = checked_numbers(batch, self.outcome, title)
        if self.cap:
            outcome = outcome.astype(np.float64).clip(-self.cap, self.cap)
        weight = checked_numbers(batch, self.weight, title, "weights") if self.weight else None
        rule: Rule = "shares" if self.may_be_certain else "chances"
        each = [checked_numbers(batch, field, title, rule) for field in self.propensities]
        rows = Rows(outcome.astype(np.int8) if self.is_binary else outcome, arm, weight)
        if len(self.arms.treated) == 1:
            return replace(rows, propensity=each[0] if each else None)
        propensity = np.column_stack(each).astype(np.float64) if each else None
        if propensity is not None and (propensity.sum(1) >= 1 + 1e-6 * self.may_be_certain).any():
            raise ValueError(
                f"the columns of {option('propensity')} add up to 1 or more in some rows; leave "
                "the control a chance above 0"
            )
        n_arms = len(self.arms.treated) + 1
        return replace(rows, propensity=propensity, n_arms=n_arms, labels=self.arms.labels)


def _where(is_kept: Array, arm: Array, batch: Batch) -> tuple[Array, Batch]:
    return (arm, batch) if is_kept.all() else (arm[is_kept], batch.where(is_kept))


class _Survey(NamedTuple):
    """Of the outcomes, once capped."""

    counts: Array  # as in `Trial`
    n_present: Array  # by arm, as is the next
    n_missing: Array
    n_capped: int
    is_constant: bool
    is_binary: bool


def _surveyed(roles: _Roles, baseline: Field | None, cap: float | None) -> _Survey:
    """The one pass in which a bad cell of any role is found, before long work starts."""
    n_arms = len(roles.arms.treated) + 1
    counts = np.zeros((n_arms, 2), np.int64)
    n_present = np.zeros(n_arms, np.int64)
    n_missing = np.zeros(n_arms, np.int64)
    n_capped = 0
    ends = []
    are_binary = True
    for arm, batch in roles.in_arms([baseline] if baseline else []):
        is_missing = np.isnan(batch.array(roles.outcome))
        n_missing += np.bincount(arm[is_missing], minlength=n_arms)
        arm, batch = _where(~is_missing, arm, batch)
        rows = roles.rows(arm, batch)
        if baseline:
            checked_numbers(batch, baseline, roles.source.title)
        every = rows.counts()
        n_present += every.sum(1)
        counts += every if rows.weight is None else rows.take(rows.counted()).counts()
        outcome = rows.outcome
        if cap:
            n_capped += int(np.count_nonzero(np.abs(outcome) > cap))
            outcome = outcome.clip(-cap, cap)
        ends += [outcome.min(), outcome.max()] if rows.n_rows else []
        are_binary &= is_binary(outcome)
    return _Survey(
        counts=counts,
        n_present=n_present,
        n_missing=n_missing,
        n_capped=n_capped,
        is_constant=len(set(ends)) < 2,
        is_binary=are_binary,
    )


def _account_for_missing(roles: _Roles, survey: _Survey, may_drop: bool, notes: Notes) -> None:
    if not survey.n_missing.any():
        return
    name = roles.outcome.name
    n_kept = survey.n_present
    sizes = n_kept + survey.n_missing
    each = zip(arm_names(roles.arms.labels), survey.n_missing, sizes, strict=True)
    by_arm = ", ".join(f"{count:,} of {size:,} {arm} rows" for arm, count, size in each)
    told = f"{survey.n_missing.sum():,} rows ({by_arm})"
    if not n_kept[0] and n_kept[1:].all():
        raise ValueError(
            f"column {name!r} of {roles.source.title} is missing in {told}, so it covers only the "
            "customers who were contacted; record it for the control too"
        )
    if not may_drop or not n_kept.all():
        advice = f", or leave those rows out with {option('drop_missing', True)}"
        raise ValueError(
            f"column {name!r} of {roles.source.title} is missing in {told}; fill in 0 if that is "
            f"what it means{advice if n_kept.all() else ''}"
        )
    notes.note(f"left out the rows with no {name!r}: {told}")
    notes.found(missing_outcome_findings(name, survey.n_missing.tolist(), sizes.tolist()))


def _outcome_and_treatment(source: Source, design: Design) -> tuple[str, str]:
    """Their columns, once the options are known to go together."""
    if design.outcome is None or design.treatment is None:
        keyword = "outcome" if design.outcome is None else "treatment"
        if terminal():
            raise UsageError(f"Missing option '{option(keyword)}'.")  # as click words it
        raise UsageError(f"give the Experiment {option(keyword)}, the name of that column")
    if design.observational and (design.propensity or design.baseline):
        raise UsageError(
            f"{option('observational', True)} estimates the propensity and the baseline from the "
            f"features; give neither {option('propensity')} nor {option('baseline')}"
        )
    if design.strata and (design.observational or design.propensity):
        raise UsageError(
            f"{option('strata')} takes each row's chance from the shares in its stratum; give "
            f"neither {option('propensity')} nor {option('observational', True)}"
        )
    if design.count and design.weight and source.find(design.count) == source.find(design.weight):
        raise UsageError(f"{option('count')} and {option('weight')} are the same column; drop one")
    if design.cap is not None and not 0 < design.cap < np.inf:
        raise UsageError(f"{option('cap')} must be a number above 0")
    outcome = source.find(design.outcome)
    treatment = source.find(design.treatment)
    others = [("group", design.group), ("baseline", design.baseline), ("count", design.count)]
    others += [("strata", name) for name in named_columns(source, design.strata)]
    for keyword, name in others:
        if name and source.find(name) in (outcome, treatment):
            raise ValueError(
                f"{option(keyword)} is {name!r}, the outcome or the treatment; name another column"
            )
    if outcome == treatment:
        raise ValueError(
            f"{option('outcome')} and {option('treatment')} are both {outcome!r}; name two columns"
        )
    return outcome, treatment


def _propensity_fields(source: Source, texts: Sequence[str], arms: Arms | DoseArms) -> list[Field]:
    if not texts:
        return []
    if len(arms.treated) > 1 and not all(is_labelled(text, source) for text in texts):
        raise UsageError(
            f"give each treated arm's own chance, as {option('propensity', {'LABEL': 'COL'})}"
        )
    names = of_each_arm("propensity", texts, arms.treated, source)
    return [source.field(name, "numbers", arms.rows) for name in names]
