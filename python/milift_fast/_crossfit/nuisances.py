"""Each row's propensities and expected outcomes, from models that have not seen its fold."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _inputs
from .._data import Encoder, GroupDraws, Rows, Table, cross_fitting_folds, row_draws
from .._inputs import Array
from .._models import Inputs
from .._network import expected_outcomes
from .._results import Floats
from .encoding import learnt_encoder
from .models import with_unit_weights
from .overlap import clipped, require_overlap
from .role import FittedRole, Role

_SHARE_TO_STOP_ON = 0.2
# From so many rows the default model is as good a nuisance model as trees, and much faster.
ROWS_FOR_THE_DEFAULT_MODEL = 50_000


class Predictions(NamedTuple):
    """Propensities and expected outcomes. Both have a column for each arm, from the control on."""

    chances: Floats
    outcomes: Floats

    def by_arm(self, rows: Rows) -> Floats:
        """Each row's doubly robust (AIPW) outcome in every arm."""
        observed = np.arange(rows.n_rows), rows.arm.astype(np.intp)
        scores = self.outcomes.copy()
        scores[observed] += (rows.outcome - self.outcomes[observed]) / self.chances[observed]
        return scores

    def adjusted(self, rows: Rows) -> Rows:
        """The rows, with a propensity and an offset that make a difference of arms AIPW."""
        if rows.n_arms > 2:
            offset = (self.chances * self.outcomes).sum(1)
            return replace(rows, propensity=self.chances[:, 1:], offset=offset)
        offset = (self.chances[:, ::-1] * self.outcomes).sum(1)
        return replace(rows, propensity=self.chances[:, 1].copy(), offset=offset)


class Nuisances:
    """Cross-fits models on an experiment.

    Args:
        X: The table as the user gave it, for a pipeline to read, or `None`.
        encoder: By default, one is learnt from these rows.
    """

    def __init__(
        self,
        X: Any,
        table: Table,
        rows: Rows,
        n_folds: int = 5,
        seed: int = 0,
        *,
        encoder: Encoder | None = None,
    ) -> None:
        self.table = table
        self._X = X
        self._encoder = encoder
        self._for_new_rows: dict[str, Callable[[Table], Floats]] = {}
        self.rows = with_unit_weights(rows)
        self.seed = seed
        self._n_folds = _inputs.whole_number("n_folds", n_folds, 2)
        rows.require_two_groups()

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.table, self._encoder or learnt_encoder(self.table, self.rows), self._X)

    @cached_property
    def fold(self) -> Array:
        return cross_fitting_folds(self.rows, self._n_folds, self.seed)

    def predictions(self) -> Predictions:
        """The default models' predictions, for data that was not randomised."""
        return Predictions(self.chances(), self.outcomes())

    def chances(self, model: Any = None, *, must_overlap: bool = True) -> Floats:
        """Each row's clipped propensity for every arm."""
        rows = self.rows
        if self._takes_the_default_model(model):
            propensities = self._chances_by_the_default_model()
        else:
            role = Role.of_arms(model, rows.n_arms)
            propensities = self.out_of_fold(role, rows.arm, np.ones(rows.n_rows, bool))
        if must_overlap:
            require_overlap(self.table, rows, propensities)
        return clipped(rows, propensities)

    def outcomes(self, model: Any = None, name: str = "outcome_model") -> Floats:
        """Each row's expected outcome in every arm. Errors call the model `name`."""
        rows = self.rows
        if self._takes_the_default_model(model):
            held_out, predict = expected_outcomes(self.table, rows, self.fold, self.seed)
            self._for_new_rows["outcomes"] = predict
            return held_out.clip(0, 1) if rows.is_binary else held_out
        role = Role.of_outcomes(name, model, rows.is_binary)
        by_arm = [
            self.out_of_fold(role, rows.outcome, rows.arm == arm)[:, -1]
            for arm in range(rows.n_arms)
        ]
        return np.column_stack(by_arm)

    def for_new_rows(self, table: Table, rows: Rows) -> Predictions:
        """By the default model, once it is fitted. Chances that were not estimated are known."""
        if estimate := self._for_new_rows.get("chances"):
            chances = clipped(self.rows, estimate(table))
        else:
            chances = known_chances(self.rows if rows.propensity is None else rows)
            chances = chances[:1].repeat(rows.n_rows, 0) if rows.propensity is None else chances
        return Predictions(chances, self._for_new_rows["outcomes"](table))

    def out_of_fold(self, role: Role, y: Array, is_learnt_from: Array) -> Floats:
        """Every row's prediction of `y`, learnt from the marked rows of the other folds."""
        predictions = np.empty((len(y), role.n_classes or 1))
        weight = self.rows.weights()
        for fold in range(self._n_folds):
            held_out = np.flatnonzero(self.fold == fold)
            model = self.fit(role, y, weight * (is_learnt_from & (self.fold != fold)), fold=fold)
            predictions[held_out] = model.predict(held_out)
        return predictions

    def fit(
        self,
        role: Role,
        y: Array,
        weight: Floats,
        *,
        arm_flags: Array | None = None,
        fold: int | None = None,
    ) -> FittedRole:
        """As `Role.fit`, on this experiment."""
        return role.fit(
            self.inputs,
            y,
            weight,
            is_check=self._is_check,
            seed=self.seed,
            arm_flags=arm_flags,
            fold=fold,
        )

    def _takes_the_default_model(self, model: Any) -> bool:
        return model is None and self.rows.n_rows >= ROWS_FOR_THE_DEFAULT_MODEL

    def _chances_by_the_default_model(self) -> Floats:
        """Being in an arm is the outcome of a mock test, whose arms are a coin's and do nothing."""
        rows = self.rows
        coin = (row_draws(np.arange(rows.n_rows), self.seed + 2) < 0.5).view(np.int8)
        mocks = (
            Rows((rows.arm == arm).view(np.int8), coin, rows.weight, groups=rows.groups)
            for arm in range(rows.n_arms == 2, rows.n_arms)
        )
        fits = [expected_outcomes(self.table, mock, self.fold, self.seed) for mock in mocks]

        def shares(by_coin: list[Floats]) -> Floats:
            chances = np.column_stack([both.mean(1) for both in by_coin]).clip(1e-6, 1 - 1e-6)
            if rows.n_arms == 2:
                return np.column_stack([1 - chances, chances])
            return np.asarray(chances / chances.sum(1, keepdims=True))

        self._for_new_rows["chances"] = lambda new: shares([predict(new) for _, predict in fits])
        return shares([held_out for held_out, _ in fits])

    @cached_property
    def _is_check(self) -> Array:
        rows = self.rows
        if rows.groups is None:
            draws = row_draws(np.arange(rows.n_rows), self.seed + 1)
        else:
            draws = GroupDraws.of(rows.groups, rows.arm, self.seed + 1).of_rows(rows.groups)
        return np.asarray(draws < _SHARE_TO_STOP_ON)


def known_chances(rows: Rows) -> Floats:
    """Each row's propensity for every arm, from the control on, as the design gives it."""
    if rows.propensity is None:
        shares = np.bincount(rows.arm.astype(int), rows.weights()) / rows.weights().sum()
        return np.broadcast_to(shares, (rows.n_rows, rows.n_arms))
    treated = np.broadcast_to(np.asarray(rows.propensity, float).T, (rows.n_arms - 1, rows.n_rows))
    return np.column_stack([1 - treated.sum(0), *treated])
