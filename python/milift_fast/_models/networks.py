"""A trained network as a part: the default ensemble in the core, or any network in torch."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data import MOST_ARMS, Encoder
from .._inputs import Array, whole_number
from .._results import Floats
from .ensemble import Tensors, members_of
from .formula import Path, Stored
from .inputs import Inputs
from .recipe import History, Recipe


class Scaling(NamedTuple):
    """The network learns `(y - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0


class Calibration(NamedTuple):
    """Turns a predicted effect into `average + slope * (effect - centre)`."""

    average: float
    slope: float
    centre: float
    share: float  # of the rows in this arm


@dataclass(frozen=True, eq=False)
class Network:
    """Gives each row's expected outcome in every treated arm, and then in the control."""

    encoder: Encoder
    recipe: Recipe
    outcome: str  # "binary" or "real"
    scaling: Scaling
    calibration: tuple[Calibration, ...]  # for each treated arm, or none
    history: History

    @property
    def n_outputs(self) -> int:
        return self.recipe.n_treated + 1

    @property
    def kernel(self) -> Any:
        return None

    def predict(self, inputs: Inputs) -> Floats:
        raw = self._raw_predictions(inputs.encoded(self.encoder))
        return self._outputs.of(raw).reshape(-1, self.n_outputs)

    def along(self, x: Array, path: Path) -> Floats:
        """The outputs at each point of each encoded row's path."""
        return self._outputs.of(self._raw_along(x, path)).reshape(-1, self.n_outputs)

    def stored(self) -> Stored:
        description = {
            "recipe": asdict(self.recipe),
            "outcome": self.outcome,
            "scaling": self.scaling,
            "calibration": self.calibration,
            "history": asdict(self.history),
        }
        kind = "ensemble" if self.recipe.architecture == "ensemble" else "torch"
        return Stored(kind, description, self._tensors())

    @classmethod
    def restored(cls, encoder: Encoder, stored: Stored) -> "Network":
        description = stored.description
        recipe = Recipe.from_data(description["recipe"])
        whole_number("n_treated", recipe.n_treated, 1, MOST_ARMS)
        network = cls(
            encoder,
            recipe,
            outcome=description["outcome"],
            scaling=Scaling(*description["scaling"]),
            calibration=tuple(Calibration(*of_arm) for of_arm in description["calibration"]),
            history=History(**description["history"]),
        )
        return network.with_weights(stored.tensors)

    def with_weights(self, tensors: Tensors, device: Any = "cpu") -> "Network":
        """The part that runs these weights. Only the ensemble on a CPU does without torch."""
        if self.recipe.architecture == "ensemble" and str(device).startswith("cpu"):
            return Ensemble(**self._shared_fields(), tensors=tensors)
        return self._in_torch(tensors, device)

    def in_torch(self, device: Any) -> "TorchNetwork":
        """A copy that has a torch module on this device."""
        return self._in_torch(self._tensors(), device)

    def _in_torch(self, tensors: Tensors, device: Any) -> "TorchNetwork":
        import torch

        # On this device the widths that a file claims allocate nothing, and draw no random numbers.
        with torch.device("meta"):
            module = self.recipe.build(self.encoder.width, self.outcome)
        # Torch's own memory is aligned as in training, on which a product's last bit can depend.
        copies = {name: torch.tensor(array, device="cpu") for name, array in tensors.items()}
        module.load_state_dict(copies, assign=True)
        return TorchNetwork(**self._shared_fields(), module=module.eval().to(device))

    def _shared_fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Network)}

    @cached_property
    def _outputs(self) -> _core.Outputs:
        is_binary = self.outcome == "binary"
        return _core.Outputs(self.n_outputs, is_binary, self.calibration, self.scaling)

    def _raw_predictions(self, x: Array) -> Array:
        """Logits or scaled amounts, as one vector of each row's outputs in turn."""
        raise NotImplementedError

    def _raw_along(self, x: Array, path: Path) -> Array:
        has_changed = np.arange(path.n_points)[:, None] >= path.steps
        points = np.where(has_changed, x[:, None], path.reference)
        return self._raw_predictions(points.reshape(-1, x.shape[1]))

    def _tensors(self) -> Tensors:
        """Named as in the module's `state_dict`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Ensemble(Network):
    tensors: Tensors

    @cached_property
    def kernel(self) -> tuple[_core.Members, _core.Outputs]:
        return members_of(self.tensors, self.recipe.network_options["effect_scale"]), self._outputs

    def _raw_predictions(self, x: Array) -> Array:
        members, _ = self.kernel
        return members.mean(x)

    def _raw_along(self, x: Array, path: Path) -> Array:
        members, _ = self.kernel
        return members.along(x.ravel(), path)

    def _tensors(self) -> Tensors:
        return self.tensors


@dataclass(frozen=True, eq=False)
class TorchNetwork(Network):
    """Its module is an estimator's `network_`, which a user may change between predictions."""

    module: Any

    def _raw_predictions(self, x: Array) -> Array:
        # So that asking for `network_` moves no prediction, not even in its last bit.
        if self.recipe.architecture == "ensemble" and _is_plain_ensemble(self.module):
            return members_of(self._tensors(), self.module.effect.scale).mean(x)
        raw: Array = self.module.raw_predictions(x)
        return raw

    def _tensors(self) -> Tensors:
        return {name: tensor.numpy(force=True) for name, tensor in self.module.state_dict().items()}


def _is_plain_ensemble(module: Any) -> bool:
    """Whether the core computes what the module does: float32 on a CPU, with nothing hooked in."""
    if not module.share.is_cpu or module.share.itemsize != 4 or module.baseline.scale != 1:
        return False
    # Torch has no public way to list hooks.
    return not any(
        layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer)  # noqa: SLF001
        for layer in module.modules()
    )
