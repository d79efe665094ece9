"""Decides which columns a model may learn from."""

from collections.abc import Collection, Sequence

from .._checks import UNUSABLE, Finding, refuse_leaks
from .._data import Encoder, Field, NumberCoding
from .._io import Kind, Source
from .._messages import option
from .._report import Note
from .design import Design, named_columns
from .notes import Notes


def candidate_features(
    source: Source, design: Design, roles: Collection[str], notes: Notes
) -> list[Field]:
    """Each column that the options allow, read as what it holds."""
    only = named_columns(source, design.features)
    kept = named_columns(source, design.keep)
    barred = named_columns(source, design.ignore).union(roles)
    if clash := sorted((only | kept) & barred):
        raise ValueError(
            f"{clash[0]!r} cannot be a feature, since another option names it; drop one"
        )
    if not only and (n_nameless := len(source.headings) - len(source.names)):
        notes.note(f"left out the columns with no name ({n_nameless})")
    allowed = only | kept if only else set(source.names) - barred
    if not allowed:
        raise ValueError(f"{source.title} has no columns left to learn from; add some features")
    kinds = source.kinds(name for name in source.names if name in allowed)
    for name, kind in kinds.items():
        if kind == "text" and (stray := source.stray_word(name)):
            notes.warn(
                f"{name!r} is read as text, because of a few cells such as that in data row "
                f"{stray[0]:,}. If it holds amounts or dates, leave those cells empty"
            )
    return source.fields(kinds)


def usable_features(
    candidates: Sequence[Field], findings: Sequence[Finding], title: str, notes: Notes
) -> list[Field]:
    """The candidates that the findings leave. A leak stops the work."""
    for finding in findings:
        if finding.kind in UNUSABLE:
            notes.findings.append(finding)
            what = f"{finding.column!r}, which is {UNUSABLE[finding.kind]}"
            notes.add(Note(f"left out {what}; {option('keep')} overrides this"))
        elif finding.kind not in ("leak", "assignment"):
            notes.found([finding])
    refuse_leaks(findings, can_ignore=True)
    if not (usable := without_unusable(candidates, findings)):
        raise ValueError(f"no column of {title} is usable; add features, or use {option('keep')}")
    return usable


def without_unusable(candidates: Sequence[Field], findings: Sequence[Finding]) -> list[Field]:
    left_out = {finding.column for finding in findings if finding.kind in ("leak", *UNUSABLE)}
    return [field for field in candidates if field.name not in left_out]


def features_of_model(encoder: Encoder, source: Source) -> list[Field]:
    """The columns that a model was fitted on, each read as it was then."""
    if not encoder.has_names and any(name not in source for name in encoder.names):
        raise ValueError(
            "the model was fitted on columns with no names; head them x0, x1 and so on, or fit it "
            "on a data frame"
        )
    kinds: dict[str, Kind] = {
        coding.name: coding.kind if isinstance(coding, NumberCoding) else "text"
        for coding in encoder.codings
    }
    numbers = [coding for coding in encoder.codings if isinstance(coding, NumberCoding)]
    fields = source.fields(kinds, notations={coding.name: coding.notation for coding in numbers})
    return [
        field
        if isinstance(coding, NumberCoding)
        else source.like_categories(field, coding.categories)
        for field, coding in zip(fields, encoder.codings, strict=True)
    ]
