"""The accuracy benchmark's tasks. Seeds 0 to 19 are for reporting; develop on seeds from 100."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import milift_fast as mf
from milift_fast._data import stratified_split
from milift_fast._reproduce.runs import against_truth

SIMULATED_TEST_ROWS = 50_000


class Trial(NamedTuple):
    data: mf.datasets.Dataset
    training: np.ndarray
    test: np.ndarray

    def rows(self, rows):
        return self.data.X.take(rows, axis=0), self.data.y[rows], self.data.treatment[rows]


class Task(NamedTuple):
    trial: Callable  # (data_file, seed) -> Trial
    measure: str
    n_repeats: int
    propensity: str | None = None  # for the stack

    def score(self, trial, uplift):
        _, y, treatment = trial.rows(trial.test)
        if self.measure == "AUUC x 1000":
            return 1000 * mf.auuc(y, uplift, treatment)
        effect = trial.data.effect[trial.test]
        found = against_truth(uplift, effect)
        if self.measure == "% of oracle's gain":
            best, random = against_truth(effect, effect)["true_auuc"], effect.mean() / 2
            return 100 * (found["true_auuc"] - random) / (best - random)
        return found["effect_rmse"] * (1000 if self.measure.endswith("1000") else 1)

    @property
    def sign(self):
        """1 if higher is better."""
        return -1 if "RMSE" in self.measure else 1


def _experiment(table, features, outcome, treated):
    columns = table[outcome].to_numpy(), treated.to_numpy(np.int8)
    return mf.datasets.Dataset(table[features].reset_index(drop=True), *columns, outcome)


def starbucks(data_file, parts=("train", "test")):
    files = [data_file(f"starbucks_{part}.csv.gz") for part in parts]
    table = pd.concat(pd.read_csv(file, low_memory=False) for file in files)
    features = [f"V{number}" for number in range(1, 8)]
    return _experiment(table, features, "purchase", table["Promotion"] == "Yes")


def _social_pressure(data_file):
    table = pd.read_parquet(data_file("social_pressure.parquet"))
    table = table[table["messages"].isin(["Neighbors", "Control"])]
    features = [name for name in table if name not in ("messages", "primary2006")]
    return _experiment(table, features, "primary2006", table["messages"] == "Neighbors")


def _hillstrom(**options):
    return lambda data_file: mf.datasets.load_hillstrom(data_file("hillstrom.csv.gz"), **options)


def _real(load, n_repeats=20):
    load = functools.cache(load)

    def trial(data_file, seed):
        data = load(data_file)
        return Trial(data, *stratified_split(data.y, data.treatment, 0.3, seed))

    return Task(trial, "AUUC x 1000", n_repeats)


def _ihdp(data_file, seed):
    table = pd.read_parquet(data_file("ihdp.parquet"))
    _, rows = list(table.groupby("replication"))[seed % 10]
    columns = (rows[name].to_numpy() for name in ("y_factual", "treatment"))
    effect = (rows["mu1"] - rows["mu0"]).to_numpy()
    data = mf.datasets.Dataset(rows.filter(regex=r"^x\d+$"), *columns, "IHDP", effect)
    return Trial(data, *stratified_split(data.y, data.treatment, 0.2, seed))


def _acic(setting):
    def trial(data_file, seed):
        rows = pd.read_parquet(data_file("acic2016_outcomes.parquet")).query(
            f"setting == {setting}"
        )
        X = pd.read_parquet(data_file("acic2016_x.parquet")).iloc[rows["row"]]
        z, effect = rows["z"].to_numpy(), (rows["mu1"] - rows["mu0"]).to_numpy()
        y = np.where(z, rows["y1"], rows["y0"])
        data = mf.datasets.Dataset(X.reset_index(drop=True), y, z, "ACIC 2016", effect)
        return Trial(data, *stratified_split(y, z, 0.3, seed))

    return Task(trial, "effect RMSE", 3, "estimate")


def simulated(effect, n_rows, n_repeats, **options):
    def trial(_, seed):
        data = mf.datasets.simulate_campaign(
            n_rows + SIMULATED_TEST_ROWS, effect=effect, random_state=seed, **options
        )
        return Trial(data, *np.split(np.arange(len(data.y)), [n_rows]))

    measure = "effect RMSE x 1000" if effect == "none" else "% of oracle's gain"
    return Task(trial, measure, n_repeats)


TASKS = {
    "Hillstrom, women's, visit": _real(_hillstrom()),
    "Hillstrom, men's, visit": _real(_hillstrom(campaign="mens")),
    "Hillstrom, women's, spend": _real(_hillstrom(outcome="spend")),
    "Starbucks": _real(starbucks, 10),
    "Social pressure": _real(_social_pressure, 10),
    "IHDP": Task(_ihdp, "effect RMSE", 10, "estimate"),
} | {
    f"simulated {effect}, {n_rows:,}": simulated(effect, n_rows, n_repeats)
    for n_rows, n_repeats in [(5_000, 10), (30_000, 5), (200_000, 3), (1_000_000, 2)]
    for effect in ("smooth", "step", "sparse", "none")
}
TASKS |= {f"ACIC 2016, setting {setting}": _acic(setting) for setting in range(1, 6)}
