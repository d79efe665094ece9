"""The ensemble's first weights, for the core and for torch alike.

Names and shapes are those of the `state_dict` of `nn.Ensemble`, which describes the network.
"""

from collections.abc import Sequence

import numpy as np

from .._inputs import Array
from .._models import Recipe
from .encoded_rows import EncodedRows
from .losses import as_raw
from .ramps import Ramps
from .randomness import Use, generator

# An input's evidence is its mean squared z-score, less the 1 that noise gives.
_FULL_EVIDENCE = 30.0, 1_000.0  # the least and the most; in between, 1 for each 1,000 rows
_EVIDENCE_GRANTED = 2.0
_SCREENING_POWER = 0.4


def initial_tensors(rows: EncodedRows, recipe: Recipe, is_binary: bool) -> dict[str, Array]:
    """A new ensemble, in which every member predicts each arm's mean outcome for every row."""
    assert recipe.knots is not None
    ramps = Ramps.between(recipe.knots)
    n_members = recipe.network_options["n_members"]
    pairs = rows.pairs(recipe.n_treated)
    means = rows.arm_means(recipe.n_treated)
    residual = rows.weights() * (rows.y - means.astype(np.float32)[rows.treatment.astype(int) - 1])
    moments = [
        ramps.moments(rows.x, _screening_terms(pair, residual), rows.fold, n_members)
        for pair in pairs
    ]
    ramp_means = moments[0][:, 1, 0].sum(0) / rows.n_rows

    # Without this, an input with many ramps would be learnt faster than a flag.
    gate = np.tile(2 / np.sqrt(ramps.siblings()), (n_members, 1))
    if recipe.network_options["screening"]:
        evidence = [_evidence(ramps, ramp_means, of_pair) for of_pair in moments]
        gate *= _screened(evidence, full=float(np.clip(rows.n_rows / 1_000, *_FULL_EVIDENCE)))

    shares = np.array([rows.mean(pair.treatment) for pair in pairs])
    levels = as_raw(means, is_binary)
    effects = levels[:-1] - levels[-1]
    baseline = levels[-1:] + (shares * effects).sum()
    random = generator(recipe.seed, Use.FIRST_WEIGHTS)
    tensors = {
        "share": shares.squeeze(),
        "ramps.low": ramps.low,
        "ramps.high": ramps.high,
        "ramps.mean": ramp_means,
        **_tower("baseline", baseline, recipe.d_hidden, gate, random),
        **_tower("effect", effects, _effect_widths(recipe), gate, random),
    }
    floats = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    return floats | {"ramps.source": ramps.source}


def _effect_widths(recipe: Recipe) -> list[int]:
    widths = [(width + 1) // 2 for width in recipe.d_hidden]
    if recipe.n_treated > 1:  # more effects need more units, and these fill the core's vectors
        widths[0] += -(widths[0] + recipe.n_treated) % 16
    return widths


def _tower(
    name: str, level: Array, widths: Sequence[int], gate: Array, random: np.random.Generator
) -> dict[str, Array]:
    """One tower for each member. Its sums of ramps and last layer are 0, so it gives `level`."""
    n_members, n_ramps = gate.shape
    gate = gate[:, None]
    sums = np.zeros((n_members, len(level), n_ramps))
    reach = 1.5 / np.sqrt(np.square(gate).sum(-1, keepdims=True))
    hidden = reach * random.uniform(-1, 1, (n_members, widths[0], n_ramps))
    tensors = {
        "gate": gate,
        "first": np.concatenate([sums, hidden], 1),
        "level": np.tile(level, (n_members, 1)),
    }
    for layer, (d_before, d_after) in enumerate(
        zip(widths, [*widths[1:], len(level)], strict=True)
    ):
        bias = np.zeros((n_members, d_before, 1))
        if layer == 0:
            bias = random.uniform(-0.3, 0.3, bias.shape)
        weight = np.zeros((n_members, d_after, d_before))
        if layer < len(widths) - 1:
            weight = (3 / d_before) ** 0.5 * random.uniform(-1, 1, weight.shape)
        tensors[f"biases.{layer}"] = bias
        tensors[f"weights.{layer}"] = weight
    return {f"{name}.{key}": tensor for key, tensor in tensors.items()}


def _screening_terms(pair: EncodedRows, residual: Array) -> Array:  # (n, 5)
    """Each row's 1, its scores for the outcome and for the effect, and their squares."""
    propensity = pair.mean(pair.treatment) if pair.propensity is None else pair.propensity
    of_effect = residual * (pair.treatment - propensity) * (pair.weights() > 0)
    return np.stack([np.ones_like(residual), residual, of_effect, residual**2, of_effect**2], 1)


def _evidence(ramps: Ramps, ramp_means: Array, moments: Array) -> Array:  # (2, members, ramps)
    """Score tests, on each member's own rows, of each input against the outcome and the effect."""
    in_training = moments.sum(0) - moments[:-1]
    plain, linear, square = in_training.transpose(1, 2, 0, 3)
    sums = linear[1:3] - ramp_means * plain[1:3]
    variances = square[3:] - 2 * ramp_means * linear[3:] + ramp_means**2 * plain[3:]
    return ramps.per_input_mean(sums**2 / (variances.clip(0) + 1e-9)) - 1


def _screened(evidence_by_arm: list[Array], full: float) -> Array:  # (members, ramps)
    """A factor of at most 1 for each ramp, which turns down inputs with little evidence."""
    of_outcome = evidence_by_arm[0][0]
    of_effects = sum(of_arm[1] for of_arm in evidence_by_arm) / len(evidence_by_arm) ** 0.5
    # What moves the outcome often moves the effect, so either kind of evidence opens both.
    evidence = np.stack([of_outcome, of_effects]).clip(0, full) + _EVIDENCE_GRANTED
    return np.asarray((evidence / evidence.max(-1, keepdims=True)).max(0) ** _SCREENING_POWER)
