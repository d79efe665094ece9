"""Adam on shuffled mini-batches, with early stopping."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from tqdm.auto import tqdm

from .._models import History, Settings
from ..nn import Batch, Network
from .checkpoint import Checkpoint, State, nested, within
from .feed import Parts
from .ranks import ALONE, Ranks
from .stepper import Stepper
from .validation import validate

_STRIDE = 100  # the most steps between two chances to save


class Run(NamedTuple):
    """How a fit is carried out. `progress=None` shows a bar on a terminal."""

    progress: bool | None = None
    ranks: Ranks = ALONE
    checkpoint: Checkpoint | None = None


PLAIN_RUN = Run()


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seeds torch for a block, and leaves the caller's random state as it was."""
    kind = "cpu" if device is None else device.type
    with torch.random.fork_rng(
        [device] if kind in ("cuda", "mps") else [], device_type=kind if kind == "mps" else "cuda"
    ):
        torch.default_generator.manual_seed(seed)
        if kind == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif kind == "mps":
            torch.mps.manual_seed(seed)
        yield


def train(
    network: Network,
    parts: Parts,
    validation: Batch,
    settings: Settings,
    run: Run = PLAIN_RUN,
    first_step: int = 0,
) -> History:
    """Trains in place and ends on the best weights."""
    _, ranks, checkpoint = run
    stepper, watch = Stepper(network, parts, settings, ranks), _Watch(validation, ranks)
    stepper.steps_done = first_step
    if saved := checkpoint and checkpoint.next_run():
        watch.restore(*saved)
        stepper.restore(within(saved[1], "stepper"))
    hidden = True if ranks.rank else None if run.progress is None else not run.progress
    options = {"unit": "step", "disable": hidden, "leave": False}
    with tqdm(total=settings.max_steps, initial=stepper.steps_done, **options) as bar:
        while not watch.is_over(stepper):
            to_check = settings.steps_per_check - stepper.steps_done % settings.steps_per_check
            n_steps = min(to_check, _STRIDE, settings.max_steps - stepper.steps_done)
            watch.add_steps(stepper, n_steps)
            bar.update(n_steps)
            if n_steps == to_check or stepper.steps_done == settings.max_steps:
                watch.check(stepper)
            if checkpoint and (watch.is_over(stepper) or checkpoint.is_due()):
                state = nested(stepper=stepper.state(), best=watch.best_weights)
                checkpoint.save(watch.record(), state)
    if watch.best_weights:
        network.load_state_dict(watch.best_weights)
    network.zero_grad()
    for weight in network.parameters():
        weight.data = weight.data.contiguous()
    network.eval()
    return watch.history


class _Watch:
    """Follows the losses, and decides for all ranks at once when to stop."""

    def __init__(self, validation: Batch, ranks: Ranks) -> None:
        self._validation, self._ranks = validation, ranks
        self.history, self.best_weights = History(), State()
        self._loss_total, self._n_losses = 0.0, 0  # since the last check

    def is_over(self, stepper: Stepper) -> bool:
        n_worse = sum(step > self.history.best_step for step in self.history.step)
        settings = stepper.settings
        return stepper.steps_done >= settings.max_steps or n_worse >= settings.patience

    def add_steps(self, stepper: Stepper, n_steps: int) -> None:
        losses = stepper.run(n_steps)
        total = sum(self._ranks.gather(float(losses.sum()))) / self._ranks.size
        _require_finite("training", total, stepper)
        if stepper.phase == "predict":  # earlier phases minimise something else
            self._loss_total += total
            self._n_losses += len(losses)

    def check(self, stepper: Stepper) -> None:
        if stepper.phase != "predict":
            return
        loss, auuc = self._ranks.first(lambda: validate(stepper.averaged, self._validation))
        _require_finite("validation", loss, stepper)
        history = self.history
        if loss < min(history.validation_loss, default=math.inf):
            history.best_step = stepper.steps_done
            weights = stepper.averaged.state_dict()
            self.best_weights = {name: tensor.clone() for name, tensor in weights.items()}
        history.step.append(stepper.steps_done)
        history.training_loss.append(self._loss_total / self._n_losses)
        history.validation_loss.append(loss)
        history.validation_auuc.append(auuc)
        self._loss_total, self._n_losses = 0.0, 0

    def record(self) -> dict[str, Any]:
        losses = self._loss_total, self._n_losses
        return {"history": dataclasses.asdict(self.history), "losses": losses}

    def restore(self, record: dict[str, Any], state: State) -> None:
        self.history, self.best_weights = History(**record["history"]), within(state, "best")
        self._loss_total, self._n_losses = record["losses"]


def _require_finite(rows: str, loss: float, stepper: Stepper) -> None:
    if not math.isfinite(loss):
        settings = stepper.settings
        raise FloatingPointError(
            f"the {rows} loss became {loss} by step {stepper.steps_done}. The likely cause is too "
            f"large a learning_rate ({settings.learning_rate:g}) or mil_weight "
            f"({settings.mil_weight:g}), or a propensity very near 0 or 1; lower the first two "
            "tenfold, or clip the propensity"
        )
