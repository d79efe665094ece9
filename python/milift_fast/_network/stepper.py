"""What the training loop asks of an optimiser. `CoreStepper` and `nn.TorchStepper` provide it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from .._inputs import Array
from .encoded_rows import EncodedRows


class Stepper(Protocol):
    """A network's weights, Adam's moments, and a moving average of the weights.

    A step is Adam's, then a pull of the sparse weights towards 0, then an update of the average.
    Tensors are NumPy copies, named and shaped as in the torch module's `state_dict`, so either
    kind of stepper can go on from the other's state. Steps are numbered from 0.
    """

    def run(self, part: EncodedRows, batches: Sequence[Array], first_step: int) -> list[float]:
        """The base losses of one step on each batch, which is the numbers of some rows."""

    def is_predicting(self, step: int) -> bool:
        """Whether this step trains the predictions. GANITE's first half does not."""

    def held_out(self, rows: EncodedRows) -> Array:
        """The averaged network's raw predictions, shaped (row, arm) with the control last.

        A row with a fold gets those of the one member that never trained on it.
        """

    def averaged_tensors(self) -> dict[str, Array]:
        """The network that a fit would keep now."""

    def state(self) -> dict[str, Any]:
        """`weights`, `averaged`, and in `adam` each parameter's moments, by its number."""

    def random_state(self) -> dict[str, Array]:
        """This process's generators, if steps draw from any that have a state."""

    def restore(self, state: Mapping[str, Any], random_state: Mapping[str, Array]) -> None:
        """Goes back to what `state` and `random_state` gave."""
