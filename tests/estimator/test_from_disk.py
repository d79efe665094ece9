"""Fits on batches and files, with a sample and shards small enough that the rows overflow both."""

import io
import itertools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import milift_fast as mf
from milift_fast._data import Rows
from milift_fast._network import batches, shards
from milift_fast._network.encoded_rows import EncodedRows
from milift_fast._network.ranks import ALONE

DATA, NEW = (mf.datasets.simulate_campaign(20_000, random_state=seed) for seed in (0, 1))
BY_ARM = np.lexsort([DATA.y, DATA.treatment])


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 4_000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 300_000)


def estimator(architecture="auto", max_steps=120):
    return mf.UpliftEstimator(architecture, 0, random_state=0, max_steps=max_steps)


def in_batches(n_batches, *others):
    columns = DATA.X, DATA.y, DATA.treatment, *others
    return lambda: ([own[rows] for own in columns] for rows in np.array_split(BY_ARM, n_batches))


def test_shards_hold_each_row_once_and_both_arms():
    rows = EncodedRows.of(DATA.X[BY_ARM], Rows(np.arange(20_000), DATA.treatment[BY_ARM]))
    store = shards.Shards(io.BytesIO(), rows, rows.n_rows, ALONE)
    random = np.random.default_rng(0)
    parts = map(rows.take, np.array_split(np.arange(rows.n_rows), 26))
    store.fill((part, random.random(part.n_rows)) for part in parts)
    assert len(store) == 4
    assert all(0.45 < part.treatment.mean() < 0.55 for part in store)
    x, numbers = (np.concatenate([part[column] for part in store]) for column in (0, 1))
    assert np.array_equal(x[numbers.argsort()], rows.x)


def test_rows_sorted_by_arm_train_as_well_as_in_memory():
    in_memory = estimator().fit(DATA.X, DATA.y, DATA.treatment)
    from_disk = estimator().fit_batches(in_batches(7))
    ours, theirs = (
        np.sqrt(np.mean((own.predict(NEW.X) - NEW.effect) ** 2)) for own in (from_disk, in_memory)
    )
    assert ours < 1.15 * theirs < NEW.effect.std()
    # The average effect rests on every row, and not on the sample alone.
    assert from_disk.predict(DATA.X).mean() == pytest.approx(
        in_memory.predict(DATA.X).mean(), abs=2e-3
    )


@pytest.mark.parametrize("architecture", ["auto", "tarnet"])
def test_the_size_of_the_batches_changes_nothing(architecture):
    weighting = 1 + DATA.y, np.full(20_000, 0.5)
    first, second = (
        estimator(architecture, 30).fit_batches(in_batches(n, *weighting)).predict(NEW.X)
        for n in (1, 13)
    )
    np.testing.assert_array_equal(first, second)


def test_the_encoder_learns_from_the_whole_file(tmp_path):
    table = pd.DataFrame({"x": DATA.X[:, 0], "t": np.where(DATA.treatment, "yes", "no")})
    table["region"], table["spend"] = np.repeat(["north", "south"], 10_000), DATA.y * 1.0
    table.loc[19_999, "spend"] = 2.5
    table.to_csv(tmp_path / "test.csv", index=False)
    model = estimator(max_steps=5).fit_file(tmp_path / "test.csv", "spend", "t")
    assert model._model.encoder.codings[1].categories == ["north", "south"]
    assert (list(model.feature_names_in_), model.outcome_) == (["x", "region"], "real")
    with pytest.raises(ValueError, match="'t' cannot be a feature"):
        model.fit_file(tmp_path / "test.csv", "spend", "t", features=["t"])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
def test_batches_may_differ_in_their_types(library):
    def rows():
        for at, part in enumerate(np.split(np.arange(20_000), 4)):
            x = DATA.X[part, 0].round().astype([int, float][at % 2])
            table = pd.DataFrame({"x": x, "word": [None, "a", "b", None][at]})
            if library is pd.DataFrame:
                table["code"] = pd.Categorical(part // 2_500)
            yield library(table), DATA.y[part], DATA.treatment[part]

    with warnings.catch_warnings(action="error", category=UserWarning):
        codings = estimator(max_steps=1).fit_batches(rows)._model.encoder.codings
    assert (codings[0].kind, codings[1].categories) == ("numbers", ["a", "b"])
    assert all(len(code.categories) == 8 for code in codings[2:])


SEEDS = itertools.count()


def reshuffled():
    rows = np.random.default_rng(next(SEEDS)).permutation(20_000)
    yield DATA.X[rows], np.arange(20_000) % 3 == 0, np.arange(20_000) % 2


def once(function):
    rows = function()
    return lambda: rows


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (in_batches(2)(), "pass a function"),
        (once(in_batches(2)), "20,000 rows and then 0"),
        (reshuffled, "in the same order"),
        (list, "no rows"),
        (lambda: [DATA.X], "in batch 1, the rows must be a tuple"),
        (lambda: [next(in_batches(4)())], "no treated rows"),
        (lambda: [*in_batches(1)(), *in_batches(1, 1 + DATA.y)()], "differ in their columns"),
        (in_batches(4, np.where(DATA.treatment & DATA.y, -1, 1)), "in batch 4, sample_weight"),
    ],
)
def test_mistakes(source, message):
    with pytest.raises((TypeError, ValueError), match=message):
        estimator().fit_batches(source)
