"""Trains a network: its rows, its steps, checkpoints, ranks, and what `"auto"` stands for."""

from .batches import Batches
from .fitting import checked_device, fitted_model
from .preparation import prepare
from .ranks import Ranks, launched_group
from .training import trained_model
