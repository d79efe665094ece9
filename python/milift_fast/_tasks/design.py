"""The options that describe an experiment, and what a model remembers of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from .._inputs import require_choice
from .._io import Source
from .._messages import UsageError, option
from .._models import Model
from .notes import Notes
from .outcome import holds_word

_COLUMNS = (
    "outcome",
    "treatment",
    "group",
    "weight",
    "baseline",
    "count",
    "cost_outcome",
    "id",
    "received",
)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The fields are `Experiment`'s keywords, with labels as text. A model's file keeps them."""

    outcome: str | None = None
    success: str | None = None
    treatment: str | None = None
    control: str | None = None
    treated: Sequence[str] = ()
    propensity: Sequence[str] = ()  # a column, or LABEL=COLUMN for each arm
    weight: str | None = None
    weight_kind: str | None = None
    count: str | None = None
    group: str | None = None
    strata: Sequence[str] = ()
    baseline: str | None = None
    cap: float | None = None
    observational: bool = False
    drop_missing: bool = False
    lower_is_better: bool = False
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    cost_outcome: str | None = None
    guardrails: Sequence[str] = ()
    dose: bool = False
    monotone: str | None = None
    log: bool = False
    id: str | None = None
    outcomes: bool = False  # whether they come from a second table
    absent_is_zero: bool = False
    shares: Sequence[str] = ()
    received: str | None = None

    @classmethod
    def of_keywords(cls, given: Mapping[str, Any]) -> "Design":
        """From `Experiment`'s, each turned into the kind of its field's default."""
        if not isinstance(given["propensity"], str | Mapping | list | tuple | None):
            raise TypeError(
                f"propensity is a {type(given['propensity']).__name__}; pass a column's name, or a "
                "dict of those by arm"
            )
        values = {**given, "outcomes": given["outcomes"] is not None}
        converters: dict[str, Any] = {"success": str, "control": str, "cap": float}
        for field in fields(cls):
            if isinstance(field.default, bool | tuple):
                kind = bool if field.default is False else listed_option
                values[field.name] = kind(values[field.name])
            elif field.name in converters and values[field.name] is not None:
                values[field.name] = converters[field.name](values[field.name])
        return cls(**{field.name: values[field.name] for field in fields(cls)}).checked()

    def checked(self) -> "Design":
        """Frequency weights become the count."""
        for keyword in _COLUMNS:
            if not isinstance(name := getattr(self, keyword), str | None):
                raise TypeError(f"{keyword} is a {type(name).__name__}; pass a column's name")
        if self.monotone is not None:
            require_choice("monotone", self.monotone, ("increasing", "decreasing"))
            if not self.dose:
                raise UsageError(f"{option('monotone')} is for {option('dose', True)}")
        if self.dose and (self.treated or self.propensity or self.observational):
            raise UsageError(
                f"{option('dose', True)} needs a dose that was drawn at random, at the same shares "
                f"or within {option('strata')}; drop {option('treated')}, {option('propensity')} "
                f"and {option('observational', True)}"
            )
        if self.log and (self.propensity or self.observational or self.strata or self.treated):
            raise UsageError(
                f"a log has its own arms and chances; drop {option('propensity')}, "
                f"{option('observational', True)}, {option('strata')} and {option('treated')}"
            )
        if self.log and self.dose:
            raise UsageError(f"a log's doses are arms; drop only {option('dose', True)}")
        if self.absent_is_zero and not self.outcomes:
            raise UsageError(f"{option('absent_is_zero', True)} is for {option('outcomes')}")
        if self.weight_kind is not None:
            require_choice("weight_kind", self.weight_kind, ("sampling", "frequency"))
        if self.weight_kind != "frequency":
            return self
        if self.count or not self.weight:
            raise UsageError(
                f"{option('weight_kind', 'frequency')} needs {option('weight')}, and no "
                f"{option('count')}"
            )
        return replace(self, count=self.weight, weight=None, weight_kind=None)

    def as_in_model(self, model: Model, source: Source, notes: Notes) -> "Design":
        """With what it leaves open as the model was fitted."""
        fitted = Design(**model.options)
        if fitted.log:  # whose arms and chances are not this table's, unless that is a log too
            fitted = replace(fitted, propensity=())
        outcome = self.outcome or fitted.outcome
        design = replace(
            self._with_arms_of(model, fitted),
            outcome=outcome,
            lower_is_better=model.lower_is_better,
            cost_outcome=self.cost_outcome or fitted.cost_outcome,
            guardrails=self.guardrails or fitted.guardrails,
            dose=fitted.dose,
            drop_missing=self.drop_missing or fitted.drop_missing,
            cap=self.cap or (fitted.cap if outcome == fitted.outcome else self.cap),
            ignore=[*self.ignore, *(name for name in fitted.ignore if name in source)],
            keep=[*self.keep, *(name for name in fitted.keep if name in source)],
        )
        if (
            self.success is None
            and fitted.success
            and holds_word(source, str(outcome), fitted.success)
        ):
            design = replace(design, success=fitted.success)
        if fitted.baseline and fitted.baseline in source and not self.observational:
            design = replace(design, baseline=self.baseline or fitted.baseline)
        if fitted.count and fitted.count in source and fitted.count != self.weight:
            design = replace(design, count=self.count or fitted.count)
        if self.weight in (None, fitted.weight):
            design = replace(design, weight_kind=self.weight_kind or fitted.weight_kind)
        if fitted.log and not (self.treatment or self.propensity):
            design = replace(design, log=True)
        if design.log:
            design = replace(design, treatment=self.treatment, treated=(), dose=False)
        if fitted.received and fitted.received in source:
            design = replace(design, received=self.received or fitted.received)
        has_chances = self.observational or self.propensity or self.strata or design.log
        settled = {
            "weight": self.weight or (self.count and self.count == fitted.weight),
            "propensity": has_chances,
            "strata": has_chances,
            "group": self.group,
        }
        for keyword, is_settled in settled.items():
            if is_settled or not (remembered := getattr(fitted, keyword)):
                continue
            texts = listed_option(remembered)
            columns = [name for text in texts for name in _columns_in(text, source)]
            treatments = [str(fitted.treatment), str(design.treatment)]
            are_there = all(name in source for name in (*columns, *treatments))
            if are_there and len(set(map(source.find, treatments))) == 1:
                design = replace(design, **{keyword: remembered})
            else:
                notes.warn(
                    f"the model was fitted with {option(keyword, texts[0])}, which is not used "
                    "here. If this experiment has one too, the result is wrong; name it in "
                    f"{option(keyword)}"
                )
        return design

    def _with_arms_of(self, model: Model, fitted: "Design") -> "Design":
        """Labels belong with the column that they were given with."""
        design = self
        if not self.treatment:
            design = replace(
                self,
                treatment=fitted.treatment,
                treated=self.treated or fitted.treated,
                control=self.control or fitted.control,
            )
        is_other_column = fitted.treatment and design.treatment != fitted.treatment
        if (
            model.labels
            and not (self.treated or model.doses)
            and not (is_other_column and self.control)
        ):
            control, *treated = map(str, model.labels)
            design = replace(design, treated=treated, control=self.control or control)
        return design


def _columns_in(text: str, source: Source) -> list[str]:
    """Of an option's value: one name, `LABEL=NAME`, or names with commas."""
    return [text] if text in source else text.rpartition("=")[2].split(",")


def listed_option(given: Any) -> list[str]:
    """An option that may repeat, from one value, several, or a dict by arm."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [f"{label}={value}" for label, value in given.items()]
    is_one = isinstance(given, str) or not hasattr(given, "__iter__")
    return [str(value) for value in ([given] if is_one else given)]


def named_columns(source: Source, texts: Sequence[str]) -> set[str]:
    """The columns as the table spells them. A text may name several, with commas."""
    names = (name for text in texts for name in ([text] if text in source else text.split(",")))
    return set(map(source.find, names))
