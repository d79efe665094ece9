"""Wide files, the cost of looking for drift, its false alarms, and damaged stored files."""

import contextlib
import json
import resource
import time
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import milift_fast as mf
from milift_fast import _core
from milift_fast._cli import main
from milift_fast._io import Source
from milift_fast._models.storage import _FORMAT
from milift_fast._tasks import scoring
from tests.reference.drifting import BREAKS, SHIFTS, customers, false_alarms, shares_stopped

FUZZ_SECONDS = 120


def test_time_per_column(report, tmp_path):
    seconds = {}
    for width in (50, 50, 1_000, 2_000):
        values = np.random.default_rng(0).normal(size=(100, width))
        pd.DataFrame(values).add_prefix("x").to_csv(tmp_path / "a.csv", index=False)
        start, table = time.perf_counter(), Source(tmp_path / "a.csv")
        found = table.read(table.fields(table.kinds(table.names))).to_frame()
        seconds[f"{width:,} columns"] = f"{1e3 * (time.perf_counter() - start) / width:.1f} ms"
        np.testing.assert_array_equal(found, values)
    report("Reading 100 rows of CSV, per column", **seconds)


@pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")
def test_the_cost_of_drift(race, tmp_path):
    random = np.random.default_rng(0)
    model = mf.UpliftEstimator().fit(customers(random, 5_000), *random.integers(2, size=(2, 5_000)))
    model.save(tmp_path / "m")
    customers(random, 1_000_000).to_parquet(tmp_path / "a.parquet")

    def predict():
        main(
            f"predict {tmp_path}/m {tmp_path}/a.parquet --out {tmp_path}/b.parquet".split(),
            standalone_mode=False,
        )
        return (tmp_path / "b.parquet").stat().st_size

    def unwatched():
        with mock.patch.object(scoring, "DRIFT_ROWS", 0):
            return predict()

    ours, theirs = race("milift predict, 1M rows", predict, "without drift", unwatched, goal=0.91)
    assert ours == theirs


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")
@pytest.mark.parametrize("sizes", [(200, 10_000), (1_000, 50), (5_000, 5_000)])
def test_false_alarms_of_drift(report, sizes):
    share = false_alarms(1_000, *sizes)
    report(
        "Fresh samples with a finding of drift",
        trained_on=sizes[0],
        new_rows=sizes[1],
        share=f"{share:.1%}",
    )
    assert share < 0.01


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::milift_fast.DataWarning")
@pytest.mark.parametrize("sizes", [(500, 5_000), (5_000, 300), (5_000, 5_000)])
def test_lists_stopped_by_drift(report, sizes):
    shares = shares_stopped(40, *sizes)
    of_shifts = np.mean([shares[name] for name in SHIFTS])
    of_breaks = np.mean([shares[name] for name in BREAKS])
    report(
        "Next months' files from which no list is made",
        trained_on=sizes[0],
        new_rows=sizes[1],
        shifted=f"{of_shifts:.1%}",
        broken=f"{of_breaks:.1%}",
        missed=", ".join(name for name in BREAKS if shares[name] < 0.9) or "none",
    )
    assert of_shifts < 0.01
    assert of_breaks > 0.85


def damaged_bytes(content, random):
    content = bytearray(content)
    for _ in range(random.integers(1, 5)):
        at = random.integers(len(content) if random.random() < 0.5 else min(len(content), 160))
        pieces = random.bytes(random.integers(9)), b"\xff" * 8, b"\0" * 8
        content[at : at + random.choice([0, 1, 8, 8, 8])] = pieces[random.integers(3)]
    return bytes(content)


def damaged_json(value, random):
    if isinstance(value, dict | list) and value and random.random() < 0.93:
        key = (
            list(value)[random.integers(len(value))]
            if isinstance(value, dict)
            else random.integers(len(value))
        )
        value = value.copy()
        value[key] = damaged_json(value[key], random)
        return value
    odd = [None, -1, 0, 2**31, 2**70, 1e308, float("nan"), "", "x", [], {}, [10**9] * 3, True]
    return odd[random.integers(len(odd))]


def fuzz(report, name, attempt):
    """Only a `ValueError` may come of it. A panic is not even an `Exception`."""
    random, seconds, n_opened = np.random.default_rng(0), [0.0], 0
    before, end = (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        time.monotonic() + FUZZ_SECONDS,
    )
    while (start := time.monotonic()) < end:
        with contextlib.suppress(ValueError):
            attempt(random)
            n_opened += 1
        seconds.append(time.monotonic() - start)
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
    figures = {"slowest": f"{max(seconds):.2f} s", "memory_growth": f"{growth:.0f} MB"}
    report(
        "Damaged files, with their checksums mended",
        parser=name,
        tried=len(seconds),
        opened=n_opened,
        **figures,
    )
    assert 0 < n_opened < len(seconds)
    assert growth < 500


@pytest.mark.long
def test_fuzz_the_stream_state(report):
    y, score, arm, states = *np.random.default_rng(0).random((3, 40)), []
    for outcome in (y, y > 0.5):
        (stream := mf.StreamingAUUC()).update(outcome, score, arm > 0.5)
        states.append(stream.__getstate__()["state"][:-4])

    def attempt(random):
        content = damaged_bytes(states[random.integers(2)], random)
        stream = _core.Stream.from_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
        (
            _core.evaluate(stream),
            stream.error_bound(),
            stream.merge(_core.Stream.from_bytes(stream.to_bytes())),
        )

    fuzz(report, "stream state", attempt)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
def test_fuzz_the_model_header(report):
    stored = []
    for path in sorted(Path(__file__).parents[1].glob("tests/fixtures/models_v2/*.safetensors")):
        with safetensors.safe_open(path, "numpy") as file:
            stored.append((json.loads(file.metadata()["model"]), safetensors.numpy.load_file(path)))
    mf.UpliftEstimator.load(path)  # so that loading torch is not counted

    def attempt(random):
        description, tensors = stored[random.integers(len(stored))]
        content = _FORMAT.to_bytes(damaged_json(description, random), tensors)
        predictor = mf.Predictor(
            content if random.random() < 0.9 else damaged_bytes(content, random)
        )
        with contextlib.suppress(TypeError):  # of a column whose kind was changed
            predictor.predict_one({"a": 1.0, "plan": "plus"})

    fuzz(report, "model header", attempt)
