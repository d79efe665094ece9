"""Two processes under torchrun. This file is also the script that they run."""

import dataclasses
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._data import Rows
from milift_fast._network import EncodedRows, Ranks, parameters
from milift_fast._network.core_stepper import CoreStepper
from milift_fast._network.initialisation import initial_tensors
from milift_fast._network.ramps import ramp_knots

DATA, NEW = (mf.datasets.simulate_campaign(12_000, random_state=seed) for seed in (0, 1))
ROWS = DATA.X, DATA.y, DATA.treatment


def torchrun(*arguments, cwd=None):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    return subprocess.run(
        [*command, *arguments], cwd=cwd, check=True, timeout=600, text=True, stdout=subprocess.PIPE
    ).stdout


def estimator(architecture="auto", **options):
    return mf.UpliftEstimator(architecture, **{"mil_weight": 0, "max_steps": 40} | options)


def message_of(work):
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            work()
    except (UserWarning, ValueError) as error:
        return str(error)
    return "no message"


def moments_after_a_step(ranks, batch):
    rows = EncodedRows.of(DATA.X, Rows(DATA.y, DATA.treatment))
    recipe = parameters.recipe_of(estimator(), 0, n_rows=rows.n_rows, n_columns=10)
    recipe = dataclasses.replace(recipe, knots=ramp_knots(rows.x, 4, seed=0))
    stepper = CoreStepper(initial_tensors(rows, recipe, True), recipe, True, ranks)
    stepper.run(rows, [batch], 0)
    return stepper.state()["adam"]


def on_each_rank(rank, folder):
    from milift_fast._network import batches, checkpoint, fitting, shards

    # Unequal shares, and one rank has control rows only.
    own = ((DATA.treatment == 0) & (DATA.X[:, 0] > 0)) == rank
    ours, found = [column[own] for column in ROWS], {}
    stream = mf.StreamingAUUC()
    stream.update(ours[1], DATA.effect[own], ours[2])
    total = [stream.merged_across_ranks() for _ in range(2)][-1]
    found["auuc"], found["unmerged"] = total.compute(), message_of(stream.compute)
    found["merged"], found["twice"] = map(message_of, (total.compute, total.merged_across_ranks))

    batches.SAMPLE_ROWS, shards.SHARD_BYTES = 4_000, 200_000
    model = estimator(mil_weight="auto", max_steps=None, patience=1, random_state=0)
    found["default"] = model.fit(*ours, distributed=True)
    some = [column[: 3_000 * rank] for column in ROWS]
    found["ganite"] = estimator("ganite", mil_weight=1e-3).fit(
        *some, validation=ours, distributed=True
    )
    with Ranks.joined(True) as ranks:
        found["mean"] = ranks.mean([np.float32([rank, 2]), np.float32([4 * rank])])
        found["moments"] = moments_after_a_step(ranks, np.arange(100) + 100 * rank)
    found["unlike"] = message_of(lambda: estimator(patience=1 + rank).fit(*ours, distributed=True))
    bad = ours[0], ours[1], ours[2] + 2 * rank
    found["bad row"] = message_of(lambda: estimator().fit(*bad, distributed=True))

    def fit(**saving):
        model = estimator(random_state=0)
        return model.fit_file(folder / "rows.parquet", "y", "t", distributed=True, **saving)

    found["unbroken"], step = fit(), CoreStepper._step
    # To torch this is the CPU, but to the trainer it is another device.
    with mock.patch.object(fitting, "checked_device", return_value="cpu:0"):
        found["in torch"] = fit()

    def interrupted(self, part, batch, number):
        if number == 30:
            raise ValueError("stopped")
        return step(self, part, batch, number)

    checkpoint.SECONDS_BETWEEN_SAVES, CoreStepper._step = 0, interrupted
    found["stopped"] = message_of(lambda: fit(checkpoint=folder / "checkpoint"))
    CoreStepper._step = step
    return found | {"resumed": fit(checkpoint=None if rank else folder / "checkpoint")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    table = pd.DataFrame(DATA.X).add_prefix("x").assign(y=DATA.y, t=DATA.treatment)
    table.to_parquet(folder / "rows.parquet")
    return folder


@pytest.fixture(scope="module")
def found(folder):
    torchrun(__file__, folder)
    return [pickle.loads((folder / str(rank)).read_bytes()) for rank in (0, 1)]


def test_streams_merge_each_row_once(found):
    stream = mf.StreamingAUUC()
    stream.update(DATA.y, DATA.effect, DATA.treatment)
    for own in found:
        assert own["auuc"] == stream.compute() == stream.merged_across_ranks().compute()
        assert "only this rank's rows" in own["unmerged"]
        assert own["merged"] == "no message"
        assert "counted again" in own["twice"]


@pytest.mark.parametrize("name", ["default", "ganite", "resumed"])
def test_ranks_end_on_one_model(found, name):
    first, second = (own[name] for own in found)
    assert first.history_ == second.history_
    np.testing.assert_array_equal(first.predict(NEW.X), second.predict(NEW.X))


def test_a_step_of_two_ranks_is_one_step_on_the_rows_of_both(found):
    alone = moments_after_a_step(Ranks(), np.arange(200))
    for own in found:
        assert [vector.tolist() for vector in own["mean"]] == [[0.5, 2], [2]]
        for number, moments in own["moments"].items():
            np.testing.assert_allclose(moments["exp_avg"], alone[number]["exp_avg"], atol=1e-7)


def test_ranks_train_alike_in_torch_and_in_the_core(found):
    in_torch, in_the_core = (found[0][name].predict(NEW.X) for name in ("in torch", "unbroken"))
    assert not np.array_equal(in_torch, in_the_core)
    np.testing.assert_allclose(in_torch, in_the_core, atol=1e-4)


def test_two_ranks_stop_early_and_learn_as_much_as_one(found):
    shared, alone = found[0]["default"], estimator(max_steps=None, random_state=0).fit(*ROWS)
    assert shared.history_.step[-1] < 2_000
    ours, theirs = (np.corrcoef(own.predict(NEW.X), NEW.effect)[0, 1] for own in (shared, alone))
    assert ours > theirs - 0.05 > 0.5


def test_one_rank_s_bad_row_stops_both(found):
    assert "on rank 1, in batch 1, treatment must be" in found[0]["bad row"]
    assert "treatment must be" in found[1]["bad row"]
    assert all("same parameters" in own["unlike"] for own in found)


def test_ranks_resume(found):
    assert found[0]["stopped"] == "stopped"
    np.testing.assert_array_equal(
        *(found[0][own].predict(NEW.X) for own in ("resumed", "unbroken"))
    )


def test_one_rank_speaks_for_the_command(folder):
    line = "-m milift_fast fit rows.parquet --outcome y --treatment t --max-steps 40 --out m.model"
    assert torchrun(*line.split(), cwd=folder).count("better than random") == 1
    assert mf.UpliftEstimator.load(folder / "m.model").n_features_in_ == 10


def test_a_missing_process_group_is_named():
    with pytest.raises(ValueError, match="init_process_group"):
        estimator().fit(*ROWS, distributed=True)


if __name__ == "__main__":
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, folder = dist.get_rank(), Path(sys.argv[1])
    (folder / str(rank)).write_bytes(pickle.dumps(on_each_rank(rank, folder)))
    dist.destroy_process_group()
