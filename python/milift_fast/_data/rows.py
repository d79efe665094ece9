"""An experiment's rows: what happened to each, in which arm, and what it counts for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._inputs import Array, WeightKind
from .._results import Floats
from .groups import group_ids, numbered, require_two_groups

_COLUMNS = "outcome", "arm", "weight", "propensity", "groups", "offset"
_BASELINE_ERRORS = 4.5
_BASELINE_ROWS = 100_000  # about as many are checked
_MIN_ROWS_AMONG_SEVERAL = 10  # fewer are likelier a stray label than an arm


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """An experiment's outcomes, arms and design, as arrays with an entry for each row.

    The core reads these fields by name, and checks their values in the pass that uses them.

    Attributes:
        arm: 0 for the control, and 1, 2, ... for the treated arms.
        propensity: The chance of each treated arm, with a column for each if there are several.
            `None` means randomised with fixed shares.
        groups: Ids of the stores or customers that rows share. `None` means independent rows.
        offset: The CUPED adjustment: what was predictable of each outcome before the campaign.
            Subtracting it from every arm leaves their differences as they are, with less noise.
        labels: What the user calls each arm, from the control on. `None` means 0 and 1.
    """

    outcome: Array
    arm: Array
    weight: Array | None = None
    propensity: Array | float | None = None
    groups: Array | None = None
    frequency_weights: bool = False
    n_arms: int = 2
    offset: Array | None = None
    labels: tuple[Any, ...] | None = None

    @classmethod
    def of(
        cls,
        outcome: ArrayLike,
        treatment: ArrayLike,
        sample_weight: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        weight_kind: WeightKind = "sampling",
        *,
        groups: ArrayLike | None = None,
        baseline: ArrayLike | None = None,
        beside: Mapping[str, Any] | None = None,
        outcome_name: str = "y_true",
    ) -> "Rows":
        """Two-arm rows from a user's arguments.

        `beside` holds the call's other arguments by name, whose pandas indexes must agree too.
        """
        _inputs.require_same_index(
            {
                outcome_name: outcome,
                **(beside or {}),
                "treatment": treatment,
                "sample_weight": sample_weight,
                "propensity": propensity,
                "groups": groups,
                "baseline": baseline,
            }
        )
        if is_estimated(propensity):
            raise ValueError(
                "propensity is 'estimate', which needs the features; use mf.report with X=, or "
                "mf.effects.cross_fit"
            )
        outcomes = _inputs.column(outcome_name, outcome)
        rows = cls(
            outcomes,
            _inputs.column("treatment", treatment),
            None if sample_weight is None else _inputs.column("sample_weight", sample_weight),
            None if propensity is None else _inputs.number_or_column("propensity", propensity),
            None if groups is None else group_ids(groups, len(outcomes)),
            _inputs.is_frequency(weight_kind),
        )
        return rows if baseline is None else rows.checked(outcome_name).with_baseline(baseline)

    def with_baseline(self, baseline: ArrayLike | None) -> "Rows":
        """These rows with the CUPED offset of `baseline`, a measure from before the campaign."""
        if baseline is None:
            return self
        before = _values.numbers("baseline", baseline, self.n_rows)
        rows = replace(self, offset=Baseline.of([(self, before)]).offset(before))
        stride = self.n_rows // _BASELINE_ROWS | 1  # odd, since arms may alternate
        if fault := rows.take(slice(0, None, stride)).baseline_fault():
            _inputs.warn(fault)
        return rows

    def baseline_fault(self) -> str | None:
        """A message if the offset differs between the arms, and so would take the effect away."""
        if self.offset is None:
            return None
        weights = self.any_against_none().arm_weights()
        if not weights.any(axis=1).all():
            return None
        shares = weights / weights.sum(1, keepdims=True)
        terms = (shares[1] - shares[0]) * (self.offset - shares.mean(0) @ self.offset)
        if self.groups is not None:
            terms = np.bincount(np.unique(self.groups, return_inverse=True)[1], terms)
        gap = abs(terms.sum())
        error = np.square(terms).sum() ** 0.5
        if gap <= _BASELINE_ERRORS * error:
            return None
        return (
            f"the baseline differs between the arms by {gap / error:.0f} standard errors, so it "
            "was measured after the campaign began, or the randomisation is broken; use a "
            "baseline from before the campaign, or none"
        )

    def pair(self, arm: int) -> tuple[Array | slice, "Rows"]:
        """Where one treated arm's and the control's rows are, and their two-arm experiment."""
        if self.n_arms == 2:
            return slice(None), self
        in_pair = np.flatnonzero((self.arm == 0) | (self.arm == arm))
        rows = self.take(in_pair)
        propensity = rows.propensity
        if isinstance(propensity, np.ndarray):
            treated = propensity[:, arm - 1]
            propensity = treated / (treated + 1 - propensity.sum(1))
        return in_pair, _two_armed(rows, propensity)

    def checked(self, outcome_name: str = "y_true") -> "Rows":
        """These rows, once checked, for when no kernel is about to do so. They may lack an arm."""
        _values.require_rows("treatment", self.arm, self.n_rows)
        _core.check_rows(np.zeros(self.n_rows, np.float32), self.any_against_none(), outcome_name)
        return self

    def require_both_arms(self, least: int = 1, remedy: str = "") -> None:
        """Raises unless each arm has `least` rows. Warns if outcome and treatment look swapped."""
        counted = self.arm if self.weight is None else self.arm[self.weight > 0]
        if self.labels:
            self._require_every_arm(counted, least)
            return
        for arm, name in ((1, "treated"), (0, "control")):
            count = int((counted == arm).sum())
            if count < least:
                raise ValueError(
                    f"treatment has {count or 'no'} {name} rows (with a weight above 0); "
                    + (remedy or f"uplift needs at least {least} treated (1) and control (0) rows")
                )
        warn_if_swapped(self.counts().ravel().tolist())

    def _require_every_arm(self, counted: Array, least: int) -> None:
        if least > 1 and self.n_arms > 2:
            least = max(least, _MIN_ROWS_AMONG_SEVERAL)
        counts = np.bincount(counted.astype(np.intp), minlength=self.n_arms)
        count = counts.min()
        if count < least:
            raise ValueError(
                f"{self.name_of(int(counts.argmin()))} has {count or 'no'} rows (with a weight "
                f"above 0), and needs at least {least}; leave that arm out, or merge it with "
                "another"
            )

    def name_of(self, arm: int) -> str:
        """What messages call an arm."""
        if self.labels:
            return f"{'arm' if arm else 'the control arm'} {self.labels[arm]!r}"
        return f"the {'treated' if arm else 'control'} arm"

    @property
    def arms(self) -> list[Any]:
        """The labels of the treated arms."""
        return list(self.labels[1:]) if self.labels else [1]

    def require_two_groups(self) -> None:
        """Raises if an arm's rows are all in one group."""
        if self.groups is not None:
            counts = [_count_up_to_two(self.groups[weights > 0]) for weights in self.arm_weights()]
            require_two_groups(counts, labels=self.labels)

    def numbered(self) -> "Rows":
        """These rows with small group numbers, for sums by group. Call it on all, not a batch."""
        return self if self.groups is None else replace(self, groups=numbered(self.groups))

    def net(self) -> "Rows":
        """These rows with the offset taken off the outcome."""
        if self.offset is None:
            return self
        return replace(self, outcome=self.outcome - self.offset, offset=None)

    @property
    def n_rows(self) -> int:
        return len(self.outcome)

    @property
    def is_binary(self) -> bool:
        return _inputs.is_binary(self.outcome)

    @property
    def chances_vary(self) -> bool:
        """Whether the propensity differs between rows, so that features may predict the arm."""
        if not isinstance(self.propensity, np.ndarray):
            return False
        return bool(np.ptp(self.propensity, axis=0).any())

    def any_against_none(self) -> "Rows":
        """These rows with the treated arms pooled into one."""
        if self.n_arms == 2:
            return self
        propensity = self.propensity.sum(1) if isinstance(self.propensity, np.ndarray) else None
        return _two_armed(self, propensity)

    def counts(self) -> Array:  # (n_arms, 2)
        """Each arm's rows with a zero outcome, and its responders."""
        cells = 2 * self.arm.astype(np.intp) + (self.outcome != 0)
        return np.bincount(cells, minlength=2 * self.n_arms).reshape(-1, 2)

    def counted(self) -> Array:
        """The numbers of the rows that count. One of weight 0 is as good as absent."""
        return np.arange(self.n_rows) if self.weight is None else np.flatnonzero(self.weight)

    def weights(self) -> Floats:
        """Each row's sample weight, or 1."""
        return np.ones(self.n_rows) if self.weight is None else self.weight.astype(np.float64)

    def arm_weights(self) -> Floats:  # (n_arms, n)
        """Each row's weight in the mean of each arm: its sample weight over its propensity."""
        weights = self.weights() * (self.arm == np.arange(self.n_arms)[:, None])
        if self.propensity is None:
            return np.asarray(weights)
        propensity = np.asarray(self.propensity, np.float64)
        return np.asarray(weights * inverse_propensity(self.arm, propensity))

    def oriented(self, lower_is_better: bool, is_binary: bool = False) -> "Rows":
        """These rows with `higher_is_better` applied to the outcome and the offset."""
        offset = None if self.offset is None else higher_is_better(self.offset, lower_is_better)
        outcome = higher_is_better(self.outcome, lower_is_better, is_binary)
        return replace(self, outcome=outcome, offset=offset)

    def columns(self) -> dict[str, Array]:
        """The fields that have a value for each row."""
        fields = {name: getattr(self, name) for name in _COLUMNS}
        return {name: array for name, array in fields.items() if isinstance(array, np.ndarray)}

    def with_columns(self, columns: Mapping[str, Any]) -> "Rows":
        """Other rows of the same experiment. Keys that name no column are passed over."""
        return replace(self, **{name: columns[name] for name in _COLUMNS if name in columns})

    def take(self, rows: Array | slice) -> "Rows":
        return self.with_columns({name: array[rows] for name, array in self.columns().items()})

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of parts that have the same fields. A single propensity becomes a column."""

        def whole(part: Rows, name: str) -> Array:
            column = getattr(part, name)
            return np.full(part.n_rows, column) if isinstance(column, float) else column

        names = (name for name in _COLUMNS if getattr(parts[0], name) is not None)
        columns = {name: np.concatenate([whole(part, name) for part in parts]) for name in names}
        return parts[0].with_columns(columns)


def _count_up_to_two(groups: Array) -> int:
    """The number of distinct groups, or 2 if there are more. It needs no sort."""
    if not len(groups):
        return 0
    return 2 if (groups != groups[0]).any() else 1


def _two_armed(rows: Rows, propensity: Any) -> Rows:
    arm = (rows.arm != 0).view(np.uint8)
    return replace(rows, arm=arm, propensity=propensity, n_arms=2, labels=None)


class Baseline(NamedTuple):
    """CUPED's regression, within arms, of the outcome on a measure from before the campaign."""

    slope: float
    centre: float

    @classmethod
    def of(cls, batches: Iterable[tuple[Rows, Floats]]) -> "Baseline":
        """Beside each batch of rows is their measure from before."""
        origin = None  # near the measure's values, so that its squares lose no digits
        sums: Any = 0
        for rows, before in batches:
            origin = float(np.median(before[:1_000])) if origin is None else origin
            moved = before.astype(np.float64) - origin
            weight = rows.arm_weights().sum(0)
            terms = 1, moved, moved**2, rows.outcome, moved * rows.outcome
            arm = rows.arm.astype(np.intp)
            sums += np.stack([np.bincount(arm, weight * term, rows.n_arms) for term in terms])
        totals, of_before, squares, of_outcome, products = sums
        if origin is None or not totals.any():
            return cls(0.0, 0.0)
        arm_means = of_before / np.where(totals, totals, 1)
        spread = (squares - arm_means * of_before).sum()
        varies = spread > 1e-12 * squares.sum()
        slope = (products - arm_means * of_outcome).sum() / spread if varies else 0.0
        return cls(float(slope), origin + float(of_before.sum() / totals.sum()))

    def offset(self, before: Floats) -> Floats:
        return self.slope * (before - self.centre)


def is_estimated(propensity: Any) -> bool:
    """Whether `propensity` is "estimate". Any other text raises."""
    if isinstance(propensity, str) and propensity != "estimate":
        raise ValueError(f"propensity is {propensity!r}; pass the chances, or 'estimate'")
    return isinstance(propensity, str)


def scored_rows(
    y_true: ArrayLike,
    uplift: ArrayLike,
    treatment: ArrayLike,
    sample_weight: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    weight_kind: WeightKind = "sampling",
    groups: ArrayLike | None = None,
    baseline: ArrayLike | None = None,
) -> tuple[Array, Rows]:
    """The scores and the rows of a metric's arguments, as the core takes them."""
    rows = Rows.of(
        y_true,
        treatment,
        sample_weight=sample_weight,
        propensity=propensity,
        weight_kind=weight_kind,
        groups=groups,
        baseline=baseline,
        beside={"uplift": uplift},
    )
    return _inputs.score_column("uplift", uplift), rows.numbered()


def inverse_propensity(arm: Any, propensity: Any) -> Any:
    """One over each row's chance of the arm that it was in. Takes arrays or tensors."""
    treated = propensity.T if propensity.ndim == 2 else [propensity]
    by_arm = [1 - sum(treated), *treated]
    return 1 / sum((arm == number) * column for number, column in enumerate(by_arm))


def higher_is_better(outcome: Array, lower_is_better: bool, is_binary: bool = False) -> Array:
    """Reverses an outcome such as churn, or restores it. With `is_binary`, 0/1 stays 0/1."""
    if not lower_is_better:
        return outcome
    return 1 - outcome if is_binary else -1.0 * outcome


def warn_if_swapped(counts: Collection[int]) -> None:
    """Warns if the outcome looks like a treatment, and the treatment like a rare outcome.

    `counts` are the control rows with a zero outcome and without, then the same for the treated.
    """
    _, control_responders, treated_zeros, treated_responders = counts
    treated = (treated_zeros + treated_responders) / sum(counts)
    responded = (control_responders + treated_responders) / sum(counts)
    if treated < 0.05 and 0.25 < responded < 0.99:
        _inputs.warn(
            f"only {treated:.1%} of rows are treated while {responded:.0%} respond; check the "
            "argument order, in which the outcome comes before the treatment"
        )
