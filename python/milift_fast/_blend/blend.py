"""Adds parts to a trained network, as far as held-out rows support them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data import Encoder, GroupDraws, Rows, Table, stratified_folds
from .._inputs import Array, silenced
from .._models import Formula, Model
from .._results import Floats
from .boosting import Booster
from .glm import arm_models
from .lookups import Category, categories_in
from .scores import Addition, Scores, propensities_of
from .weights import Member, average_effect, weighed

_FEWEST_ROWS_PER_ARM = 30
_FEWEST_GROUPS_PER_ARM = 8
_FEWEST_ARMS_TO_POOL = 4
_MOST_ROWS_FOR_FOUR_FOLDS = 100_000
# Past these, the network has learnt what a linear model would, or that costs more than it does.
_MOST_LINEAR_ROWS = 100_000
_MOST_LINEAR_INPUTS = 300
_MOST_ROWS_FOR_OUTCOME_TREES = 25_000


class HeldOut(NamedTuple):
    """A network's training rows, and its outcomes for them, shaped (rows, arms), control first.

    Attributes:
        numbers: Of these rows in the table.
        x: The rows as the network's encoder gives them.
        outcomes: By the member that never trained on the row's `fold`.
        final: By the whole ensemble.
        averages: Each treated arm's average effect, if these rows are only a sample.
    """

    table: Table
    numbers: slice | Array
    rows: Rows
    x: Array
    fold: Array
    outcomes: Floats
    final: Floats
    averages: Sequence[float] | None = None


class Blend(NamedTuple):
    """A model, and for its training rows each treated arm's effect and then the control's outcome.

    Attributes:
        held_out: Predictions of those, by fits that never saw the row.
        scores: Their AIPW scores.
    """

    model: Model
    held_out: Floats
    scores: Floats


def blended(network: Model, held_out: HeldOut, seed: int, *, is_unbiased: bool = False) -> Blend:
    """The blend, given the model of a network that is not calibrated.

    With `is_unbiased`, as a limit needs, no average effect is shrunk.
    """
    fit = _Fit(network, held_out, seed)
    rows = held_out.rows
    shares = np.average(fit.propensities, 0, rows.weights())
    by_arm = fit.outcomes.copy()
    observed = np.arange(rows.n_rows), rows.arm.astype(np.intp)
    by_arm[observed] += (rows.outcome - by_arm[observed]) / fit.propensities[observed]
    means = np.average(by_arm, 0, rows.weights())
    if network.doses:
        contrasts, loadings = _smooth_contrasts(shares, np.array(network.doses.basis), means)
    else:
        contrasts, loadings = _contrasts(shares)
    averages = held_out.averages or (means[1:] - means[0] if is_unbiased else None)
    levels = [None if averages is None else float(each[1:] @ averages) for each in contrasts]
    if averages is None and not network.doses and len(loadings) >= _FEWEST_ARMS_TO_POOL:
        levels[1:] = fit.shrunken_together(contrasts[1:])
    formulas, predictions = zip(
        *(
            fit.effect(contrast, level, n_departures=len(contrasts) - 1 if place else 0)
            for place, (contrast, level) in enumerate(zip(contrasts, levels, strict=True))
        ),
        strict=True,
    )
    effects = [_sum(formulas, of_arm) for of_arm in loadings]
    # The mean outcome at the arms' shares stays as the outcome models have it.
    control = _sum(fit.outcome_formulas, shares) - _sum(effects, shares[1:])
    outcomes = [*(control + effect for effect in effects), control]
    model = replace(
        network,
        name="blend",
        effects=tuple(effect.merged() for effect in effects),
        outcomes=tuple(outcome.merged() for outcome in outcomes),
        shares_of_parts=fit.shares_of_parts(),
    )
    of_effects = np.einsum("ac,ci->ia", loadings, predictions)
    of_control = np.einsum("ia,a->i", fit.outcomes, shares)
    of_control -= np.einsum("ia,a->i", of_effects, shares[1:])
    scores = np.c_[by_arm[:, 1:] - by_arm[:, :1], by_arm[:, 0]]
    return Blend(model, np.c_[of_effects, of_control], scores)


def improved_outcomes(network: Model, held_out: HeldOut, seed: int) -> tuple[Floats, list[Formula]]:
    """Each arm's held-out outcomes and their formulas, from the control on, with no effects."""
    fit = _Fit(network, held_out, seed)
    return fit.outcomes, fit.outcome_formulas


def _contrasts(shares: Floats) -> tuple[Floats, Floats]:
    """What the treated arms have in common, and then, of several, how each departs from that.

    Returns:
        Each contrast's weights on the arms, and each treated arm's on the contrasts.
    """
    pooled = np.r_[0, shares[1:] / shares[1:].sum()]
    control, *treated = np.eye(len(shares))
    if len(treated) == 1:
        return np.array([pooled - control]), np.ones((1, 1))
    contrasts = np.array([pooled - control, *(arm - pooled for arm in treated)])
    return contrasts, np.c_[np.ones(len(treated)), np.eye(len(treated))]


def _smooth_contrasts(shares: Floats, basis: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The same for doses: a spline's functions, made orthonormal, so that each is judged alone.

    The first is the average curve, of which most customers' curves are nearly a multiple.
    """
    root = np.sqrt(shares)[:, None]
    functions = np.vstack([np.zeros(basis.shape[1]), basis])
    span = np.linalg.qr(root * (functions - shares @ functions))[0]
    average = span.T @ (root[:, 0] * means)
    turned = np.linalg.qr(np.c_[average, np.eye(len(average))])[0]
    functions = span @ turned / root
    return (shares[:, None] * functions).T, functions[1:] - functions[0]


def _sum(formulas: Sequence[Formula], weights: Floats) -> Formula:
    pairs = zip(formulas, weights, strict=True)
    return sum((formula.scaled(weight) for formula, weight in pairs if weight), Formula())


class _Fit:
    """First improves the outcome models, which take the noise out of every effect's scores."""

    def __init__(self, network: Model, held_out: HeldOut, seed: int) -> None:
        self._held_out = held_out
        self._rows = rows = held_out.rows
        self._encoder = network.encoder
        self._network = [network.outcomes[-1], *network.outcomes[:-1]]
        self._spreads: dict[str, float] = {}
        self.propensities = propensities_of(rows)
        self.outcome_formulas = list(self._network)
        self.outcomes = held_out.outcomes.copy()
        self._linear: list[Addition] = []
        self._booster = None
        self._categories: list[Category] = []
        self._fold = held_out.fold
        if not _has_enough_rows(rows):
            return
        n_folds = 4 if rows.n_rows <= _MOST_ROWS_FOR_FOUR_FOLDS else 2
        self._fold = _folds(rows, n_folds, seed + 1)
        self._booster = Booster(held_out.x, self._encoder, self._fold)
        self._categories = list(categories_in(held_out.table, held_out.numbers, self._encoder))
        if rows.n_rows <= _MOST_LINEAR_ROWS and self._encoder.width <= _MOST_LINEAR_INPUTS:
            self._add_linear_models()
        self._add_what_all_arms_share()

    def effect(
        self, contrast: Floats, average: float | None, *, n_departures: int
    ) -> tuple[Formula, Floats]:
        """The blend for this weighted sum of the arms' outcomes, and its held-out predictions.

        `n_departures` is 0 for what the arms share. The more there are, the more each is doubted,
        since a list takes the best of them.
        """
        scores = Scores.of_contrast(contrast, self._rows, self.outcomes, self.propensities)
        candidates = self._members(contrast, scores, with_pairs=not n_departures)
        members, weights, belief = weighed(candidates, scores, max(n_departures - 1, 1) ** 1.5)
        formula = _sum([member.formula for member in members], weights)
        residual = scores
        final = np.zeros(self._rows.n_rows)
        for member, weight in zip(members, weights, strict=True):
            residual = residual.less(weight * member.held_out)
            final += weight * member.final
            self._note(member.name, weight * member.final)
        for category in self._categories:
            if lookup := category.lookup(residual, self._fold, self._encoder):
                formula += lookup.formula
                residual = residual.less(lookup.held_out)
                final += lookup.final
                self._note("lookups", lookup.final)

        level = scores.mean(scores.values)
        centre = scores.mean(final)
        if average is None:
            level = average_effect(level, scores.noise(residual.values), belief)
        else:
            level = average
            centre = float(np.average(final, weights=self._rows.weights()))
        return formula + Formula(level - centre), level + scores.values - residual.values

    def shrunken_together(self, contrasts: Floats) -> list[float]:
        """Empirical Bayes averages of the arms' departures, since the best of many is lucky."""
        rows = self._rows
        each = [
            Scores.of_contrast(one, rows, self.outcomes, self.propensities) for one in contrasts
        ]
        means = np.array([scores.mean(scores.values) for scores in each])
        noises = np.array([scores.noise(scores.values) for scores in each])
        between = max(float(np.mean(means**2 - noises)), 0.0)
        return list(means * between / (between + noises + 1e-300))

    def shares_of_parts(self) -> dict[str, float]:
        total = sum(self._spreads.values())
        return {name: spread / total for name, spread in self._spreads.items() if total}

    def _note(self, name: str, contribution: Floats) -> None:
        self._spreads[name] = self._spreads.get(name, 0.0) + float(contribution.std())

    def _members(self, contrast: Floats, scores: Scores, with_pairs: bool) -> list[Member]:
        def combined(of_arm: Callable[[int], Floats]) -> Floats:
            terms = (factor * of_arm(arm) for arm, factor in enumerate(contrast) if factor)
            return np.asarray(sum(terms))

        held_out = self._held_out
        network = Member(
            "network",
            _sum(self._network, contrast),
            scores.within_folds(combined(lambda arm: held_out.outcomes[:, arm]), held_out.fold),
            combined(lambda arm: held_out.final[:, arm]),
        )
        members = [network]
        if linear := self._linear:
            member = Member(
                "linear",
                _sum([model.formula for model in linear], contrast),
                scores.within_folds(combined(lambda arm: linear[arm].held_out), self._fold),
                combined(lambda arm: linear[arm].final),
            )
            members += [member] if member.final.std() > 1e-6 * scores.values.std() else []
        if self._booster and (trees := self._booster.fit(scores, with_pairs=with_pairs)):
            centred = scores.within_folds(trees.held_out, self._fold)
            members.append(Member("trees", trees.formula, centred, trees.final))
        return members

    def _add_linear_models(self) -> None:
        """Mixes each arm's into its outcomes, by the share that suits its held-out rows."""
        held_out, rows = self._held_out, self._rows
        with silenced():  # the network's encoder has given the same warnings
            encoder = Encoder.learn(held_out.table, held_out.numbers, linear=True)
            x = encoder.encode(held_out.table, held_out.numbers)
        self._linear = arm_models(x, encoder, rows, self._fold)
        for arm, model in enumerate(self._linear):
            gap = model.held_out - self.outcomes[:, arm]
            weighted = gap * rows.weights() * (rows.arm == arm)
            fit = np.einsum("i,i", weighted, rows.outcome - self.outcomes[:, arm])
            size = np.einsum("i,i", weighted, gap)
            share = float(np.clip(fit / size, 0, 1)) if size else 0.0
            self.outcomes[:, arm] += share * gap
            both = [self._network[arm], model.formula]
            self.outcome_formulas[arm] = _sum(both, np.array([1 - share, share]))

    def _add_what_all_arms_share(self) -> None:
        rows = self._rows
        observed = self.outcomes[np.arange(rows.n_rows), rows.arm.astype(np.intp)]
        residual = Scores(
            rows.outcome - observed, rows.weights() / rows.weights().sum(), rows.groups
        )
        fitters: list[Callable[[Scores], Addition | None]] = [
            partial(category.lookup, fold=self._fold, encoder=self._encoder)
            for category in self._categories
        ]
        if self._booster and rows.n_rows <= _MOST_ROWS_FOR_OUTCOME_TREES:
            fitters.append(self._booster.fit)
        for fit in fitters:
            if added := fit(residual):
                residual = residual.less(added.held_out)
                self.outcomes += added.held_out[:, None]
                self.outcome_formulas = [each + added.formula for each in self.outcome_formulas]


def _has_enough_rows(rows: Rows) -> bool:
    """Whether every fold of the other parts would hold a few rows, and groups, of each arm."""
    if rows.counts().sum(1).min() < _FEWEST_ROWS_PER_ARM or not np.ptp(rows.outcome.astype(float)):
        return False
    if rows.groups is None:
        return True
    by_arm = (rows.groups[rows.arm == arm] for arm in range(rows.n_arms))
    return min(len(np.unique(groups)) for groups in by_arm) >= _FEWEST_GROUPS_PER_ARM


def _folds(rows: Rows, n_folds: int, seed: int) -> Array:
    if rows.groups is None:
        return stratified_folds(rows.outcome, rows.arm, n_folds, seed)
    return GroupDraws.of(rows.groups, rows.arm, seed).folds(rows.groups, n_folds)
