"""What a training run is told, and what it records."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_steps: int
    steps_per_check: int
    patience: int  # checks without a better validation loss
    batch_size: int = 1024
    learning_rate: float = 1e-3
    base_weight: float = 1.0
    mil_weight: float = 1e-3
    bag_size: int = 64
    bagging: Literal["sorted", "random"] = "sorted"
    averaged_steps: int = 1  # the span of a moving average of the weights; 1 keeps the last
    sparsity: float = 0.0  # each step's pull of sparse weights to 0, relative to the learning rate


@dataclass
class History:
    """One entry per check of the validation rows. `best_step` is where the weights come from."""

    step: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_auuc: list[float] = field(default_factory=list)
    best_step: int = 0
