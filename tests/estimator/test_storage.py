import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import milift_fast as mf
from tests.estimator.tables import quick, untidy

X, Y, TREATMENT = untidy()
FIXTURES = Path(__file__).parents[1] / "fixtures"
ARCHITECTURES = ["tm", "ddr", "sdr", "tarnet", "cfr", "ganite", "ensemble"]


@pytest.fixture
def saved(tmp_path):
    quick().fit(X, Y, TREATMENT).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("scale", [1, 12.5])
def test_a_loaded_model_is_the_same_model(tmp_path, architecture, scale):
    model = quick(architecture=architecture, bag_size=np.int64(8)).fit(X, scale * Y, TREATMENT)
    model.save(str(tmp_path / "model"))
    random_state = torch.get_rng_state()
    for loaded in (mf.UpliftEstimator.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(loaded.predict_outcomes(X), model.predict_outcomes(X))
        assert loaded.get_params() == model.get_params()
        assert loaded.history_ == model.history_
        assert list(loaded.feature_names_in_) == list(X)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_predictor_s_file_opens_as_an_estimator(tmp_path):
    model = quick(random_state=np.random.RandomState(0)).fit(X, Y, TREATMENT)
    model.to_predictor().save(tmp_path / "model")
    loaded = mf.UpliftEstimator.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.fit(X, Y, TREATMENT).predict(X), model.predict(X))


def test_an_unfitted_estimator_pickles():
    assert pickle.loads(pickle.dumps(quick())).get_params() == quick().get_params()


def test_damaged_files_are_refused(saved):
    content = saved.read_bytes()
    for damaged in (
        b"",
        content[:100],
        content[:-1],
        content[:-1] + bytes([content[-1] ^ 1]),
        content.replace(b"gold", b"cold"),
        pickle.dumps(quick()),
        safetensors.torch.save({"weight": torch.zeros(1)}),
    ):
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match="model is damaged, or is not a milift_fast model"):
            mf.UpliftEstimator.load(saved)


def test_a_newer_file_is_refused(saved):
    saved.write_bytes(saved.read_bytes().replace(b'"milift_format":"3"', b'"milift_format":"4"'))
    with pytest.raises(ValueError, match="format 4, newer than 3; upgrade"):
        mf.UpliftEstimator.load(saved)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        quick(random_state=1).fit(X, Y, TREATMENT).save(saved)
    assert list(saved.parent.iterdir()) == [saved]
    assert saved.read_bytes() == before


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_format_1_still_opens(architecture):
    recorded = json.loads((FIXTURES / "models_v1" / "predictions.json").read_text())
    rows = pd.DataFrame(recorded["rows"]).astype({"joined": "datetime64[s]"})
    model = mf.UpliftEstimator.load(FIXTURES / "models_v1" / f"{architecture}.safetensors")
    np.testing.assert_allclose(model.predict_outcomes(rows), recorded[architecture], atol=1e-5)
