"""Decide whom a campaign should contact: uplift networks and metrics on a Rust core."""

from contextlib import suppress as _suppress
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core, _migrations  # noqa: F401  (the second lets old pickles open)

if _TYPE_CHECKING:
    from . import compat, cost, datasets, effects, learners, nn, ops, plot, policy, spark
    from ._checks import Finding, Findings
    from ._explanation import Explanation
    from ._inputs import DataWarning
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
    from ._models import Predictor, load
    from ._report import Report
    from ._results import Curve, Estimate, Evaluation, Importance, QuantileTable
    from ._tasks import Experiment, Plan, assign, check, decide, plan, report
    from .effects import CrossEvaluation, cross_evaluate
    from .learners import UpliftEstimator
    from .nn import BagMILLoss

__version__ = _core.VERSION

__all__ = [
    "BagMILLoss",
    "CrossEvaluation",
    "Curve",
    "DataWarning",
    "Estimate",
    "Evaluation",
    "Experiment",
    "Explanation",
    "Finding",
    "Findings",
    "Importance",
    "Plan",
    "Predictor",
    "QuantileTable",
    "Report",
    "StreamingAUUC",
    "UpliftEstimator",
    "assign",
    "auuc",
    "check",
    "compare",
    "compat",
    "cost",
    "cross_evaluate",
    "datasets",
    "decide",
    "effects",
    "evaluate",
    "learners",
    "load",
    "nn",
    "ops",
    "plan",
    "plot",
    "policy",
    "qini",
    "qini_curve",
    "report",
    "spark",
    "uplift_at_k",
    "uplift_by_quantile",
    "uplift_curve",
]

# Everything loads on first use, so that metrics never wait for torch, nor `--help` for NumPy.
_MODULES = {
    "compat",
    "cost",
    "datasets",
    "effects",
    "learners",
    "nn",
    "ops",
    "plot",
    "policy",
    "spark",
}
_HOMES = {
    **dict.fromkeys(__all__, "_metrics"),
    **dict.fromkeys(("Curve", "Estimate", "Evaluation", "Importance", "QuantileTable"), "_results"),
    **dict.fromkeys(("Finding", "Findings"), "_checks"),
    **dict.fromkeys(
        ("Experiment", "Plan", "assign", "check", "decide", "plan", "report"), "_tasks"
    ),
    "Explanation": "_explanation",
    "Report": "_report",
    **dict.fromkeys(("Predictor", "load"), "_models"),
    **dict.fromkeys(("CrossEvaluation", "cross_evaluate"), "effects"),
    "BagMILLoss": "nn",
    "DataWarning": "_inputs",
    "UpliftEstimator": "learners",
}
# `help` and `import *` load all that is listed, so a slim install lists only what it can load.
_NEEDED_BY = {
    "torch": ("BagMILLoss", "nn"),
    "sklearn": (
        "CrossEvaluation",
        "UpliftEstimator",
        "cost",
        "cross_evaluate",
        "effects",
        "learners",
        "plot",
    ),
    "safetensors": ("Predictor", "UpliftEstimator", "load"),
    "pandas": ("compat",),
    "duckdb": ("Experiment", "Plan", "assign", "check", "datasets", "decide", "plan", "report"),
    "matplotlib": ("plot",),
}


def _unlist_what_cannot_load() -> None:
    for library, names in _NEEDED_BY.items():
        with _suppress(ImportError, ValueError):
            if _find_spec(library):
                continue
        __all__[:] = [name for name in __all__ if name not in names]


_unlist_what_cannot_load()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _MODULES:
        return _import_module(f".{name}", __name__)
    home = _import_module(f".{_HOMES[name]}", __name__)
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
