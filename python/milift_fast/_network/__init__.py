"""Trains a network: its rows, its steps, checkpoints, ranks, and what `"auto"` stands for.

All of it runs on NumPy and the core. `nn`, and with it torch, is imported only for the paper's
networks, a device other than the CPU, or several processes.
"""

from .batches import Batches
from .encoded_rows import EncodedRows
from .fitting import fitted_model, model_for_task
from .nuisance import expected_outcomes
from .outcomes import model_of_outcomes
from .parameters import Parameters, checked_device, stored_parameters
from .preparation import prepare
from .ranks import Ranks, launched_group
from .training import trained_model
