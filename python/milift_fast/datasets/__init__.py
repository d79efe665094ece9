"""Public experiments, and simulated ones whose true effects are known."""

from ._experiment import Experiment
from ._public import load_hillstrom
from ._simulated import simulate_campaign

__all__ = ["Experiment", "load_hillstrom", "simulate_campaign"]
