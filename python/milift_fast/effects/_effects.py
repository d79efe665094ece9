"""Doubly robust scores, and every estimate that they feed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _inputs, _values
from .._checks import OBSERVED, Finding, Findings
from .._crossfit import Predictions
from .._data import Rows, Table, listed
from .._inputs import Array
from .._results import Curve, Estimate, Floats
from .._stats import LEVEL, estimate
from ._overlap import Overlap, overlap_of
from ._ranking import toc_of
from ._regression import regression, terms_of
from ._sample import Sample
from ._segments import MOST_SEGMENTS, quantiles_of, segments_of
from ._sensitivity import Sensitivity, sensitivity_of
from ._table import EffectTable, shown

_MOST_POINTS = 1_000


class Effects:
    """What `cross_fit` and `from_predictions` return. A score is a noisy number for each row, whose
    expectation is the row's effect if either its propensity or its expected outcomes are right.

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
    ) -> None:
        chances, outcomes = self._predictions = predictions
        treated = chances[:, 1:] if rows.n_arms > 2 else chances[:, 1].copy()
        self._rows, self._table, arms = replace(rows, propensity=treated), table, rows.arms
        self._arm, self._is_observed = arm or int(len(arms) == 1), is_observed
        self.fold, self.findings = fold, Findings(findings)
        self._indexed: dict[
            str, Any
        ] = {}  # the caller's columns, whose index later ones must share
        own = np.arange(rows.n_rows), rows.arm.astype(np.intp)
        self._residual, self._by_arm = rows.outcome - outcomes[own], predictions.by_arm(rows)
        which = self._arm - 1 if self._arm else slice(None)
        self.scores: Floats = (self._by_arm[:, 1:] - self._by_arm[:, :1])[:, which].copy()
        self.propensity: Floats = chances[:, 1:][:, which].copy()
        self.arms = tuple(arms[self._arm - 1 : self._arm] if self._arm else arms)
        self.scores.flags.writeable = self.propensity.flags.writeable = False
        self._at = slice(None) if rows.weight is None else rows.counted()

    def arm(self, label: Any) -> "Effects":
        """One treated arm against the control, for the population of all the rows."""
        if label not in self.arms:
            raise ValueError(f"{label!r} is no treated arm; use one of {listed(self.arms)}")
        same = self._table, self.fold, self._is_observed, self.findings
        number = self._rows.arms.index(label) + 1
        own = Effects(self._rows, self._predictions, *same, number)
        own._indexed = self._indexed
        return own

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
            return self._stating(self._sample.mean_of(self.scores[self._at], level))
        pair = self._pair
        sample, (t, e, tau, r) = pair._sample, pair._columns
        if target == "overlap":
            x = np.column_stack([np.ones(len(t)), t - e])
            errors: Any = "HC3" if sample.units is None else "HC1"
            slopes, se = regression(x, r + (t - e) * tau, sample.weight, sample, errors)
            return self._stating(estimate(slopes[1], se[1], level, sample.notes, sample.dof))
        if target == "control":
            t, e, r = 1 - t, 1 - e, -r
        own, other = (h / sample.mean(h) for h in (t, (1 - t) * e / (1 - e)))
        means = sample.mean(own * (tau + r)), sample.mean(other * r)
        influence = own * (tau + r - means[0]) - other * (r - means[1])
        return self._stating(sample.estimate(means[0] - means[1], sample.weight * influence, level))

    def rate(
        self,
        priority: ArrayLike,
        target: Literal["autoc", "qini"] = "autoc",
        *,
        against: ArrayLike | None = None,
        level: float = 0.95,
    ) -> Estimate:
        """The area under the TOC curve, which is above 0 if high priorities have larger effects.

        `"autoc"` stresses the top of the ranking, and `"qini"` all of it. `against` gives the
        paired difference from another priority.
        """
        _inputs.require_choice("target", target, ("autoc", "qini"))
        sample = self._sample
        options = self.scores[self._at], sample.weight, target == "qini"
        value, influences = _core.rate(self._priority("priority", priority), *options)
        if against is not None:
            its_value, its_influences = _core.rate(self._priority("against", against), *options)
            value, influences = value - its_value, influences - its_influences
        return sample.estimate(value, influences, level)

    def toc(
        self, priority: ArrayLike, fractions: ArrayLike | None = None, *, level: float = 0.95
    ) -> Curve:
        """The effect at the top of a ranking less the average, at `fractions` or in 2% steps."""
        _inputs.require_share("level", level)
        at = (
            np.arange(1, 51) / 50
            if fractions is None
            else _values.numbers("fractions", fractions).copy()
        )
        if not 0 < len(at) <= _MOST_POINTS or at[0] <= 0 or at[-1] > 1 or (np.diff(at) < 0).any():
            raise ValueError(
                f"fractions must be up to {_MOST_POINTS:,} rising shares, above 0 and at most 1"
            )
        sample = self._sample
        return toc_of(
            self.scores[self._at], self._priority("priority", priority), sample, at, level
        )

    def by_segment(
        self, labels: ArrayLike, *, against: Any = None, level: float = 0.95
    ) -> EffectTable:
        """The average effect for each label. A number with over 20 values is cut into five ranges.

        `against` is a label, whose effect is then subtracted from each of the others.
        """
        self._require_aligned(labels=labels)
        title = getattr(labels, "name", None)
        codes, names = segments_of(labels, self._rows.n_rows)
        title = title if title and isinstance(title, str) else "segment"
        return self._segments(title, codes[self._at], names, against, level)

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
        fold = None if self.fold is None else self.fold[self._at]
        codes = quantiles_of(
            self._numbers("uplift", uplift), self._sample.weight, fold, n_quantiles
        )
        return self._segments("slice", codes, list(range(1, n_quantiles + 1)), against, level)

    def projection(
        self, columns: Any, target: Literal["all", "overlap"] = "all", *, level: float = 0.95
    ) -> EffectTable:
        """The best linear description of the effect, by an intercept and a table of columns.

        Text gets a coefficient for each label but the first.
        """
        _inputs.require_choice("target", target, ("all", "overlap"))
        self._require_aligned(columns=columns)
        sample, terms = self._sample, terms_of(columns, self._rows.n_rows)
        e, e0 = self._predictions.chances[self._at][:, [self._arm, 0]].T
        weight = sample.weight * (e * e0 / (e + e0) if target == "overlap" else 1)
        x = np.column_stack(list(terms.values()))[self._at]
        found = regression(x, self.scores[self._at], weight, sample, "jackknife")
        return self._coefficients(list(terms), *found, len(x), level)

    def calibration(self, uplift: ArrayLike | None = None, *, level: float = 0.95) -> EffectTable:
        """Whether held-out predictions, by default the outcome models', are of the right size.

        Both rows should be 1: `"mean"` for their average, and `"differential"` for their spread.
        A small p of the second shows that effects differ as they say.
        """
        pair = self._pair
        sample, (t, e, tau, r) = pair._sample, pair._columns
        predicted = tau
        self._require_aligned(uplift=uplift)
        if uplift is not None:
            predicted = _values.numbers("uplift", uplift, self._rows.n_rows)[self._in_pair][
                pair._at
            ]
        if not np.ptp(predicted) or not (mean := sample.mean(predicted)):
            raise ValueError(
                "uplift is constant or has a mean of 0, so it has no calibration; use ate()"
            )
        x = (t - e)[:, None] * np.column_stack([np.full(len(t), mean), predicted - mean])
        found = regression(x, r + (t - e) * tau, sample.weight, sample, "HC3")
        table = self._coefficients(["mean", "differential"], *found, len(x), level)
        return replace(
            table, p_value=np.where(table.value > 0, table.p_value / 2, 1 - table.p_value / 2)
        )

    def overlap(self) -> Overlap:
        """The spread of the propensities, and each feature's balance between the arms."""
        pair = self._pair
        table = pair._table and pair._table.take(pair._rows.counted())
        return overlap_of(pair._sample.rows, table)

    def sensitivity(self, *, level: float = 0.95) -> Sensitivity:
        """How strong a confounder that is not among the features would have to be."""
        _inputs.require_share("level", level)
        pair = self._pair
        _, chance, _, residual = pair._columns
        return sensitivity_of(pair.scores[pair._at], residual, chance, pair._sample, level)

    def rewards(self, value: ArrayLike = 1.0, cost: ArrayLike = 0.0) -> Floats:
        """What each action earns on each row, noisily, for `mf.policy.PolicyTree`.

        `value` is a number or one per row. `cost` is a number, one per treated arm, or (n, arms).

        Returns:
            A matrix with a column for each action, of which the first is no contact.
        """
        self._require_aligned(value=value, cost=cost)
        n_rows, shown_arms = self._rows.n_rows, [0, self._arm] if self._arm else slice(None)
        rewards = self._by_arm[:, shown_arms] * _values.money("value", value, n_rows)[..., None]
        rewards[:, 1:] -= _values.costs_by_arm(cost, n_rows, self.arms)
        return np.asarray(rewards)

    def __repr__(self) -> str:
        found = {label: self.arm(label).ate() for label in self.arms}
        notes = tuple(dict.fromkeys(note for one in found.values() for note in one.notes))
        return (
            f"Average effects, from {self._rows.n_rows:,} "
            f"rows:\n{EffectTable._of('arm', found, notes=notes)!r}"
        )

    @property
    def adjusted_rows(self) -> Rows:
        """For the ranking metrics and profits, which these make doubly robust."""
        return self._predictions.adjusted(self._rows)

    def plain_ate(self) -> Estimate:
        """Without the notes that a report states apart."""
        return Sample(self._sample.rows, self._arm).mean_of(self.scores[self._at], LEVEL)

    def by_code(
        self, title: str, codes: Array, labels: list[Any], against: Any = None
    ) -> EffectTable:
        # As `by_segment`, of segments that are numbered already. Its notes are the segments' own.
        table = self._segments(title, codes[self._at], labels, against, LEVEL)
        return replace(table, notes=table.notes[len(self._sample.notes) :])

    def _require_aligned(self, **columns: Any) -> None:
        _inputs.require_same_index(self._indexed | columns)

    def _require_one_arm(self) -> None:
        if not self._arm:
            raise ValueError(
                f"there are several treated arms; pick one with .arm({self.arms[0]!r})"
            )

    @cached_property
    def _sample(self) -> Sample:
        self._require_one_arm()
        notes = [OBSERVED.message] * self._is_observed
        notes += [found.message for found in self.findings if found.is_serious]
        return Sample(self._rows.take(self._at), self._arm, tuple(notes))

    @cached_property
    def _in_pair(self) -> Array | slice:
        self._require_one_arm()
        return self._rows.pair(self._arm)[0]

    @cached_property
    def _pair(self) -> "Effects":
        """The rows of the arm and the control alone."""
        if isinstance(at := self._in_pair, slice):
            return self
        chances, outcomes = (own[at][:, [0, self._arm]] for own in self._predictions)
        predictions = Predictions(chances / chances.sum(1, keepdims=True), outcomes)
        same = self._table and self._table.take(at), None, self._is_observed, self.findings
        return Effects(self._rows.pair(self._arm)[1], predictions, *same)

    @property
    def _columns(self) -> tuple[Floats, ...]:
        """Of two arms: the treatment, the propensity, the predicted effect and the residual."""
        effect = np.diff(self._predictions.outcomes)[:, 0]
        columns = self._rows.arm.astype(float), self.propensity, effect, self._residual
        return tuple(column[self._at] for column in columns)

    def _stating(self, result: Estimate) -> Estimate:
        """With the overlap and the robustness value, if nobody randomised."""
        if not self._is_observed:
            return result
        overlap = overlap_of(self._pair._sample.rows, None)
        return replace(result, notes=(*result.notes, *overlap.notes, self.sensitivity().sentence))

    def _priority(self, name: str, values: ArrayLike) -> Array:
        self._require_aligned(**{name: values})
        column = _inputs.score_column(name, values)
        _values.require_rows(name, column, self._rows.n_rows)
        _values.require(name, column, ~np.isnan(column), "give every row a priority")
        return column[self._at]

    def _numbers(self, name: str, values: ArrayLike) -> Floats:
        self._require_aligned(**{name: values})
        return _values.numbers(name, values, self._rows.n_rows)[self._at]

    def _segments(
        self, title: str, codes: Array, names: list[Any], against: Any, level: float
    ) -> EffectTable:
        sample, scores = self._sample, self.scores[self._at]
        places = {name: np.flatnonzero(codes == at) for at, name in enumerate(names)}
        samples = {name: sample.take(at) for name, at in places.items() if len(at)}
        lacking = [shown(name) for name, own in samples.items() if not own.can_compare]
        samples = {name: own for name, own in samples.items() if own.can_compare}
        if not samples or (against is not None and against not in samples):
            what = (
                "no segment holds"
                if against is None
                else f"against is {against!r}, no segment with"
            )
            raise ValueError(f"{what} two rows or groups of each arm; use larger segments")
        found = {name: own.mean_of(scores[places[name]], level) for name, own in samples.items()}
        thin = [shown(name) for name, result in found.items() if result.notes]
        notes = list(sample.notes)
        if lacking:
            notes.append(f"left out {listed(lacking)}, without two rows or groups of each arm")
        if thin:
            notes.append(
                f"too few responders or groups in {listed(thin)} for an interval to be trusted"
            )

        def influences(name: Any) -> Floats:
            column, at = np.zeros(len(scores)), places[name]
            column[at] = samples[name].weight * (scores[at] - found[name].value)
            return column

        if against is not None:
            title, base = f"{title}, less {shown(against)}", influences(against)
            found = {
                name: sample.estimate(
                    one.value - found[against].value, influences(name) - base, level
                )
                for name, one in found.items()
                if name != against
            }
        n_rows = np.array([len(places[name]) for name in found])
        return EffectTable._of(title, found, n_rows=n_rows, level=level, notes=tuple(notes))

    def _coefficients(
        self, names: list[str], values: Floats, se: Floats, n_rows: int, level: float
    ) -> EffectTable:
        _inputs.require_share("level", level)
        dof = n_rows - len(names)
        terms = zip(names, values, se, strict=True)
        found = {name: estimate(value, error, level, dof=dof) for name, value, error in terms}
        return EffectTable._of("term", found, level=level, notes=self._sample.notes)
