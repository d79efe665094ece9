"""Predictions for every row of a small experiment, and what they do to intervals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import _inputs
from .._data import per_arm
from .._inputs import Array
from .._models import blamed, require_finite
from .._results import Estimate, Evaluation, Floats
from .._stats import rescaled

_PROBED_ROWS = 2_000


class OutOfFold(NamedTuple):
    """Each row's uplift, from a model that was fitted on the other folds.

    Attributes:
        noise: The share of the ranking that comes from noise, by how far the folds' models
            disagree.
    """

    uplift: Floats
    fold: Array
    noise: float

    @classmethod
    def of(
        cls, fit: Callable[[Array], Callable[[Array], Any]], fold: Array, who: str, n_treated: int
    ) -> "OutOfFold":
        """`fit` takes the numbers of some rows, and returns what predicts for others."""
        from scipy.stats import rankdata

        uplift = np.empty((len(fold), n_treated))
        n_folds = int(fold.max()) + 1
        probed = np.unique(np.linspace(0, len(fold) - 1, _PROBED_ROWS).astype(int))
        probed_ranks = []
        for number in range(n_folds):
            held_out = np.flatnonzero(fold == number)
            with blamed(who, number):
                predict = fit(np.flatnonzero(fold != number))
                predicted = _inputs.to_numpy("its uplift", predict(held_out))
                uplift[held_out] = predicted.reshape(len(held_out), n_treated)
                require_finite(uplift[held_out], held_out)
                probed_uplift = np.reshape(predict(probed), (-1, n_treated))
                probed_ranks.append(rankdata(probed_uplift, axis=0, nan_policy="omit"))
        spread = np.nanvar(probed_ranks, 1).mean()
        disagreement = np.nanmean(np.var(probed_ranks, 0))
        return cls(per_arm(uplift), fold, float(n_folds * disagreement / spread) if spread else 0.0)

    @property
    def ranks(self) -> Floats:
        """Ranks within each fold, whose level is learnt from the others and runs against it."""
        from scipy.stats import rankdata

        ranks = np.empty(self.uplift.shape)
        for number in np.unique(self.fold):
            in_fold = self.fold == number
            ranks[in_fold] = (rankdata(self.uplift[in_fold], axis=0) - 0.5) / in_fold.sum()
        return ranks

    @property
    def centred(self) -> Floats:
        """The uplifts, less their own fold's level."""
        centred = self.uplift.copy()
        for number in np.unique(self.fold):
            centred[self.fold == number] -= self.uplift[self.fold == number].mean(0)
        return centred

    def inflation(self, gain: Estimate) -> float:
        """Each fold trains the others' models, which up to doubles the variance of a gain.

        Models agree by luck just when a gain is lucky, so noise counts twice, and a gain of few
        standard errors is taken as noisy in any case.
        """
        weakness = (gain.se / gain.value) ** 2 if gain.value else 1
        return 1 + min(2 * max(self.noise, weakness), 1)

    def widened(self, result: Evaluation) -> Evaluation:
        """The result, with intervals that allow for `inflation`."""
        auuc = result.auuc
        gain = result.over_random
        inflation = self.inflation(gain)
        added = (inflation - 1) * (gain.se / auuc.se) ** 2 if auuc.se else 0
        return replace(
            result,
            auuc=rescaled(auuc, (1 + added) ** 0.5),
            over_random=rescaled(gain, inflation**0.5),
        )
