"""Where the bag loss helps: in plain networks, beside a lower learning rate and weight decay."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from .. import datasets
from .._data import Encoder, Table, stratified_split
from .._inputs import Array
from .._io import flags, known_values, read_table
from .._metrics import auuc
from .._results import text_table
from ..nn import BagMILLoss
from .plain_networks import NETWORKS, STOPS, Habits, uplift_at_each_stop
from .runs import against_truth, fingerprint, resumed, save

_PLAIN = "no bag loss"
_MOST_TEST_ROWS, _BATCH_SIZE = 20_000, 512
_SIZES = {False: (150_000, 3_600), True: (30_000, 720)}  # training rows and steps, by `reduced`
_MEASURES = {"gain": "gain over random", "error": "effect error", "slope": "calibration slope"}


def variants() -> dict[str, Habits]:
    paper = BagMILLoss(from_logits=True)
    return {
        _PLAIN: Habits(),
        "auto": Habits(BagMILLoss(reduction="auto", from_logits=True)),
        "alpha 1e-3": Habits(lambda *batch: 1e-3 * 1024 / _BATCH_SIZE * paper(*batch)),
        "learning rate / 10": Habits(learning_rate=1e-4),
        "weight decay 1e-3": Habits(weight_decay=1e-3),
    }


def bag_study(name: str, file: Path | None, reduced: bool, n_repeats: int, out: Path) -> str:
    """Only the fits that `out` lacks are run."""
    real = None if name.startswith("simulated-") else real_data(name, file)
    identity = {
        "setup": ["study", name, *_SIZES[reduced]],
        "fingerprint": real and fingerprint(real),
    }
    record = resumed(out, identity)
    fits = [(seed, network) for seed in range(n_repeats) for network in NETWORKS]
    for seed, network in tqdm(fits, unit="network", disable=None, leave=False):
        if str(seed) not in (results := record["results"].setdefault(network, {})):
            results[str(seed)] = measured(real or name, network, variants(), reduced, seed)
            save(out, record)
    return summary(record["results"], n_repeats, real is None)


def real_data(name: str, file: Path | None) -> datasets.Experiment:
    if name not in ("starbucks", "social-pressure"):
        return getattr(datasets, f"load_{name}")(file)  # type: ignore[no-any-return]
    if file is None:
        raise ValueError(f"{name} cannot be downloaded; name your copy in --file")
    outcome, arm, labels = {
        "starbucks": ("purchase", "Promotion", ["No", "Yes"]),
        "social-pressure": (
            "primary2006",
            "messages",
            ["Control", "Neighbors", "Civic Duty", "Hawthorne"],
        ),
    }[name]
    table = read_table(file, numbers=[outcome], text=[arm], rest=True)
    table = table[np.isin(known_values(table, arm, labels, file), labels[:2])]
    X, treatment = (
        table.drop(columns=[outcome, arm, "ID"], errors="ignore"),
        table[arm] == labels[1],
    )
    return datasets.Experiment(X, flags(table, outcome, file), treatment.to_numpy(np.int8), name)


def measured(
    source: datasets.Experiment | str,
    network: str,
    habits: Mapping[str, Habits],
    reduced: bool,
    seed: int,
) -> dict[str, Any]:
    """By variant and stop. Every variant has the same rows, first weights and batches."""
    n_rows, n_steps = _SIZES[reduced]
    if isinstance(source, str):
        source = getattr(datasets, source.replace("simulated-", "simulate_"))(
            2 * n_rows, random_state=seed
        )
    assert not isinstance(source, str)
    data = source
    random, table = np.random.default_rng(seed), Table(data.X)
    rest, test = map(random.permutation, stratified_split(data.y, data.treatment, 0.3, seed))
    n_validation = min(len(rest) // 6, n_rows // 5)
    validation, training, test = (
        rest[:n_validation],
        rest[n_validation:][:n_rows],
        test[:_MOST_TEST_ROWS],
    )
    x = Encoder.learn(table, training).encode(table, np.r_[training, validation, test])
    parts = torch.tensor(x).split([len(training), len(validation), len(test)])
    labelled = [
        [own, *(torch.tensor(column[at]).float() for column in (data.y, data.treatment))]
        for own, at in zip(parts[:2], (training, validation), strict=True)
    ]
    found = {}
    for name, own in habits.items():
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            fresh = NETWORKS[network](x.shape[1])
            uplifts = uplift_at_each_stop(
                fresh, own, labelled[0], labelled[1], parts[2], n_steps, _BATCH_SIZE
            )
        found[name] = {stop: _figures(uplift, data, test) for stop, uplift in uplifts.items()}
    return found


def _figures(uplift: Array, data: datasets.Experiment, at: Array) -> dict[str, float]:
    """Real data has no true effects, so its transformed outcome stands in for them."""
    y, treatment = data.y[at], data.treatment[at]
    if data.effect is None:
        effect = (y - y.mean()) * (treatment - treatment.mean()) / treatment.var()
        area = auuc(y, uplift, treatment)
    else:
        effect = data.effect[at]
        area = against_truth(uplift, effect)["true_auuc"]
    spread = uplift - uplift.mean(dtype=float)
    return {
        "gain": float(1000 * (area - effect.mean() / 2)),
        "error": float(1000 * (np.square(uplift - effect).mean() - effect.var())),
        "slope": float(spread @ effect / (spread @ spread or 1)),
    }


def summary(results: dict[str, Any], n_repeats: int, is_simulated: bool) -> str:
    parts = [
        f"{'Simulated' if is_simulated else 'Real'} data, {n_repeats} paired seeds. The first "
        "column "
        "is the mean, and the others are changes from it,\nwith their standard errors. Gain is "
        "AUUC "
        "less random targeting's, x 1000. Error is the mean squared error\nof effects less that "
        "of one "
        "effect for all, x 1000. A slope of 1 means effects of the right size."
    ]
    for measure, title in _MEASURES.items():
        cells = [[title, "stopped by", *next(iter(results.values()))["0"]]]
        for network, stop in ((network, stop) for network in results for stop in STOPS):
            runs = (results[network][str(seed)].values() for seed in range(n_repeats))
            plain, *others = np.array([[own[stop][measure] for own in run] for run in runs]).T
            changes = (own - plain for own in others)
            each = (
                f"{own.mean():+z.2f} ({own.std(ddof=1) / n_repeats**0.5:.2f})" for own in changes
            )
            cells.append([network, stop, f"{plain.mean():.2f}", *each])
        parts.append(text_table(cells))
    return "\n\n".join(parts)
