"""A campaign's log: the columns that `assign` and `decide` write, and how they are read back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import ratio_findings
from .._data import Batch, Field, Labels, folded, listed
from .._inputs import Array
from .._io import Source
from .._messages import UsageError, option
from .._results import Floats
from .design import Design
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


def prefix_of(source: Source, treatment: str | None) -> str | None:
    """That of the log whose arm is in this column, or of the table's only one, if it has any."""
    stems = (name[: -len(ARM)] for name in source.names if name.lower().endswith(ARM))
    prefixes = [stem for stem in stems if len(_chance_columns(source, stem)) > 1]
    if treatment:
        return next((each for each in prefixes if folded(each + ARM) == folded(treatment)), None)
    if len(prefixes) > 1:
        raise ValueError(
            f"{source.title} logs several campaigns, in {listed([each + ARM for each in prefixes])}"
            f"; name this one's {option('treatment')}"
        )
    return prefixes[0] if prefixes else None


def is_log(design: Design, source: Source) -> bool:
    """Whether the user says so, or names a log's arm and says nothing else of its design."""
    if design.log or not design.treatment:
        return design.log
    others = design.propensity, design.observational, design.strata, design.treated, design.dose
    return not any(others) and prefix_of(source, design.treatment) is not None


def _chance_columns(source: Source, prefix: str) -> dict[str, str]:
    start = f"{prefix}{_CHANCE}".lower()
    return {name[len(start) :]: name for name in source.names if name.lower().startswith(start)}


def _add_up_to_one(source: Source, names: Sequence[str]) -> bool:
    fields = [source.field(name, "numbers") for name in names]
    return all(
        np.allclose(sum(batch.array(field) for field in fields), 1, atol=1e-3)
        for batch in source.batches(fields)
    )


def design_of_log(design: Design, source: Source) -> Design:
    """With the log's arm and chances in their roles, and its other columns as no features."""
    prefix = prefix_of(source, design.treatment) or ""
    treatment = source.find(design.treatment or prefix + ARM)
    columns = _chance_columns(source, prefix)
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
    drawn = {label: name for label, name in columns.items() if folded(label) in present}
    # A column such as a propensity_score is the customer's own.
    if len(drawn) < len(columns) and not _add_up_to_one(source, list(drawn.values())):
        absent = next(label for label in columns if label not in drawn)
        raise ValueError(
            f"no row of the log is in arm {absent!r}, though it had a chance, so the log was "
            "filtered or its arms were renamed; use the whole of it as it was written, with the "
            "customers who were not contacted"
        )
    treated = {label: name for label, name in drawn.items() if folded(label) != control}
    written = [name for name in source.names if _WRITTEN.fullmatch(name.removeprefix(prefix))]
    return replace(
        design,
        log=True,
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
    prefix = prefix_of(source, trial.names.treatment) or ""
    # A list of one offer has no action, so a column of that name is the customer's own.
    names = [RECOMMENDED, "action"] if len(trial.arms) > 1 else [RECOMMENDED]
    if not (names := [prefix + name for name in names if prefix + name in source]):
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
