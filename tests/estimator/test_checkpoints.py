import errno
import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

import milift_fast as mf
from milift_fast._network import batches, checkpoint, fitting, shards, trainer
from milift_fast._network.core_stepper import CoreStepper
from milift_fast.nn import TorchStepper

DATA = mf.datasets.simulate_campaign(3_000)
COLUMNS = DATA.X, DATA.y, DATA.treatment
FIXTURES = Path(__file__).parents[1] / "fixtures"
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
    taken = []

    def interrupted(step):
        def counted(*arguments):
            taken.append(step(*arguments))
            if len(taken) % every == 0:
                raise KeyboardInterrupt
            return taken[-1]

        return counted

    for kind in (CoreStepper, TorchStepper):
        monkeypatch.setattr(kind, "_step", interrupted(kind._step))
    return taken


def assert_same(model, other):
    np.testing.assert_array_equal(model.predict(DATA.X), other.predict(DATA.X))
    assert model.history_ == other.history_


@pytest.mark.parametrize("from_disk", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mil_weight": 1e-3, "bagging": "random"},
        {"architecture": "ganite", "bagging": "random"},
    ],
)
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


def fit_of_the_fixture(path, architecture="tm", mil_weight=0, period=5):
    """Two-valued inputs and given validation rows, which every platform encodes alike."""
    rows = np.arange(64)
    columns = np.where(rows[:, None] % [2, 3] == 0, "a", "b"), rows % period == 0, rows % 7 < 3
    model = mf.UpliftEstimator(architecture, mil_weight, 4, 0, d_hidden=(2,), max_steps=50)
    return model.fit(*columns, validation=columns, checkpoint=path)


def test_format_1_still_resumes(monkeypatch, path):
    shutil.copy(FIXTURES / "fit_v1.checkpoint", path)
    taken = interrupt(monkeypatch, 1_000)
    assert fit_of_the_fixture(path).history_.step == [25, 50]
    assert len(taken) == 25


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_default_resumes_from_each_format(monkeypatch, path, version):
    """Each was stopped 20 steps into the fit without the bag loss, which format 1 runs second."""
    shutil.copy(FIXTURES / f"auto_v{version}.checkpoint", path)
    with pytest.raises(ValueError, match="other rows, options"):
        fit_of_the_fixture(path, "auto", "auto", period=4)
    stored = load_file(path)
    run, begun_from = CoreStepper.run, []

    def recorded(stepper, *arguments):
        begun_from.append(stepper.state())
        return run(stepper, *arguments)

    monkeypatch.setattr(CoreStepper, "run", recorded)
    taken = interrupt(monkeypatch, 1_000)
    model = fit_of_the_fixture(path, "auto", "auto")
    assert model.history_.step[:3] == [20, 40, 50]
    assert len(taken) == 30
    prefix = "run1/stepper" if version == 1 else "run0/stepper"
    for group in ("weights", "averaged"):
        for name, tensor in begun_from[0][group].items():
            np.testing.assert_array_equal(tensor, stored[f"{prefix}/{group}/{name}"])
    for number, moments in begun_from[0]["adam"].items():
        adam = f"{prefix}/adam/{number}" if version == 3 else f"{prefix}/adam{number}"
        for name, moment in moments.items():
            np.testing.assert_array_equal(moment, stored[f"{adam}/{name}"])
    assert safe_open(path, "np").metadata()["milift_format"] == "3"
    assert fit_of_the_fixture(path, "auto", "auto").history_ == model.history_


def test_an_old_checkpoint_keeps_its_own_knots(monkeypatch, path):
    """Those of many rows come from a sample, which was drawn otherwise."""
    monkeypatch.setattr(fitting, "ramp_knots", lambda *_: [[0.0, 0.5, 1.0]] * 4)
    shutil.copy(FIXTURES / "auto_v2.checkpoint", path)
    assert fit_of_the_fixture(path, "auto", "auto").network_.ramps.high.tolist() == [1.0] * 4


def test_a_subclass_with_a_required_argument_fits():
    class Quick(mf.UpliftEstimator):
        def __init__(self, max_steps):
            super().__init__("tm", 0, max_steps=max_steps)

    assert Quick(2).fit(*COLUMNS).history_.step == [2]


def test_a_released_checkpoint_of_unrounded_amounts_and_rare_labels_resumes(monkeypatch, path):
    shutil.copy(FIXTURES / "continuous_v2.checkpoint", path)
    number = np.arange(200)
    X = [{"spent": (n * 37 % 199) ** 1.5 / 7, "tier": f"t{min(n % 25, 3)}"} for n in range(200)]
    taken = interrupt(monkeypatch, 1_000)
    model = mf.UpliftEstimator(d_hidden=(2, 2), max_steps=40, random_state=0)
    model.fit(X, number % 3 == 0, number % 2, checkpoint=path)
    assert (len(taken), model.history_.step) == (20, [20, 40])
