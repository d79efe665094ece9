"""What `"auto"` and `None` stand for, given the training rows."""

import math

import numpy as np

from .._data import inverse_propensity
from .._models import Recipe, Settings
from .calibration import advantage
from .encoded_rows import EncodedRows
from .preparation import Prepared
from .trainer import Run
from .training import Trained, calibrated, continued, held_out_outcomes, trained

# In the units of `BagMILLoss(reduction="scaled")`, where the paper's weight is about 0.4.
SCALED_WEIGHT = 0.05

_MIN_RAMPS, _MAX_RAMPS = 8, 48
_RAMP_BUDGET = 600  # for all columns together, since a step's time follows their number
_SIZES = 5_000, 30_000, 1_000_000
_LEARNING_RATES = 0.004, 0.008, 0.0135  # at those numbers of rows
_SMALLER_ARM_PER_BAG = 32
_TRIAL_SHARE, _MAX_TRIAL_STEPS = 0.1, 100
_STANDARD_ERRORS_TO_WIN = 1.645


def recipe(
    architecture: str, n_rows: int, n_columns: int, batch_size: int, seed: int, n_treated: int = 1
) -> Recipe:
    """The default sizes and schedule of a network, for rows of this shape."""
    epoch = math.ceil(n_rows / batch_size)
    if architecture != "ensemble":
        settings = Settings(
            max_steps=max(20 * epoch, 2_000),
            steps_per_check=max(epoch // 4, 25),
            patience=10,
            batch_size=batch_size,
        )
        return Recipe(architecture, (64, 32, 16), {}, settings, seed)
    steps_per_check = max(epoch // 2, 20)
    # Many rows bear a faster pace, and tell the inputs that matter from the rest more surely.
    growth = min(max(n_rows, _SIZES[1]), _SIZES[2]) / _SIZES[1]
    settings = Settings(
        max_steps=max(math.ceil(2.5 * epoch), 1_200),
        steps_per_check=steps_per_check,
        patience=4,
        batch_size=batch_size,
        learning_rate=float(np.interp(math.log(n_rows), np.log(_SIZES), _LEARNING_RATES)),
        averaged_steps=max(steps_per_check, 30),
        # Under Adam, this holds a weight at 0 until all rows' gradient passes its standard error.
        sparsity=min(epoch**-0.5, 0.25) * growth**0.1,
    )
    n_ramps = max(min(math.isqrt(n_rows) // 16, _MAX_RAMPS, _RAMP_BUDGET // n_columns), _MIN_RAMPS)
    n_ramps = max(min(n_ramps, 2 * _RAMP_BUDGET // n_columns), 2)
    options = {"n_ramps": n_ramps, "n_members": 4, "effect_scale": 0.3 * growth ** (1 / 3)}
    if n_treated > 1:
        # The arms share the effect's tower, and a slow one stops before it has learnt them all.
        options["effect_scale"] = 1.0
    # With the unit that skips, first layers of 30 and 15 fill three vectors of the core.
    return Recipe(architecture, (30, 32), options, settings, seed)


def batch_size(architecture: str, n_rows: int) -> int:
    """1,024 rows, or for the ensemble twice that from 500,000 rows and for each eightfold more."""
    if architecture != "ensemble":
        return 1024
    return 1024 << sum(n_rows >= least for least in (500_000, 4_000_000, 32_000_000))


def bag_size(rows: EncodedRows, batch_size: int, n_treated: int = 1) -> int:
    """The power of two that holds about 32 rows of the smallest arm, with four bags to a batch."""
    share = (
        int(np.bincount(rows.treatment.astype(int), minlength=n_treated + 1).min()) / rows.n_rows
    )
    size: int = 2 ** round(math.log2(_SMALLER_ARM_PER_BAG / share))
    return max(min(size, min(batch_size, rows.n_rows) // 4), 1)


def paper_weight(
    rows: EncodedRows, batch_size: int, scaled_weight: float = SCALED_WEIGHT, n_treated: int = 1
) -> float:
    """The alpha that a scaled weight amounts to on batches of these rows."""
    noise = sum(_bag_noise(pair) for pair in rows.pairs(n_treated)) / n_treated
    return scaled_weight / (noise * min(batch_size, rows.n_rows)) if noise else 0.0


def _bag_noise(pair: EncodedRows) -> float:
    """What a row adds to the bag loss of a model that predicts the mean outcome."""
    propensity = pair.propensity
    if propensity is None:
        propensity = np.array(pair.mean(pair.treatment), np.float32)
    factors = inverse_propensity(pair.treatment, propensity) ** 2
    variance = pair.mean((pair.y - pair.mean(pair.y)) ** 2)
    return float((pair.weights() * factors).mean(dtype=np.float64)) * variance


def trained_with_best_weight(data: Prepared, recipe: Recipe, run: Run) -> Trained:
    """A network fitted without the bag loss, then briefly with it if held-out rows favour that."""
    weight = paper_weight(data.training, recipe.settings.batch_size, n_treated=recipe.n_treated)
    plain = trained(data, recipe.with_settings(mil_weight=0.0), run)
    n_steps = min(math.ceil(plain.history.best_step * _TRIAL_SHARE), _MAX_TRIAL_STEPS)
    bagged = continued(plain, data, run, n_steps, mil_weight=weight)
    rival = plain
    if plain.history.best_step == recipe.settings.max_steps:
        rival = continued(plain, data, run, n_steps)  # since any more steps would help
    slopes = [of_arm.slope for of_arm in plain.calibration] or [1.0] * recipe.n_treated

    def lead() -> float:
        challenger = held_out_outcomes(bagged, data, run.device)
        holder = held_out_outcomes(rival, data, run.device)
        return advantage(challenger, holder, slopes, data.validation, data.groups)

    if run.ranks.first(lead) > _STANDARD_ERRORS_TO_WIN:
        return calibrated(bagged, data, run)
    return plain
