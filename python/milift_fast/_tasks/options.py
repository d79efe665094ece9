"""The options of the workflows. A field has its flag's name, by which messages call it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self


class UsageError(ValueError):
    """Options that are missing, or do not go together."""


@dataclass(frozen=True)
class _Options:
    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> Self:
        return cls(
            **{field.name: flags[field.name] for field in fields(cls) if field.name in flags}
        )


@dataclass(frozen=True)
class Reading(_Options):
    memory_limit: int = 10**9  # bytes, for the whole process
    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip: int | None = None
    thousands: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Design(_Options):
    """Which columns and labels describe the experiment."""

    outcome: str | None = None
    treatment: str | None = None
    treated: Sequence[str] = ()
    control: str | None = None
    propensity: Sequence[str] = ()
    weight: str | None = None
    lower_is_better: bool = False
    group: str | None = None
    baseline: str | None = None
    cap: float | None = None
    observational: bool = False
    drop_missing: bool = False


@dataclass(frozen=True)
class Features(_Options):
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Prices(_Options):
    value: str | None = None  # a number, or a column's name
    cost: Sequence[str] = ()  # the same, for every arm or after `LABEL=`
    budget: float | None = None
    max_contacts: int | None = None
    currency: str = ""


@dataclass(frozen=True)
class Training(_Options):
    holdout: float = 0.3
    folds: int | None = None
    architecture: str = "auto"
    mil_weight: float | None = None
    bag_size: int | None = None
    max_steps: int | None = None
    seed: int = 0
    checkpoint: Path | None = None
    device: str = "cpu"


@dataclass(frozen=True)
class TableOut(_Options):
    out: Path
    prefix: str = ""  # of the new columns
