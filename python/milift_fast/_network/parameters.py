"""Checks an estimator's parameters, and turns them into a recipe."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _inputs
from .._models import NETWORKS, Model, Recipe, complete_options, plain_parameters
from . import choices
from .preparation import Folds

BLENDS = "auto", "blend"  # the names of the ensemble with other parts

_CHECKS_OF_SETTINGS: dict[str, Callable[[str, Any], float]] = {
    "batch_size": _inputs.whole_number,
    "max_steps": _inputs.whole_number,
    "patience": _inputs.whole_number,
    "bag_size": _inputs.whole_number,
    "learning_rate": _inputs.non_negative,
    "mil_weight": _inputs.non_negative,
}


@dataclasses.dataclass
class Parameters:
    """`UpliftEstimator`'s, for a task that need not wait for scikit-learn to load."""

    architecture: str = "auto"
    mil_weight: float | str = "auto"
    bag_size: int | str = "auto"
    random_state: int | None = None
    control: Any = None
    outcome: str = "auto"
    d_hidden: Sequence[int] | None = None
    network_options: dict[str, Any] | None = None
    bagging: str = "sorted"
    batch_size: int | None = None
    learning_rate: float | None = None
    max_steps: int | None = None
    patience: int | None = None
    validation_fraction: float = 0.15
    device: Any = "cpu"
    progress: bool | None = None


def stored_parameters(parameters: Any, model: Model) -> dict[str, Any]:
    """The parameters that a network's file keeps, with which any machine fits it again."""
    names = (field.name for field in dataclasses.fields(Parameters))
    given = {name: getattr(parameters, name) for name in names} | {"device": "cpu"}
    if isinstance(parameters.random_state, np.random.RandomState):
        given["random_state"] = model.recipe.seed
    stored: dict[str, Any] = plain_parameters(given)
    return stored


def is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def checked_device(device: Any) -> str:
    """The full name of a device that works. Torch is not asked about `"cpu"`."""
    if str(device) == "cpu":
        return "cpu"
    from ..nn import usable_device

    return usable_device(device)


def changed_options(parameters: Any) -> dict[str, str]:
    """The parameters that shape the model and are not at their defaults, as JSON."""
    as_text = functools.partial(json.dumps, default=str, sort_keys=True)
    return {
        name: text
        for name, argument in sorted(inspect.signature(type(parameters)).parameters.items())
        if name not in ("device", "progress", "random_state")
        and (text := as_text(getattr(parameters, name, None))) != as_text(argument.default)
    }


def seed_of(random_state: Any, interrupted_seed: int | None) -> int:
    """The fit's seed. Without a number, that of the interrupted fit, or else a new draw."""
    if not isinstance(random_state, np.random.RandomState | None):
        return _inputs.whole_number("random_state", random_state, 0, 2**32 - 1)
    if interrupted_seed is not None:
        return interrupted_seed
    # As in scikit-learn, `None` follows `np.random.seed`.
    source: Any = np.random if random_state is None else random_state
    return int(source.randint(2**31 - 1))


def recipe_of(
    parameters: Any, seed: int, *, n_rows: int, n_columns: int, n_ranks: int = 1, n_treated: int = 1
) -> Recipe:
    """The recipe, but for the knots and an automatic bag size and weight, which need the rows."""
    architecture = _architecture(parameters)
    settings: dict[str, Any] = {"batch_size": choices.batch_size(architecture, n_rows // n_ranks)}
    settings |= _given_settings(parameters)
    recipe = choices.recipe(
        architecture, n_rows, n_columns, settings["batch_size"] * n_ranks, seed, n_treated
    )
    options = complete_options(architecture, parameters.network_options, recipe.network_options)
    if architecture == "ensemble":
        options["n_members"] = _inputs.whole_number("n_members", options["n_members"], 2)
        options["n_ramps"] = _inputs.whole_number("n_ramps", options["n_ramps"])
        options["effect_scale"] = _inputs.non_negative("effect_scale", options["effect_scale"])
    widths = recipe.d_hidden if is_auto(parameters.d_hidden) else _widths(parameters.d_hidden)
    recipe = dataclasses.replace(
        recipe, d_hidden=widths, network_options=options, n_treated=n_treated
    )
    return recipe.with_settings(**settings)


def held_out_rows(parameters: Any, recipe: Recipe) -> Folds | float:
    """The ensemble's folds, or the share of rows that another network sets aside."""
    _inputs.require_share("validation_fraction", parameters.validation_fraction)
    if recipe.architecture == "ensemble":
        return Folds(recipe.network_options["n_members"])
    return float(parameters.validation_fraction)


def outcome_kind(asked: str, is_binary: bool) -> str:
    if asked == "binary" and not is_binary:
        raise ValueError("outcome is 'binary' but y holds more than 0 and 1; use outcome='real'")
    return "binary" if is_binary and asked != "real" else "real"


def _architecture(parameters: Any) -> str:
    _inputs.require_choice("architecture", parameters.architecture, (*BLENDS, *NETWORKS))
    if parameters.architecture not in BLENDS:
        return str(parameters.architecture)
    if parameters.architecture == "auto" and parameters.network_options:
        raise ValueError(
            "network_options is given, but what 'auto' stands for may change; name the "
            "architecture too, such as 'ensemble'"
        )
    return "ensemble"


def _given_settings(parameters: Any) -> dict[str, Any]:
    _inputs.require_choice("bagging", parameters.bagging, ("sorted", "random"))
    if parameters.mil_weight is None:
        raise TypeError("mil_weight is None; pass 0 for no bag loss, a weight, or 'auto'")
    settings = {"bagging": parameters.bagging}
    for name, check in _CHECKS_OF_SETTINGS.items():
        if not is_auto(value := getattr(parameters, name)):
            settings[name] = check(name, value)
    if settings.get("learning_rate") == 0:
        raise ValueError("learning_rate is 0; use a number above 0, such as 1e-3")
    return settings


def _widths(d_hidden: Any) -> tuple[int, ...]:
    if not isinstance(d_hidden, Sequence) or not d_hidden:
        raise ValueError(f"d_hidden is {d_hidden!r}; list the layers' widths, as in (64, 32)")
    return tuple(_inputs.whole_number("a width in d_hidden", width) for width in d_hidden)
