"""Adam on shuffled mini-batches, with early stopping."""

import contextlib
import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor
from tqdm.auto import tqdm

from .. import _core
from .._inputs import Rows
from ..nn import BagMILLoss
from ..nn._batch import Batch
from ..nn._network import Network

_PREDICTION_ROWS = 8192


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


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seeds torch for a block, and leaves the caller's random state as it was."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def train(
    network: Network,
    training: Batch,
    validation: Batch,
    settings: Settings,
    *,
    progress: bool | None = None,
) -> History:
    """Trains in place and ends on the best weights. `progress=None` shows a bar on a terminal."""
    stepper = Stepper(network, training, settings)
    history, best_weights = History(), None
    hidden = None if progress is None else not progress
    with tqdm(total=settings.max_steps, unit="step", disable=hidden, leave=False) as bar:
        while stepper.steps_done < settings.max_steps:
            n_steps = min(settings.steps_per_check, settings.max_steps - stepper.steps_done)
            training_loss = stepper.run(n_steps)
            bar.update(n_steps)
            _require_finite("training", training_loss, stepper)
            if stepper.phase != "predict":
                continue
            loss, auuc = validate(stepper.averaged, validation)
            _require_finite("validation", loss, stepper)
            bar.set_postfix(validation_loss=f"{loss:.5f}", refresh=False)
            if loss < min(history.validation_loss, default=math.inf):
                history.best_step = stepper.steps_done
                best_weights = copy.deepcopy(stepper.averaged.state_dict())
            history.step.append(stepper.steps_done)
            history.training_loss.append(training_loss)
            history.validation_loss.append(loss)
            history.validation_auuc.append(auuc)
            if sum(step > history.best_step for step in history.step) >= settings.patience:
                break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.zero_grad()
    network.eval()
    return history


class Stepper:
    """The optimiser, and its place in the stream of batches."""

    def __init__(self, network: Network, training: Batch, settings: Settings) -> None:
        self.network, self.settings = network, settings
        self.steps_done, self.phase = 0, "predict"
        self.averaged = copy.deepcopy(network) if settings.averaged_steps > 1 else network
        self._weights: list[Tensor] = list(network.parameters())
        self._averages: list[Tensor] = list(self.averaged.parameters())
        # A bag's square counts a weight twice, which skews predictions if weights follow outcomes.
        as_copies = settings.mil_weight > 0
        self._batches = training.shuffled_batches(settings.batch_size, as_copies=as_copies)
        self._optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        self._bag_loss = BagMILLoss(
            settings.bag_size, bagging=settings.bagging, from_logits=network.outcome == "binary"
        )

    def run(self, n_steps: int) -> float:
        """Takes steps and returns their mean base loss, the only value that leaves the device."""
        self.network.train()
        with torch.enable_grad():
            losses = [self._step(batch) for batch in itertools.islice(self._batches, n_steps)]
        # Earlier phases minimise something else.
        return float(torch.stack([loss for phase, loss in losses if phase == self.phase]).mean())

    def _step(self, batch: Batch) -> tuple[str, Tensor]:
        network, settings = self.network, self.settings
        self.phase = network.phase_at(self.steps_done, settings.max_steps)
        loss, bagged = network._step_loss(batch, self.phase)
        base_loss = loss.detach()
        if bagged and settings.base_weight != 1:
            loss = settings.base_weight * loss
        for treated, control, weight in bagged if settings.mil_weight else ():
            weighting = {"sample_weight": weight, "propensity": batch.propensity}
            bag_loss = self._bag_loss(treated, control, batch.y, batch.treatment, **weighting)
            loss = loss.add(bag_loss, alpha=settings.mil_weight / len(bagged))
        self._optimiser.zero_grad()
        loss.backward(inputs=list(network.phase_parameters(self.phase)))
        self._optimiser.step()
        self.steps_done += 1
        if settings.sparsity:
            pull = settings.sparsity * settings.learning_rate
            for sparse in network._sparse_weights():
                sparse.data.sub_(sparse.data.clamp(-pull, pull))
        if self.averaged is not network:
            with torch.no_grad():
                pace = 1 / min(self.steps_done, settings.averaged_steps)
                torch._foreach_lerp_(self._averages, self._weights, pace)
        return self.phase, base_loss


@torch.no_grad()
def raw_predictions(network: Network, x: Tensor) -> tuple[Tensor, Tensor]:
    network.eval()
    treated, control = zip(*map(network, x.split(_PREDICTION_ROWS)), strict=True)
    return torch.cat(treated), torch.cat(control)


@torch.no_grad()
def held_out_predictions(network: Network, rows: Batch) -> tuple[Tensor, Tensor]:
    network.eval()
    parts = (network._held_out(part.x, part.fold) for part in rows.split(_PREDICTION_ROWS))
    treated, control = zip(*parts, strict=True)
    return torch.cat(treated), torch.cat(control)


def as_outcomes(network: Network, raw: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """Probabilities or amounts in float64 on the CPU, where a difference keeps its digits."""
    treated, control = (arm.cpu().double() for arm in raw)
    return network._expected(treated), network._expected(control)


def validate(network: Network, rows: Batch) -> tuple[float, float]:
    """The loss of each row's own arm, which means the same for every network, and AUUC."""
    raw = held_out_predictions(network, rows)
    loss = float(network._factual_loss(raw, rows.y, rows.treatment, rows.weight))
    treated, control = as_outcomes(network, raw)
    uplift = treated - control
    if not uplift.isfinite().all():
        return math.nan, math.nan
    columns = (None if column is None else column.cpu().numpy() for column in rows[1:5])
    return loss, _core.auuc((uplift.numpy(), Rows._make([*columns, False])))[0]


def _require_finite(rows: str, loss: float, stepper: Stepper) -> None:
    if not math.isfinite(loss):
        settings = stepper.settings
        raise FloatingPointError(
            f"the {rows} loss became {loss} by step {stepper.steps_done}. The likely cause is too "
            f"large a learning_rate ({settings.learning_rate:g}) or mil_weight "
            f"({settings.mil_weight:g}), or a propensity very near 0 or 1; lower the first two "
            "tenfold, or clip the propensity"
        )
