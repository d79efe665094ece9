import datetime
import inspect
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import milift_fast as mf
from milift_fast._models import complete_options
from milift_fast._models.storage import _FORMAT
from tests.estimator.tables import quick, untidy

X, Y, TREATMENT = untidy()
PLAIN = ["amount", "visits", "member", "consent", "city", "tier"]
RELEASED = Path(__file__).parents[1] / "fixtures" / "models_v1"


def records(table):
    return table.astype(object).where(table.notna(), None).to_dict("records")


@pytest.fixture(scope="module")
def model():
    return quick(max_steps=40).fit(X, Y, TREATMENT)


@pytest.fixture(scope="module")
def plain():
    """Of the columns that JSON can hold, whose records never leave the core."""
    return quick(max_steps=40).fit(X[PLAIN], Y, TREATMENT).to_predictor()


def test_every_way_in_gives_the_estimator_s_numbers(model, tmp_path):
    model.save(tmp_path / "model")
    predictor, expected = mf.load(tmp_path / "model"), model.predict(X)
    assert np.ptp(expected) > 0
    for rows in (X, X[X.columns[::-1]].assign(other=1), records(X)):
        np.testing.assert_array_equal(predictor.predict(rows), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(predictor)).predict(X), expected)
    np.testing.assert_array_equal(predictor.predict_outcomes(X), model.predict_outcomes(X))
    for record, uplift in zip(records(X[:50]), expected, strict=False):
        assert predictor.predict_one(record) == model.predict_one(record) == uplift
        assert predictor.predict(record).tolist() == [uplift]
    assert predictor.predict([]).shape == (0,)


def test_a_dict_is_one_row_and_is_read_by_name(plain):
    (record,) = records(X[PLAIN][:1])
    assert plain.predict(record | {"tags": [1, 2, 3]}).tolist() == [plain.predict_one(record)]
    nameless = quick().fit(X[["visits", "amount"]].to_numpy(float), Y, TREATMENT).to_predictor()
    with pytest.raises(ValueError, match="X lacks 'x0'"):
        nameless.predict_one({"x1": 1.0, "id": 2.0})
    assert nameless.predict([{"id": 7, "x1": 1, "x0": 2}]) == nameless.predict([[2, 1]])


def test_categories_that_are_not_text_keep_their_released_names():
    table = pd.DataFrame({"band": pd.cut(X["visits"].astype(float), [-1, 2, 99])})
    table["code"] = pd.Categorical(2**60 + np.arange(len(X)) % 2)
    model = quick(max_steps=40).fit(table, Y, TREATMENT)
    assert model._model.encoder.codings[0].categories == ["(-1.0, 2.0]", "(2.0, 99.0]"]
    record = {"band": "(2.0, 99.0]", "code": 2**60 + 1}
    assert model.predict_one(record) == model.predict(pd.DataFrame([record]).astype("category"))[0]


def test_a_user_s_changes_to_the_module_show_in_predictions():
    model = quick(max_steps=40).fit(X, Y, TREATMENT)
    model.network_.effect.register_forward_hook(lambda *hooked: hooked[-1] + 1)
    assert (model.predict(X) > model.to_predictor().predict(X)).all()


def test_asking_for_the_module_moves_no_prediction_and_a_refit_drops_it():
    model = quick(max_steps=40).fit(X, Y, TREATMENT)
    before = model.predict(X)
    module = model.network_
    assert model.network_ is module
    np.testing.assert_array_equal(model.predict(X), before)
    assert model.fit(X, Y, TREATMENT).network_ is not module


def test_the_ensemble_s_options_are_its_module_s_defaults():
    parameters = inspect.signature(mf.nn.Ensemble).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert complete_options("ensemble", None).items() <= defaults.items()


def test_the_default_estimator_loads_torch_only_for_its_module(tmp_path):
    code = """
import pickle, sys
import milift_fast as mf
data = mf.datasets.simulate_campaign(600)
mf.UpliftEstimator(max_steps=5).fit(data.X, data.y, data.treatment).save(sys.argv[1])
model = pickle.loads(pickle.dumps(mf.UpliftEstimator.load(sys.argv[1])))
model.score(data.X, data.y, data.treatment)
print({"torch", "sklearn.ensemble", "sklearn.linear_model", "sklearn.pipeline"} & set(sys.modules))
print(type(model.network_).__name__)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert printed.split() == ["set()", "Ensemble"]


def answer(function, *arguments):
    try:
        return np.ravel(function(*arguments)).tolist()
    except (TypeError, ValueError) as error:
        return repr(error)


CELLS = st.one_of(
    st.sampled_from([None, True, "Köln", "gold", "unseen", "", "3", 10**30, np.float32(2), [1]]),
    st.sampled_from([datetime.date(2020, 1, 1), pd.NA, np.int64(3), np.str_("iron")]),
    st.floats(),
    st.integers(-9, 9),
)


@settings(max_examples=200)
@given(st.sampled_from(records(X[PLAIN][:20])), st.sampled_from(PLAIN), CELLS, st.booleans())
def test_a_record_gets_what_its_row_gets_in_a_table(plain, record, name, cell, is_absent):
    record = record | {name: cell}
    if is_absent:
        del record[name]
    table = pd.DataFrame([record], dtype=object)
    assert answer(plain.predict_one, record) == answer(plain.predict, table)


def test_a_bad_record_s_column_is_named(plain):
    (record,) = records(X[PLAIN][:1])
    with pytest.raises(TypeError, match="'amount' held numbers in training but holds text"):
        plain.predict_one(record | {"amount": "12 kg"})
    with pytest.raises(ValueError, match="lacks 'city'"):
        plain.predict_one({name: cell for name, cell in record.items() if name != "city"})
    with pytest.raises(TypeError, match="pass a dict"):
        plain.predict_one([1, 2])


def test_threads_share_a_predictor(plain):
    table = pd.concat([X[PLAIN]] * 10)
    calls = [
        (plain.predict, table),
        *((plain.predict_one, one) for one in records(table[:20])),
    ] * 20
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda call: answer(*call), calls))
    assert found == [answer(*call) for call in calls]


@pytest.mark.parametrize("architecture", ["ensemble", "tarnet", "ganite"])
def test_released_models_predict_as_before(architecture):
    recorded = json.loads((RELEASED / "predictions.json").read_text())
    rows = pd.DataFrame(recorded["rows"]).astype({"joined": "datetime64[s]"})
    found = mf.load(RELEASED / f"{architecture}.safetensors").predict_outcomes(rows)
    np.testing.assert_allclose(found, recorded[architecture], atol=1e-5)


def test_serving_loads_nothing_but_numpy_and_safetensors():
    recorded = json.loads((RELEASED / "predictions.json").read_text())
    rows = records(pd.DataFrame(recorded["rows"]).astype({"joined": "datetime64[s]"}))
    for row in rows:
        row["joined"] = row["joined"] and row["joined"].to_pydatetime()
    code = f"""
import pickle, sys
before = set(sys.modules)
import milift_fast as mf
predictor, rows = mf.load({str(RELEASED / "ensemble.safetensors")!r}), pickle.load(sys.stdin.buffer)
found = predictor.predict(rows).tolist(), [predictor.predict_one(row) for row in rows]
loaded = {{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names
pickle.dump((found, loaded), sys.stdout.buffer)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(rows))
    found, loaded = pickle.loads(printed)
    assert loaded == {"milift_fast", "numpy", "safetensors"}
    np.testing.assert_allclose(found, [np.subtract(*recorded["ensemble"])] * 2, atol=1e-5)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 6)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", ["ensemble", "stack", "mailing"])
@settings(max_examples=400)
@given(st.data())
def test_a_forged_file_with_a_true_checksum_never_panics(plain, name, data):
    if name == "ensemble":
        content = plain._content
        rows = records(X[PLAIN][:3])
    else:
        content = (RELEASED.with_name("models_v3") / f"{name}.safetensors").read_bytes()
        rows = [{"a": 1.0, "plan": "plus"}]
    stored, tensors, _ = _FORMAT.from_bytes(content, "", lambda *parts: parts)
    if data.draw(st.booleans()):
        *parents, last = data.draw(st.sampled_from(list(places(stored))[1:]))
        holder = stored
        for key in parents:
            holder = holder[key]
        holder[last] = data.draw(st.sampled_from([None, [], -1, 2**70, "x", np.nan, [1, 0], {}]))
    else:
        name = data.draw(st.sampled_from(sorted(tensors)))
        changes = [np.ravel, np.transpose, np.negative, np.flip, np.float64, np.zeros_like]
        changes += [lambda a: np.atleast_1d(a)[1:], lambda a: np.atleast_1d(a)[..., :0]]
        changes += [
            lambda a: a + np.int64(2**40),
            lambda a: a + 1,
            lambda a: np.full(a.shape, np.nan, np.float32),
        ]
        tensors[name] = data.draw(st.sampled_from(changes))(tensors[name])
    try:
        predictor = mf.Predictor(_FORMAT.to_bytes(stored, tensors))
    except ValueError as error:
        refusal = str(error)
    else:  # a panic is no `TypeError` or `ValueError`
        refusal = "damaged"
        assert answer(predictor.predict_one, rows[0]) or answer(predictor.predict, rows)
    assert "damaged" in refusal
