"""The learners that the commands know by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _inputs
from ._dr_learner import DRLearner
from ._estimator import UpliftEstimator
from ._r_learner import RLearner
from ._s_learner import SLearner
from ._stack import Stack
from ._t_learner import TLearner
from ._x_learner import XLearner

_NAMED: dict[str, Callable[..., Any]] = {
    "auto": UpliftEstimator,
    "network": partial(UpliftEstimator, "ensemble"),
    "s": SLearner,
    "t": TLearner,
    "x": XLearner,
    "r": RLearner,
    "dr": DRLearner,
    "stack": Stack,
}


def named_learner(name: str, *, seed: int) -> Any:
    """The unfitted learner, with its default models, that `--learner` calls by this name."""
    _inputs.require_choice("learner", name, _NAMED)
    return _NAMED[name](random_state=seed)
