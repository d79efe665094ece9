"""The one training loop: shuffled mini-batches, early stopping, checkpoints and progress."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._data import row_draws
from .._inputs import Array
from .._models import History, Recipe
from .checkpoint import Checkpoint
from .encoded_rows import EncodedRows
from .feed import Feed
from .preparation import Prepared
from .ranks import ALONE, Ranks
from .stepper import Stepper
from .validation import validate

_STRIDE = 100  # the most steps between two chances to save
_MOST_VALIDATION_ROWS = 250_000


class Run(NamedTuple):
    """How a fit is carried out. `progress=None` shows a bar on a terminal."""

    progress: bool | None = None
    ranks: Ranks = ALONE
    checkpoint: Checkpoint | None = None
    device: str = "cpu"


PLAIN_RUN = Run()


def train(
    stepper: Stepper, data: Prepared, recipe: Recipe, run: Run = PLAIN_RUN, first_step: int = 0
) -> tuple[dict[str, Array], History]:
    """The tensors with the best validation loss, and the history of the checks."""
    settings = recipe.settings
    loop = _Loop(stepper, data, recipe, run.ranks, first_step)
    if run.checkpoint and (saved := run.checkpoint.next_run()):
        loop.restore(*saved)
    with _progress_bar(run, settings.max_steps, loop.steps_done) as bar:
        while not loop.is_over():
            to_check = settings.steps_per_check - loop.steps_done % settings.steps_per_check
            n_steps = min(to_check, _STRIDE, settings.max_steps - loop.steps_done)
            loop.take_steps(n_steps)
            bar.update(n_steps)
            if n_steps == to_check or loop.steps_done == settings.max_steps:
                loop.check()
            if run.checkpoint and (loop.is_over() or run.checkpoint.is_due()):
                run.checkpoint.save(loop.record(), loop.state())
    return loop.best_tensors, loop.history


def _progress_bar(run: Run, n_steps: int, steps_done: int) -> Any:
    is_hidden = None if run.progress is None else not run.progress  # None asks the terminal
    if run.ranks.rank > 0:
        is_hidden = True
    return tqdm(total=n_steps, initial=steps_done, unit="step", disable=is_hidden, leave=False)


def _thinned(rows: EncodedRows, seed: int) -> EncodedRows:
    """Enough rows to tell two checks apart, which scoring more would only slow."""
    if rows.n_rows <= _MOST_VALIDATION_ROWS:
        return rows
    draws = row_draws(np.arange(rows.n_rows), seed)
    return rows.take(np.flatnonzero(draws < _MOST_VALIDATION_ROWS / rows.n_rows))


class _Loop:
    """Where one training run stands. Every rank holds the same history, and so stops together."""

    def __init__(
        self, stepper: Stepper, data: Prepared, recipe: Recipe, ranks: Ranks, first_step: int
    ) -> None:
        self._stepper = stepper
        self._data = data
        self._validation = _thinned(data.validation, recipe.seed)
        self._settings = settings = recipe.settings
        self._ranks = ranks
        # A bag's square counts a weight twice, which skews predictions if weights follow outcomes.
        as_copies = settings.mil_weight > 0
        self._feed = Feed(data.parts, settings.batch_size, recipe.seed, as_copies=as_copies)
        self.steps_done = first_step
        self.history = History()
        self.best_tensors: dict[str, Array] = {}
        self._loss_total = 0.0  # since the last check
        self._n_losses = 0

    def is_over(self) -> bool:
        n_worse = sum(step > self.history.best_step for step in self.history.step)
        return self.steps_done >= self._settings.max_steps or n_worse >= self._settings.patience

    def take_steps(self, n_steps: int) -> None:
        first_step = self.steps_done
        losses: list[float] = []
        for part, batches in self._feed.take(n_steps):
            losses += self._stepper.run(part, batches, self.steps_done)
            self.steps_done += len(batches)
        for step, by_rank in enumerate(zip(*self._ranks.gather(losses), strict=True), first_step):
            loss = sum(by_rank) / len(by_rank)
            self._require_finite("training", loss)
            if self._stepper.is_predicting(step):  # earlier phases minimise something else
                self._loss_total += loss
                self._n_losses += 1

    def check(self) -> None:
        """Scores the validation rows, and keeps the tensors if they are the best so far."""
        if not self._n_losses:
            return
        rows = self._validation
        loss, auuc = self._ranks.first(
            lambda: validate(self._stepper.held_out(rows), rows, self._data.is_binary)
        )
        self._require_finite("validation", loss)
        history = self.history
        if loss < min(history.validation_loss, default=math.inf):
            history.best_step = self.steps_done
            self.best_tensors = self._stepper.averaged_tensors()
        history.step.append(self.steps_done)
        history.training_loss.append(self._loss_total / self._n_losses)
        history.validation_loss.append(loss)
        history.validation_auuc.append(auuc)
        self._loss_total = 0.0
        self._n_losses = 0

    def record(self) -> dict[str, Any]:
        """What a checkpoint keeps as JSON."""
        return {
            "steps": self.steps_done,
            "history": dataclasses.asdict(self.history),
            "losses": (self._loss_total, self._n_losses),
        }

    def state(self) -> dict[str, Any]:
        """What a checkpoint keeps as arrays. Every rank must call this, to give its own place."""
        of_this_rank = {"place": self._feed.place(), "random": self._stepper.random_state()}
        of_ranks = self._ranks.gather(of_this_rank)
        return {
            "stepper": self._stepper.state(),
            "best": self.best_tensors,
            "ranks": {str(rank): state for rank, state in enumerate(of_ranks)},
        }

    def restore(self, record: dict[str, Any], state: dict[str, Any]) -> None:
        self.steps_done = record["steps"]
        self.history = History(**record["history"])
        self._loss_total, self._n_losses = record["losses"]
        # A file holds no empty group.
        self.best_tensors = state.get("best", {})
        of_this_rank = state["ranks"][str(self._ranks.rank)]
        self._stepper.restore(state["stepper"], of_this_rank.get("random", {}))
        self._feed.go_to(of_this_rank["place"])

    def _require_finite(self, rows: str, loss: float) -> None:
        if not math.isfinite(loss):
            settings = self._settings
            raise FloatingPointError(
                f"the {rows} loss became {loss} by step {self.steps_done}. The likely cause is too "
                f"large a learning_rate ({settings.learning_rate:g}) or mil_weight "
                f"({settings.mil_weight:g}), or a propensity very near 0 or 1; lower the first two "
                "tenfold, or clip the propensity"
            )
