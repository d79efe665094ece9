"""Decide whom a campaign should contact: uplift networks and metrics on a Rust core."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core

if _TYPE_CHECKING:
    from . import compat, cost, datasets, nn, ops, plot, policy, spark
    from ._estimator.estimator import UpliftEstimator
    from ._metrics import (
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
    from ._results import Curve, Estimate, Evaluation, Importance, QuantileTable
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
    "spark",
    "uplift_at_k",
    "uplift_by_quantile",
    "uplift_curve",
]

# Everything loads on first use, so that metrics never wait for torch, nor `--help` for NumPy.
_MODULES = {"compat", "cost", "datasets", "nn", "ops", "plot", "policy", "spark"}
_HOMES = {"BagMILLoss": "nn", "UpliftEstimator": "_estimator.estimator"} | dict.fromkeys(
    ("Curve", "Estimate", "Evaluation", "Importance", "QuantileTable"), "_results"
)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _MODULES:
        return _import_module(f".{name}", __name__)
    home = _import_module(f".{_HOMES.get(name, '_metrics')}", __name__)
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
