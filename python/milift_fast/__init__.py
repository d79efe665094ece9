"""Decide whom a campaign should contact: uplift networks and metrics on a Rust core."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core, ops, policy
from ._results import Curve, Estimate, Evaluation, Importance, QuantileTable
from .metrics import (
    StreamingAUUC,
    auuc,
    compare,
    evaluate,
    qini,
    qini_curve,
    uplift_at_k,
    uplift_by_quantile,
    uplift_curve,
)

if _TYPE_CHECKING:
    from . import compat, cost, datasets, nn, plot
    from ._estimator import UpliftEstimator
    from .nn import BagMILLoss

__version__ = _core.VERSION

__all__ = [
    "BagMILLoss",
    "Curve",
    "Estimate",
    "Evaluation",
    "Importance",
    "QuantileTable",
    "StreamingAUUC",
    "UpliftEstimator",
    "auuc",
    "compare",
    "compat",
    "cost",
    "datasets",
    "evaluate",
    "nn",
    "ops",
    "plot",
    "policy",
    "qini",
    "qini_curve",
    "uplift_at_k",
    "uplift_by_quantile",
    "uplift_curve",
]

# These load on first use, so that metrics never pay for importing torch.
_LAZY_MODULES = {"compat", "cost", "datasets", "nn", "plot"}
_LAZY_NAMES = {"BagMILLoss": "nn", "UpliftEstimator": "_estimator"}


def __getattr__(name: str) -> object:
    if name in _LAZY_MODULES:
        return _import_module(f".{name}", __name__)
    if name in _LAZY_NAMES:
        return getattr(_import_module(f".{_LAZY_NAMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
