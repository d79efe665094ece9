import errno
import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import milift_fast as mf
from milift_fast._network import batches, checkpoint, shards, trainer
from milift_fast._network.stepper import Stepper

DATA = mf.datasets.simulate_campaign(3_000)
COLUMNS = DATA.X, DATA.y, DATA.treatment
SMALL = {"d_hidden": (4,), "batch_size": 256, "random_state": 0}

KILLED_FIT = f"""
import sys, milift_fast as mf
from milift_fast._network import checkpoint
checkpoint.SECONDS_BETWEEN_SAVES = 0
data = mf.datasets.simulate_campaign(3_000)
model = mf.UpliftEstimator("tm", max_steps=1_000, patience=99, **{SMALL})
model.fit(data.X, data.y, data.treatment, checkpoint=sys.argv[1]).save(sys.argv[2])
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    return tmp_path / "fit.checkpoint"


def interrupt(monkeypatch, every):
    """Ctrl-C in the middle of every so many steps. Returns the steps taken."""
    step, count, taken = Stepper._step, itertools.count(1), []

    def interrupted(stepper, batch):
        taken.append(step(stepper, batch))
        if next(count) % every == 0:
            raise KeyboardInterrupt
        return taken[-1]

    monkeypatch.setattr(Stepper, "_step", interrupted)
    return taken


def assert_same(model, other):
    np.testing.assert_array_equal(model.predict(DATA.X), other.predict(DATA.X))
    assert model.history_ == other.history_


@pytest.mark.parametrize("from_disk", [False, True])
@pytest.mark.parametrize("options", [{}, {"architecture": "ganite", "bagging": "random"}])
def test_an_interrupted_fit_ends_on_the_same_model(monkeypatch, path, options, from_disk):
    monkeypatch.setattr(trainer, "_STRIDE", 7)
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 1_000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 60_000)
    weight = 1 + DATA.y

    def fit(**saving):
        model = mf.UpliftEstimator(max_steps=45, **SMALL, **options)
        if from_disk:
            return model.fit_batches(lambda: [(*COLUMNS, weight)], **saving)
        return model.fit(*COLUMNS, sample_weight=weight, **saving)

    unbroken, taken = fit(), interrupt(monkeypatch, 25)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint=path)
    assert_same(fit(checkpoint=path), unbroken)
    assert len(taken) <= 45 + 2 * 5 + 2 * 7


def test_a_fit_killed_at_arbitrary_moments(tmp_path):
    path, saved = tmp_path / "fit.checkpoint", tmp_path / "model"
    command = [sys.executable, "-c", KILLED_FIT, path, saved]
    for delay in np.random.default_rng(0).uniform(0, 0.4, 2):
        before = path.exists() and path.stat().st_mtime_ns
        with subprocess.Popen(command) as process:
            while process.poll() is None and (path.exists() and path.stat().st_mtime_ns) == before:
                time.sleep(0.01)
            time.sleep(delay)
            process.kill()
    assert path.exists()
    assert not saved.exists()
    model = mf.UpliftEstimator("tm", max_steps=1_000, patience=99, **SMALL)
    resumed = mf.UpliftEstimator(**model.get_params()).fit(*COLUMNS, checkpoint=path)
    assert_same(resumed, model.fit(*COLUMNS))


def test_a_full_disk_spares_the_last_checkpoint_and_its_seed(monkeypatch, path):
    write, count = Path.write_bytes, itertools.count()

    def filling(file, content):
        if next(count) == 1:
            write(file, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, content)

    monkeypatch.setattr(Path, "write_bytes", filling)
    model = mf.UpliftEstimator("tm", 0, max_steps=60, **SMALL | {"random_state": None})
    with pytest.raises(OSError, match=r"No space left.*goes on from the last checkpoint"):
        model.fit(*COLUMNS, checkpoint=path)
    assert list(path.parent.iterdir()) == [path]
    seed = model.fit(*COLUMNS, checkpoint=path)._model.recipe.seed
    assert_same(
        model, mf.UpliftEstimator(**model.get_params() | {"random_state": seed}).fit(*COLUMNS)
    )


def test_another_fit_s_checkpoint_is_refused_and_kept(path):
    model = mf.UpliftEstimator("tm", 0, max_steps=5, **SMALL).fit(*COLUMNS, checkpoint=path)
    content = path.read_bytes()
    with pytest.raises(ValueError, match="other rows, options"):
        model.fit(DATA.X, np.roll(DATA.y, 1), DATA.treatment, checkpoint=path)
    with pytest.raises(ValueError, match="other rows, options"):
        model.set_params(learning_rate=0.1).fit(*COLUMNS, checkpoint=path)
    assert path.read_bytes() == content
    model.save(path)
    for wrong in (path.read_bytes(), content[:-1], content[:-1] + bytes([content[-1] ^ 1])):
        path.write_bytes(wrong)
        with pytest.raises(ValueError, match="not a milift_fast checkpoint"):
            model.fit(*COLUMNS, checkpoint=path)


def fit_of_the_fixture(path, architecture="tm", mil_weight=0):
    """Two-valued inputs and given validation rows, which every platform encodes alike."""
    rows = np.arange(64)
    columns = np.where(rows[:, None] % [2, 3] == 0, "a", "b"), rows % 5 == 0, rows % 7 < 3
    model = mf.UpliftEstimator(architecture, mil_weight, 4, 0, d_hidden=(2,), max_steps=50)
    return model.fit(*columns, validation=columns, checkpoint=path)


def test_format_1_still_resumes(monkeypatch, path):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "fit_v1.checkpoint", path)
    taken = interrupt(monkeypatch, 1_000)
    assert fit_of_the_fixture(path).history_.step == [25, 50]
    assert len(taken) == 25


@pytest.mark.parametrize(("version", "n_steps_left"), [(1, 30), (2, 30 + 2 * 5)])
def test_the_default_resumes_from_each_format(monkeypatch, path, version, n_steps_left):
    """Each was stopped 20 steps into the fit without the bag loss, which format 1 runs second."""
    shutil.copy(Path(__file__).parents[1] / "fixtures" / f"auto_v{version}.checkpoint", path)
    taken = interrupt(monkeypatch, 1_000)
    assert fit_of_the_fixture(path, "auto", "auto").history_.step[:3] == [20, 40, 50]
    assert len(taken) == n_steps_left


def test_a_subclass_with_a_required_argument_fits():
    class Quick(mf.UpliftEstimator):
        def __init__(self, max_steps):
            super().__init__("tm", 0, max_steps=max_steps)

    assert Quick(2).fit(*COLUMNS).history_.step == [2]
