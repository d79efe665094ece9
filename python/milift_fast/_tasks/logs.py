"""A campaign's log: the columns that `assign` and `decide` write, and how they are read back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import ratio_findings
from .._data import Batch, Field, Labels, folded, listed
from .._inputs import Array
from .._io import Source, checked_numbers, path_of
from .._messages import UsageError, option
from .._results import Floats
from .design import Design, named_columns
from .notes import Notes
from .trial import Trial

ARM = "arm"
RECOMMENDED = "recommended"
_CHANCE = "propensity_"
_WRITTEN = re.compile(
    rf"{RECOMMENDED}|action|dose|uplift(_.*)?|expected_(profit|cost)|effect_on_.*|reason_\d+"
    rf"|{_CHANCE}.*",
    re.I,
)
_LEAST_EXPECTED_RESPONDERS = 10


def chance_column(label: Any) -> str:
    return f"{_CHANCE}{label}"


def checked_salt(salt: Any) -> str:
    if not isinstance(salt, str) or not salt.strip():
        raise UsageError(f"give the campaign a name in {option('salt')}, such as 'spring'")
    return salt


def draws_of(hashes: Array) -> Floats:
    """Numbers in [0, 1), from the first 52 bits."""
    return np.asarray((hashes >> np.uint64(12)) * 2.0**-52)


def design_of_log(design: Design, source: Source) -> Design:
    """With the log's arm and chances in their roles, and its other columns as no features."""
    treatment = source.find(design.treatment or ARM)
    columns = {
        name[len(_CHANCE) :]: name for name in source.names if name.lower().startswith(_CHANCE)
    }
    if len(columns) < 2:
        raise ValueError(
            f"{source.title} lacks a column {chance_column('LABEL')!r} for each arm, so it is no "
            f"log of ours; name its {option('treatment')} and any {option('propensity')}, without "
            f"{option('log', True)}"
        )
    control = folded(design.control or "0")
    if control not in map(folded, columns):
        raise ValueError(
            f"the log's arms are {listed(list(columns))}; name the {option('control')}"
        )
    present = {folded(str(label)) for label in source.label_counts(treatment, 100)}
    treated = {label: name for label, name in columns.items() if folded(label) != control}
    if absent := [label for label in columns if folded(label) not in present]:
        raise ValueError(
            f"no row of the log is in arm {absent[0]!r}, though it had a chance, so the log was "
            "filtered; use the whole of it, with the customers who were not contacted"
        )
    written = [name for name in source.names if _WRITTEN.fullmatch(name)]
    return replace(
        design,
        treatment=treatment,
        propensity=[f"{label}={name}" for label, name in treated.items()],
        ignore=list(dict.fromkeys([*design.ignore, *written])),
    )


def check_log(trial: Trial, design: Design, notes: Notes) -> None:
    """Sets the arms' counts against their chances or planned shares, and their outcomes too."""
    if design.shares or design.log or trial.has_certain_rows:
        shares = _planned(design.shares, trial) if design.shares else None
        if not design.weight:
            notes.found(ratio_findings((rows for rows, _ in trial.batches()), trial.labels, shares))
    if not (design.log or design.outcomes):
        return
    (zeros, responders), treated = trial.counts[0], trial.counts[1:].sum(0)
    if not responders and zeros * treated[1] / treated.sum() >= _LEAST_EXPECTED_RESPONDERS:
        raise ValueError(
            f"none of the {zeros:,} customers who were not contacted has any {design.outcome!r}, "
            "so the outcomes cover only the contacted ones; record them for everyone, whether or "
            "not the offer was used"
        )


def _planned(texts: Sequence[str], trial: Trial) -> Floats:
    labels = [folded(str(label)) for label in trial.labels or (0, 1)]
    pairs = (text.rpartition("=") for text in texts)
    given = {folded(label): share for label, _, share in pairs}
    try:
        shares = np.array([given[label] for label in labels], float)
    except (KeyError, ValueError):
        shares = np.zeros(1)
    if not (shares > 0).all():
        example = option("shares", dict.fromkeys(trial.labels or (0, 1), 0.5))
        raise ValueError(f"give each arm's planned share, as in {example}")
    return np.asarray(shares / shares.sum())


def recommendations(source: Source, trial: Trial) -> tuple[Field, Callable[[Batch], Array]] | None:
    """The logged list's field, and what gives each row's action in it, or -1 if it has none."""
    if not (names := [name for name in (RECOMMENDED, "action") if name in source]):
        return None
    field = source.field(names[0], "text")
    labels = [folded(str(label)) for label in trial.labels or (0, 1)]
    number_of = {label: number for number, label in enumerate(labels)}
    if not trial.labels:
        number_of |= {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1}

    def actions(batch: Batch) -> Array:
        column = batch.column(field)
        assert isinstance(column, Labels)
        numbers = (number_of.get(folded(text).removesuffix(".0"), -1) for text in column.labels)
        return np.array([*numbers, -1], np.int8).take(column.codes)

    return field, actions


def joined_tables(tables: Sequence[Any], open_table: Callable[[Any], Source]) -> Any:
    """Several logs as one frame, in memory. A column that one lacks is blank there."""
    import narwhals.stable.v2 as nw

    if not tables:
        raise ValueError("the list of tables is empty; give at least one")
    if any(map(path_of, tables)):
        tables = [open_table(table).to_arrow() for table in tables]
    try:
        frames = [nw.from_native(table, eager_only=True) for table in tables]
        joined = nw.concat(frames, how="diagonal")
    except Exception as error:
        raise ValueError(
            f"the tables cannot be put together ({error}); give all in the same format"
        ) from error
    return nw.maybe_reset_index(joined).to_native()


def join_outcomes(log: Source, outcomes: Source, design: Design) -> None:
    """Adds the outcome columns of a second table. A customer's amounts add up; flags do not."""
    if not design.id or not design.outcome:
        raise UsageError(f"{option('outcomes')} needs {option('id')} and {option('outcome')}")
    if design.outcome in log:
        raise ValueError(f"both tables have a column {design.outcome!r}; drop it from {log.title}")
    others = filter(None, [design.cost_outcome, design.received, *design.guardrails])
    names = named_columns(outcomes, [design.outcome, *(name for name in others if name not in log)])
    fields = [outcomes.field(name, "flags") for name in sorted(names)]
    key, of_log = outcomes.hashes(design.id, ""), log.hashes(design.id, "")
    parts = [
        [batch.array(key), *(checked_numbers(batch, field, outcomes.title) for field in fields)]
        for batch in outcomes.batches([key, *fields])
    ]
    keys, *columns = map(np.concatenate, zip(*parts, strict=True))
    known, customer = np.unique(keys, return_inverse=True)
    ids = np.concatenate([batch.array(of_log) for batch in log.batches([of_log])])
    if len(np.unique(ids)) < len(ids):
        raise ValueError(
            f"{design.id!r} repeats in {log.title}, so an outcome would count twice; join each "
            "campaign's outcomes to its own log"
        )
    places = known.searchsorted(ids).clip(max=len(known) - 1)
    is_found = known[places] == ids
    if not is_found.any():
        raise ValueError(f"the two tables share no {design.id!r}; write it alike in both")
    if not (is_found.all() or design.absent_is_zero):
        raise ValueError(
            f"{np.count_nonzero(~is_found):,} of the log's {len(ids):,} customers are not in "
            f"{outcomes.title}. If that means that they bought nothing, say so with "
            f"{option('absent_is_zero', True)}"
        )
    added = {}
    for field, values in zip(fields, columns, strict=True):
        totals = np.bincount(customer, values)
        totals = totals.clip(0, 1) if np.isin(values, (0, 1)).all() else totals
        added[field.name] = np.where(is_found, totals[places], 0.0)
    log.add_columns(added)
