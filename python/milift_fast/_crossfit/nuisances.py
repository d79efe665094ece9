"""Each row's propensities and expected outcomes, from models that have not seen its fold."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _inputs
from .._data import GroupDraws, Rows, Table, cross_fitting_folds, row_draws
from .._inputs import Array
from .._results import Floats
from .inputs import Inputs
from .overlap import clipped, require_overlap
from .roles import FittedRole, Role

_SHARE_TO_STOP_ON = 0.2


class Predictions(NamedTuple):
    """Both have a column for each arm, from the control's on."""

    chances: Floats
    outcomes: Floats

    def by_arm(self, rows: Rows) -> Floats:
        """Each row's doubly robust outcome in every arm."""
        own, found = (np.arange(rows.n_rows), rows.arm.astype(np.intp)), self.outcomes.copy()
        found[own] += (rows.outcome - self.outcomes[own]) / self.chances[own]
        return found

    def adjusted(self, rows: Rows) -> Rows:
        """With this propensity and offset, a weighted difference of arms is doubly robust."""
        if rows.n_arms > 2:
            offset = (self.chances * self.outcomes).sum(1)
            return replace(rows, propensity=self.chances[:, 1:], offset=offset)
        offset = (self.chances[:, ::-1] * self.outcomes).sum(1)
        return replace(rows, propensity=self.chances[:, 1].copy(), offset=offset)


class Nuisances:
    def __init__(self, X: Any, table: Table, rows: Rows, n_folds: int = 5, seed: int = 0) -> None:
        """`X` is the table as the user gave it, for a pipeline to read."""
        self.inputs, self.rows, self.seed = Inputs.learnt(X, table, rows), rows, seed
        self._n_folds = _inputs.whole_number("n_folds", n_folds, 2)
        rows.require_two_groups()

    @cached_property
    def fold(self) -> Array:
        return cross_fitting_folds(self.rows, self._n_folds, self.seed)

    def predictions(self) -> Predictions:
        """By the default models, of data that was not randomised."""
        return Predictions(self.chances(), self.outcomes())

    def chances(self, model: Any = None, *, must_overlap: bool = True) -> Floats:
        rows, everyone = self.rows, np.ones(self.rows.n_rows, bool)
        found = self.out_of_fold(Role.of_arms(model, rows.n_arms), rows.arm, everyone)
        if must_overlap:
            require_overlap(self.inputs.table, rows, found)
        return clipped(rows, found)

    def outcomes(self, model: Any = None, name: str = "outcome_model") -> Floats:
        rows, role = self.rows, Role.of_outcomes(name, model, self.rows.is_binary)
        each = (self.out_of_fold(role, rows.outcome, rows.arm == arm) for arm in range(rows.n_arms))
        return np.column_stack([found[:, -1] for found in each])

    def out_of_fold(self, role: Role, y: Array, learns: Array) -> Floats:
        found, weight = np.empty((len(y), role.n_classes or 1)), self.rows.weights()
        for fold in range(self._n_folds):
            at = np.flatnonzero(self.fold == fold)
            own = self.fit(role, y, weight * (learns & (self.fold != fold)), fold=fold)
            found[at] = own.predict(self.inputs.for_model(role.model, at), at)
        return found

    def fit(
        self,
        role: Role,
        y: Array,
        weight: Floats,
        arm: Array | None = None,
        fold: int | None = None,
    ) -> FittedRole:
        """On the rows that have a weight. `arm` is as in `Inputs.for_model`."""
        at = np.flatnonzero(weight)
        x = self.inputs.for_model(role.model, at, None if arm is None else arm[at])
        return role.fit(x, y[at], weight[at], self._is_check[at], self.seed, fold)

    @cached_property
    def _is_check(self) -> Array:
        rows, seed = self.rows, self.seed + 1
        if rows.groups is None:
            return np.asarray(row_draws(np.arange(rows.n_rows), seed) < _SHARE_TO_STOP_ON)
        return GroupDraws.of(rows.groups, rows.arm, seed).of_rows(rows.groups) < _SHARE_TO_STOP_ON


def known_chances(rows: Rows) -> Floats:
    if rows.propensity is None:
        shares = np.bincount(rows.arm.astype(int), rows.weights()) / rows.weights().sum()
        return np.broadcast_to(shares, (rows.n_rows, rows.n_arms))
    treated = np.broadcast_to(np.asarray(rows.propensity, float).T, (rows.n_arms - 1, rows.n_rows))
    return np.column_stack([1 - treated.sum(0), *treated])
