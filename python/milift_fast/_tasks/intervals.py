"""Measures, on held-out rows, what customers who score alike really gain."""

from typing import TYPE_CHECKING

import numpy as np

from .._crossfit import Predictions, known_chances
from .._inputs import silenced
from .._models import Band, Model
from .scoring import Scorer
from .trial import Trial

if TYPE_CHECKING:
    from .._crossfit import OutOfFold

_MOST_CELLS = 2**23
_FEWEST_ROWS = 20_000
_QUANTILE_ROWS = 30_000


def bands_of(
    model: Model, held_out: Trial, scorer: Scorer, out_of_fold: "OutOfFold | None"
) -> tuple[Band, ...]:
    """`scorer` has the fit that was judged. A user's pipeline on its own frame gets none."""
    if model.reads_given_frames:
        return ()
    n_rows = None if out_of_fold else max(_MOST_CELLS // len(scorer.fields), _FEWEST_ROWS)
    sample = held_out.with_baseline().sample(scorer.fields, n_rows)
    counted = sample.rows.counted()
    rows = sample.rows.take(counted).oriented(held_out.lower_is_better, held_out.is_binary)
    table = sample.table().take(counted)
    with silenced():
        final = model.uplift(
            table.take(np.arange(0, rows.n_rows, rows.n_rows // _QUANTILE_ROWS + 1))
        )
        predicted = scorer.model.predicted(table)
    judged = predicted.uplift
    level = predicted.baseline[:, 0]
    if out_of_fold:  # whose levels run against their own folds, and whose model has seen these rows
        judged = out_of_fold.centred.reshape(sample.rows.n_rows, -1)[counted]
    if out_of_fold or rows.offset is not None or not scorer.model.outcomes:
        net = rows.net().outcome
        level = rows.outcome - net + np.average(net, weights=rows.weights())
        outcomes = np.repeat(level[:, None], rows.n_arms, 1)
    else:
        outcomes = level[:, None] + np.c_[np.zeros(rows.n_rows), judged]
    by_arm = Predictions(known_chances(rows), outcomes).by_arm(rows)
    return tuple(
        Band.of(before, after, scores - by_arm[:, 0], rows.weights(), rows.groups)
        for before, after, scores in zip(
            judged.T, final.reshape(len(final), -1).T, by_arm[:, 1:].T, strict=True
        )
    )
