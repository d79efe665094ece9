"""What earlier releases stored must keep working."""

import json
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import torch

import milift_fast as mf
from milift_fast._migrations import upgraded_model
from milift_fast._models import model_of

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((FIXTURES / "objects_v1.pickle").read_bytes())


def test_a_pickled_estimator_still_predicts(stored):
    model, history, expected = stored["estimator"]
    np.testing.assert_allclose(model.predict(stored["x"]), expected, atol=1e-5)
    assert model.history_ == history


def test_pickled_modules_and_their_weights_still_load(stored):
    x, y, treatment = (torch.tensor(stored[name]) for name in ("x", "y", "treatment"))
    for network, expected in stored["networks"]:
        fresh = type(network)(3, d_hidden=(4, 2))
        fresh.load_state_dict(network.state_dict())
        for module in (network, fresh):
            assert stored["loss"](*module(x), y, treatment).item() == pytest.approx(expected, 1e-4)
    assert len(stored["networks"]) == len(mf.nn.__all__) - 1


def test_pickled_results_still_print(stored):
    for result, printed in stored["results"]:
        assert repr(result) == printed
        assert not any(
            own.flags.writeable for own in vars(result).values() if hasattr(own, "flags")
        )


def test_a_pickled_scorer_s_function_is_still_there(stored):
    assert stored["scorer"] is mf.compat.make_uplift_scorer.__globals__["_score"]


def test_the_second_release_s_pickles_still_predict():
    stored = pickle.loads((FIXTURES / "objects_v2.pickle").read_bytes())
    for model in (stored["estimator"], stored["predictor"]):
        np.testing.assert_allclose(model.predict(stored["rows"]), stored["uplift"], atol=1e-6)
    assert stored["estimator"].history_ == stored["history"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_second_release_s_learners_still_predict_and_pickle_again():
    stored = pickle.loads((FIXTURES / "learners_v2.pickle").read_bytes())
    for learner, expected in stored["learners"].values():
        for model in (learner, pickle.loads(pickle.dumps(learner))):
            np.testing.assert_allclose(model.predict(stored["rows"]), expected, atol=1e-6)
    assert "linear" in str(stored["learners"]["stack"][0])


@pytest.mark.parametrize("path", ["_training.settings\nHistory", "policy._results\nAmount"])
def test_a_retired_path_opens_before_the_package_is_imported(path):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).__name__)"
    pickled_class = f"cmilift_fast.{path}\n.".encode()
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickled_class)
    assert printed.decode().split() == path.split()[1:]


def test_new_pickles_name_only_public_paths_and_the_migrations(stored):
    objects = stored["estimator"], stored["results"]
    words = {str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(objects))}
    assert {word for word in words if word.startswith("milift_fast")} == {
        "milift_fast",
        "milift_fast.policy",
        "milift_fast._migrations",
    }


@pytest.mark.parametrize(("treated", "listed"), [(None, []), ("mail", ["mail"]), (["a"], ["a"])])
def test_format_1_s_options_become_lists(treated, listed):
    path = FIXTURES / "models_v1" / "fit.safetensors"
    assert model_of(path).provenance["options"]["propensity"] == []
    with safetensors.safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["model"])
    description["provenance"]["options"]["treated"] = treated
    upgraded, _ = upgraded_model(description, {}, 1)
    assert upgraded["provenance"]["options"]["treated"] == listed


@pytest.mark.parametrize("name", ["ensemble", "stack", "mailing"])
def test_format_3_still_opens(name):
    recorded = json.loads((FIXTURES / "models_v3" / "predictions.json").read_text())
    predictor = mf.load(FIXTURES / "models_v3" / f"{name}.safetensors")
    np.testing.assert_allclose(predictor.predict(recorded["rows"]), recorded[name], atol=1e-6)
