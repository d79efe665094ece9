"""Fits each variant on each repeat, and keeps the results in a file from which it can resume."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .. import datasets
from .._data import stratified_split, table_and_rows
from .._files import write_atomically
from .._inputs import Array
from .._metrics import auuc
from .._models import Recipe, Settings, complete_options
from .._network import prepare, trained_model
from ..nn import PAPER_WIDTHS
from .paper import Variant

TEST_SHARE = 0.2
RANDOM = "random targeting"

_VALIDATION_SHARE = 0.15
_FORMAT_VERSION = 1

# Results by variant name and repeat number (as text, for JSON), then by measure.
Results = dict[str, dict[str, dict[str, float]]]


@dataclass(frozen=True)
class Setup:
    data: str
    d_hidden: tuple[int, ...]
    learning_rate: float
    max_steps: int
    steps_per_check: int
    patience: int
    max_rows: int | None

    @classmethod
    def of(cls, data: str, reduced: bool) -> "Setup":
        if reduced:
            return cls(data, (64, 32, 16), 1e-3, 1_000, 50, 5, 200_000)
        if data.endswith("criteo"):
            return cls(data, PAPER_WIDTHS, 1e-4, 40_000, 1_000, 10, None)
        return cls(data, PAPER_WIDTHS, 1e-3, 10_000, 50 if data == "hillstrom" else 250, 10, None)

    @property
    def like(self) -> str | None:
        """The paper's data set that this one is, or imitates."""
        return {"lenta": "Lenta", "criteo": "Criteo"}.get(self.data.removeprefix("simulated-"))

    @property
    def is_simulated(self) -> bool:
        return self.data.startswith("simulated-")

    def recipe(self, variant: Variant, seed: int) -> Recipe:
        options = variant._asdict()
        architecture = options.pop("architecture")
        options |= {"max_steps": self.max_steps, "steps_per_check": self.steps_per_check}
        settings = Settings(patience=self.patience, learning_rate=self.learning_rate, **options)
        return Recipe(
            architecture, self.d_hidden, complete_options(architecture, None), settings, seed
        )


def run(
    setup: Setup, file: Path | None, variants: Iterable[Variant], n_repeats: int, out: Path
) -> dict[str, Any]:
    """Returns what `out` then holds. Only the fits that it lacks are run."""
    real = None if setup.is_simulated else getattr(datasets, f"load_{setup.data}")(file)
    identity = {"setup": dataclasses.asdict(setup), "fingerprint": real and fingerprint(real)}
    record = resumed(out, json.loads(json.dumps(identity)))
    results: Results = record["results"]
    variants = list(dict.fromkeys(variants))
    pending = {
        repeat: [
            variant for variant in variants if str(repeat) not in results.get(variant.name, {})
        ]
        for repeat in range(n_repeats)
    }
    total = len(variants) * n_repeats
    n_pending = sum(map(len, pending.values()))
    with tqdm(total=total, initial=total - n_pending, unit="fit", disable=None, leave=False) as bar:
        for repeat in (repeat for repeat in pending if pending[repeat]):
            trial = _Trial(setup, real, repeat)
            record |= trial.summary
            results.setdefault(RANDOM, {})[str(repeat)] = trial.measure(None)
            save(out, record)
            for variant in pending[repeat]:
                results.setdefault(variant.name, {})[str(repeat)] = trial.measure(variant)
                save(out, record)
                bar.update()
            del trial  # the next one needs its memory
    return record


class _Trial:
    """One repeat: fresh simulated rows or a fresh split, encoded once for every variant."""

    def __init__(self, setup: Setup, real: datasets.Dataset | None, seed: int) -> None:
        self._setup = setup
        self._seed = seed
        size = {"n_rows": setup.max_rows} if setup.max_rows else {}
        simulator = setup.data.replace("simulated-", "simulate_")
        data = real or getattr(datasets, simulator)(**size, random_state=seed)
        table, every_row = table_and_rows(data.X, data.y, data.treatment)
        rows = np.sort(np.random.default_rng(seed).permutation(len(data.y))[: setup.max_rows])
        split = stratified_split(data.y[rows], data.treatment[rows], TEST_SHARE, seed)
        training, test = (rows[part] for part in split)
        self._prepared = prepare(table, every_row, _VALIDATION_SHARE, seed, numbers=training)
        self._table = table.take(test)
        self._y = data.y[test]
        self._treatment = data.treatment[test]
        self._effect = None if data.effect is None else data.effect[test]
        self.summary = {"description": data.description, "rows": len(rows)}

    def measure(self, variant: Variant | None) -> dict[str, float]:
        """A variant's figures on the test rows. With none, every row gets the average effect."""
        if variant is None:
            treated, control = self._prepared.training.arm_means()
            uplift = np.full(len(self._y), treated - control)
        else:
            model = trained_model(self._prepared, self._setup.recipe(variant, self._seed))
            uplift = model.uplift(self._table)
        measures = {"auuc": auuc(self._y, uplift, self._treatment)}
        return measures if self._effect is None else measures | against_truth(uplift, self._effect)


def against_truth(uplift: Array, effect: Array) -> dict[str, float]:
    """The AUUC to expect of this ranking, free of outcome noise, and the error of the effects."""
    # A treated copy of each row with its effect as the outcome, and a control copy with none.
    outcomes = np.r_[effect, np.zeros(len(effect))]
    treatment = np.repeat([1, 0], len(effect))
    return {
        "true_auuc": auuc(outcomes, np.tile(uplift, 2), treatment),
        "effect_rmse": float(np.sqrt(np.mean((uplift - effect) ** 2))),
    }


def fingerprint(data: datasets.Dataset) -> str:
    features = pd.util.hash_pandas_object(data.X[sorted(data.X.columns)], index=False).to_numpy()
    return hashlib.sha256(
        features.tobytes() + data.y.tobytes() + data.treatment.tobytes()
    ).hexdigest()


def resumed(out: Path, identity: dict[str, Any]) -> dict[str, Any]:
    if not out.exists():
        return {"format": _FORMAT_VERSION, **identity, "results": {}}
    try:
        record: dict[str, Any] = json.loads(out.read_bytes())
        is_newer = record["format"] > _FORMAT_VERSION
        if not isinstance(record["results"], dict):
            raise TypeError("its results are not by variant")
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{out} exists and holds no results to resume; choose another --out"
        ) from error
    if is_newer:
        raise ValueError(f"{out} has a newer format; upgrade milift_fast, or choose another --out")
    if any(record.get(key) != value for key, value in identity.items()):
        raise ValueError(f"{out} holds results of other data or settings; choose another --out")
    return record


def save(out: Path, record: dict[str, Any]) -> None:
    write_atomically(out, json.dumps(record, indent=1).encode())
