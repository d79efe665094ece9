"""What a fit is told, and what it records. A model's file keeps both."""

import dataclasses
import inspect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ..nn import Network

# The class of each in `nn`, which only training and the paper's networks load.
NETWORKS = {
    "tm": "TM",
    "ddr": "DDR",
    "sdr": "SDR",
    "tarnet": "TARNet",
    "cfr": "CFR",
    "ganite": "GANITE",
    "ensemble": "Ensemble",
}
# The defaults of `nn.Ensemble`, whose signature cannot be read without torch.
_ENSEMBLE_OPTIONS = {"n_ramps": 8, "n_members": 5, "effect_scale": 0.3, "screening": True}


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

    __module__ = "milift_fast._migrations"

    step: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_auuc: list[float] = field(default_factory=list)
    best_step: int = 0

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each check."""
        import pandas as pd

        return pd.DataFrame(
            {name: values for name, values in vars(self).items() if name != "best_step"}
        )


@dataclass(frozen=True)
class Recipe:
    """Every choice that goes into a fit, with nothing left on `"auto"`."""

    architecture: str
    d_hidden: tuple[int, ...]
    network_options: dict[str, Any]
    settings: Settings
    seed: int
    knots: list[list[float]] | None = None  # the ensemble's, once they are learnt
    n_treated: int = 1  # arms

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Recipe":
        return dataclasses.replace(
            cls(**data), d_hidden=tuple(data["d_hidden"]), settings=Settings(**data["settings"])
        )

    def with_settings(self, **changes: Any) -> "Recipe":
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **changes))

    def build(self, d_in: int, outcome: Any) -> "Network":
        """A new torch module of this architecture."""
        from ..nn import ArmByArm

        kind = _network_class(self.architecture)
        options: dict[str, Any] = dict(
            self.network_options, d_hidden=self.d_hidden, outcome=outcome
        )
        if self.architecture == "ensemble":
            options |= {"knots": self.knots, "n_treated": self.n_treated}
            return kind(d_in, **options)
        networks = [kind(d_in, **options) for _ in range(self.n_treated)]
        return ArmByArm(networks) if self.n_treated > 1 else networks[0]


def complete_options(
    architecture: str, options: dict[str, Any] | None, preferred: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The options with the network's defaults filled in, so that a saved model outlives those."""
    defaults = _default_options(architecture)
    if options is not None and not isinstance(options, dict):
        raise TypeError(f"network_options is {options!r}; pass a dict, or None")
    if unknown := (options or {}).keys() - defaults.keys():
        raise ValueError(
            f"network_options has {unknown.pop()!r}, which {architecture!r} does not take; "
            f"use {' or '.join(map(repr, defaults)) or 'None'}"
        )
    return defaults | (preferred or {}) | (options or {})


def _default_options(architecture: str) -> dict[str, Any]:
    if architecture == "ensemble":
        return _ENSEMBLE_OPTIONS
    parameters = inspect.signature(_network_class(architecture)).parameters
    return {
        name: parameter.default
        for name, parameter in parameters.items()
        if name not in ("d_in", "d_hidden", "outcome")
    }


def _network_class(architecture: str) -> "type[Network]":
    from .. import nn

    return getattr(nn, NETWORKS[architecture])  # type: ignore[no-any-return]
