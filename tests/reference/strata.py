"""Tests that were randomised within strata, and the textbook estimates of their effects."""

import numpy as np
import pandas as pd


def blocked(random, sizes, n_treated, effect=1.0, rows_per_unit=1):
    """Each block has its own level, and treats a fixed number of its units.

    The average effect is `effect`. Rows with a higher `score` gain more, if there is any.
    """
    sizes, n_treated = np.broadcast_arrays(sizes, n_treated)
    block = np.repeat(np.arange(len(sizes)), sizes)
    arms = [random.permutation(size) < n for size, n in zip(sizes, n_treated, strict=True)]
    level = 2 * random.normal(size=len(sizes))[block] + 0.5 * random.normal(size=len(block))
    unit = np.repeat(np.arange(len(block)), rows_per_unit)
    arm = np.concatenate(arms)[unit].astype(int)
    score, before, noise = random.normal(size=(3, len(unit)))
    y = level[unit] + before + 0.5 * score + noise + arm * effect * (1 + 0.5 * score)
    return pd.DataFrame(
        {"block": block[unit], "unit": unit, "score": score, "before": before, "arm": arm, "y": y}
    )


def post_stratified(table, strata, treated=1, control=0):
    """The strata's differences of means, weighted by their sizes, and Neyman's standard error."""
    cells = table.groupby([*strata, "arm"])["y"]
    means, variances = cells.mean().unstack(), (cells.var() / cells.size()).unstack()
    shares = table.groupby(strata).size() / len(table)
    effect = shares @ (means[treated] - means[control])
    return effect, (shares**2 @ (variances[treated] + variances[control])) ** 0.5
