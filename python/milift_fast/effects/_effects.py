"""Doubly robust scores, and every estimate that they feed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._checks import OBSERVED, Finding, Findings, refuse_leaked_money
from .._crossfit import Predictions
from .._data import Rows, Table, listed, per_arm
from .._inputs import Array
from .._results import Curve, Estimate, Floats
from .._stats import LEVEL
from ._overlap import Overlap, overlap_of
from ._ranking import toc_of
from ._regression import calibration_of, overlap_effect, projection_of, terms_of
from ._rewards import weighted
from ._sample import Sample
from ._segments import MOST_SEGMENTS, effects_by_segment, quantiles_of, segments_of
from ._sensitivity import Sensitivity, sensitivity_of
from ._table import EffectTable, table_of

_MOST_POINTS = 1_000


class Effects:
    """Doubly robust (AIPW) scores, as `cross_fit` and `from_predictions` return them.

    A score is a noisy number for each row, whose expectation is the row's effect (CATE) if either
    its propensity or its expected outcomes are right.

    Priorities, uplifts and segments must not be learnt from the outcomes of the rows they score.

    Attributes:
        scores: Shaped (n,), or (n, treated arms) if there are several.
        arms: The labels of the treated arms.
        propensity: Each row's chance of each treated arm, shaped as `scores`.
        fold: Each row's, if the scores were cross-fitted.
        findings: What the quick checks noticed.
    """

    __module__ = "milift_fast.effects"

    def __init__(
        self,
        rows: Rows,
        predictions: Predictions,
        table: Table | None = None,
        fold: Array | None = None,
        is_observed: bool = False,
        findings: Sequence[Finding] = (),
        arm: int | None = None,
        indexed: Mapping[str, Any] | None = None,
    ) -> None:
        """`indexed` are the caller's columns, whose pandas index later ones must share."""
        self._rows = replace(rows, propensity=per_arm(predictions.chances[:, 1:]).copy())
        self._predictions = predictions
        self._table = table
        self._is_observed = is_observed
        self._indexed = dict(indexed or {})
        self._arm = arm or int(rows.n_arms == 2)  # 0 while there are several to pick from
        self._by_arm = predictions.by_arm(rows)
        self.fold = fold
        self.findings = Findings(findings)
        shown = self._arm or slice(1, None)
        control = self._by_arm[:, 0] if self._arm else self._by_arm[:, :1]
        self.scores: Floats = self._by_arm[:, shown] - control
        self.propensity: Floats = predictions.chances[:, shown].copy()
        self.scores.flags.writeable = self.propensity.flags.writeable = False
        self.arms = (rows.arms[self._arm - 1],) if self._arm else tuple(rows.arms)

    def arm(self, label: Any) -> "Effects":
        """One treated arm against the control, for the population of all the rows."""
        if label not in self.arms:
            raise ValueError(f"{label!r} is no treated arm; use one of {listed(self.arms)}")
        if self._arm:
            return self
        return Effects(
            self._rows,
            self._predictions,
            self._table,
            self.fold,
            self._is_observed,
            self.findings,
            arm=self._rows.arms.index(label) + 1,
            indexed=self._indexed,
        )

    def ate(
        self,
        target: Literal["all", "treated", "control", "overlap"] = "all",
        *,
        level: float = 0.95,
    ) -> Estimate:
        """The average effect on everyone, on one arm's rows, or on rows that could have got either.

        `"overlap"` weighs a row by `e (1 - e)`, and suits data with extreme propensities.
        """
        _inputs.require_choice("target", target, ("all", "treated", "control", "overlap"))
        _inputs.require_share("level", level)
        if target == "all":
            result = self._sample.ate(level)
        elif target == "overlap":
            result = overlap_effect(self._sample.pair, level)
        else:
            result = self._sample.pair.ate_on(int(target == "treated"), level)
        if not self._is_observed:
            return result
        overlap = overlap_of(self._sample.pair.rows, None)
        return replace(result, notes=(*result.notes, *overlap.notes, self.sensitivity().sentence))

    def rate(
        self,
        priority: ArrayLike,
        target: Literal["autoc", "qini"] = "autoc",
        *,
        against: ArrayLike | None = None,
        level: float = 0.95,
    ) -> Estimate:
        """The rank-weighted average effect (RATE), above 0 if high priorities have larger effects.

        It is an area under the TOC curve: `"autoc"` stresses the top of the ranking, and `"qini"`
        all of it. `against` gives the paired difference from another priority.
        """
        _inputs.require_choice("target", target, ("autoc", "qini"))
        sample = self._sample

        def rate_of(name: str, values: ArrayLike) -> tuple[float, Floats]:
            ranking = self._priority(name, values)
            return _core.rate(ranking, sample.scores, sample.weight, target == "qini")

        value, influences = rate_of("priority", priority)
        if against is not None:
            other_value, other_influences = rate_of("against", against)
            value -= other_value
            influences = influences - other_influences
        return sample.row_errors.estimate(value, influences, level)

    def toc(
        self, priority: ArrayLike, fractions: ArrayLike | None = None, *, level: float = 0.95
    ) -> Curve:
        """The effect at the top of a ranking less the average, at `fractions` or in 2% steps."""
        _inputs.require_share("level", level)
        shares = np.arange(1, 51) / 50
        if fractions is not None:
            shares = _values.numbers("fractions", fractions).copy()
        are_rising = 0 < len(shares) <= _MOST_POINTS and (np.diff(shares) >= 0).all()
        if not are_rising or shares[0] <= 0 or shares[-1] > 1:
            raise ValueError(
                f"fractions must be up to {_MOST_POINTS:,} rising shares, above 0 and at most 1"
            )
        return toc_of(self._sample, self._priority("priority", priority), shares, level)

    def by_segment(
        self, labels: ArrayLike, *, against: Any = None, level: float = 0.95
    ) -> EffectTable:
        """The average effect for each label. A number with over 20 values is cut into five ranges.

        `against` is a label, whose effect is then subtracted from each of the others.
        """
        self.require_aligned(labels=labels)
        title = getattr(labels, "name", None)
        codes, names = segments_of(labels, self._rows.n_rows, rows=self._rows)
        title = title if title and isinstance(title, str) else "segment"
        return effects_by_segment(self._sample, title, codes[self._counted], names, against, level)

    def by_quantile(
        self,
        uplift: ArrayLike,
        n_quantiles: int = 5,
        *,
        against: int | None = None,
        level: float = 0.95,
    ) -> EffectTable:
        """The same for equal slices of a ranking, cut within folds. Slice 1 has the highest."""
        n_quantiles = _inputs.whole_number("n_quantiles", n_quantiles, 2, MOST_SEGMENTS)
        fold = None if self.fold is None else self.fold[self._counted]
        codes = quantiles_of(
            self._numbers("uplift", uplift), self._sample.weight, fold, n_quantiles
        )
        names = list(range(1, n_quantiles + 1))
        return effects_by_segment(self._sample, "slice", codes, names, against, level)

    def projection(
        self, columns: Any, target: Literal["all", "overlap"] = "all", *, level: float = 0.95
    ) -> EffectTable:
        """The best linear description of the effect, by an intercept and a table of columns.

        Text gets a coefficient for each label but the first.
        """
        _inputs.require_choice("target", target, ("all", "overlap"))
        self.require_aligned(columns=columns)
        sample = self._sample
        terms = terms_of(columns, self._rows.n_rows)
        counted = {name: term[self._counted] for name, term in terms.items()}
        return projection_of(sample, counted, target == "overlap", level)

    def calibration(self, uplift: ArrayLike | None = None, *, level: float = 0.95) -> EffectTable:
        """Whether held-out predictions, by default the outcome models', are of the right size.

        Both rows should be 1: `"mean"` for their average, and `"differential"` for their spread.
        A small p of the second shows that effects differ as they say.
        """
        sample = self._sample
        predicted = sample.predicted_effect if uplift is None else self._numbers("uplift", uplift)
        return calibration_of(sample.pair, predicted[sample.in_pair], level)

    def overlap(self) -> Overlap:
        """The spread of the propensities, and each feature's balance between the arms."""
        sample = self._sample
        table = self._table and self._table.take(self._rows.counted()[sample.in_pair])
        return overlap_of(sample.pair.rows, table)

    def sensitivity(self, *, level: float = 0.95) -> Sensitivity:
        """How strong a confounder that is not among the features would have to be."""
        _inputs.require_share("level", level)
        return sensitivity_of(self._sample.pair, level)

    def rewards(
        self, value: ArrayLike = 1.0, cost: ArrayLike = 0.0, *, known_beforehand: bool = False
    ) -> Floats:
        """What each action earns on each row, noisily, for `mf.policy.PolicyTree`.

        `value` is a number or one per row. `cost` is a number, one per treated arm, or (n, arms).
        One that looks as if it was recorded after the campaign is refused, unless it was
        `known_beforehand`.

        Returns:
            A matrix with a column for each action, of which the first is no contact. If the rows
            have weights, it carries them as `sample_weight`, which the tree then uses.
        """
        self.require_aligned(value=value, cost=cost)
        n_rows = self._rows.n_rows
        shown_arms = [0, self._arm] if self._arm else slice(None)
        values = _values.money("value", value, n_rows)
        costs = _values.costs_by_arm(cost, n_rows, self.arms)
        if not known_beforehand:
            refuse_leaked_money({"the value": values, "the cost": costs}, self._rows)
        rewards = self._by_arm[:, shown_arms] * values[..., None]
        rewards[:, 1:] -= costs
        if self._rows.weight is None:
            return np.asarray(rewards)
        return weighted(rewards, self._rows.weights()[:, None])

    def __repr__(self) -> str:
        ates = {label: self.arm(label).ate() for label in self.arms}
        notes = tuple(dict.fromkeys(note for ate in ates.values() for note in ate.notes))
        table = table_of("arm", ates, notes=notes)
        return f"Average effects, from {self._rows.n_rows:,} rows:\n{table!r}"

    def __getstate__(self) -> dict[str, Any]:
        return _without_cache(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_without_cache(state))

    # The other public names are for the report and the commands, and may change.

    @property
    def rows(self) -> Rows:
        """The experiment, with each row's propensity."""
        return self._rows

    @property
    def predictions(self) -> Predictions:
        return self._predictions

    @property
    def adjusted_rows(self) -> Rows:
        """Rows on which the ranking metrics and profits are doubly robust."""
        return self._predictions.adjusted(self._rows)

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes that every estimate of these arms carries."""
        if self._arm:
            return self._sample.notes
        return tuple(dict.fromkeys(note for arm in self.arms for note in self.arm(arm).notes))

    def plain_ate(self) -> Estimate:
        """Returns `ate()` without the findings and assumptions, which a report states apart."""
        ate = self._sample.ate(LEVEL)
        return replace(ate, notes=ate.notes[len(self._sample.cautions) :])

    def by_code(
        self, title: str, codes: Array, labels: list[Any], against: Any = None
    ) -> EffectTable:
        """Returns `by_segment` of numbered segments, with only the notes on those segments."""
        codes = codes[self._counted]
        table = effects_by_segment(self._sample, title, codes, labels, against, LEVEL)
        if self._rows.frequency_weights:
            copies = np.bincount(codes, self._rows.weights()[self._counted]).astype(np.int64)
            table = replace(table, n_rows=copies[[labels.index(name) for name in table.label]])
        return replace(table, notes=table.notes[len(self.notes) :])

    def require_aligned(self, **columns: Any) -> None:
        """Raises if a pandas column is indexed unlike those that the scores came from."""
        _inputs.require_same_index(self._indexed | columns)

    @property
    def _counted(self) -> Array | slice:
        return slice(None) if self._rows.weight is None else self._rows.counted()

    @cached_property
    def _sample(self) -> Sample:
        if not self._arm:
            raise ValueError(
                f"there are several treated arms; pick one with .arm({self.arms[0]!r})"
            )
        cautions = [OBSERVED.message] if self._is_observed else []
        cautions += [finding.message for finding in self.findings if finding.is_serious]
        counted = self._counted
        chances, outcomes = self._predictions
        predictions = Predictions(chances[counted], outcomes[counted])
        return Sample(self._rows.take(counted), predictions, self._arm, tuple(cautions))

    def _priority(self, name: str, values: ArrayLike) -> Array:
        self.require_aligned(**{name: values})
        column = _inputs.score_column(name, values)
        _values.require_rows(name, column, self._rows.n_rows)
        _values.require(name, column, ~np.isnan(column), "give every row a priority")
        return column[self._counted]

    def _numbers(self, name: str, values: ArrayLike) -> Floats:
        self.require_aligned(**{name: values})
        return _values.numbers(name, values, self._rows.n_rows)[self._counted]


def _without_cache(state: dict[str, Any]) -> dict[str, Any]:
    """A `Sample` is made again when it is needed, so that its layout is no stored format."""
    return {name: value for name, value in state.items() if name != "_sample"}
