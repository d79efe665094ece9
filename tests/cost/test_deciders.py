import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import milift_fast as mf
from examples.donor_mailing import past_mailing
from milift_fast._data import Table
from milift_fast._models import model_of
from milift_fast.cost import DirectDecision, HeckmanRegressor, MetaCost, SmoothedTree
from tests.estimator.tables import untidy

MAILING = X, RESPONDED, AMOUNT = past_mailing(4_000, seed=0)
NUMBERS = X[["last_gift", "months_silent"]]
LINEAR = {"probability_model": LogisticRegression(), "amount_model": LinearRegression()}
MODELS = [
    DirectDecision(0.68, **LINEAR, random_state=0),
    DirectDecision(
        0.68, amount_model=HeckmanRegressor(), probability_model=SmoothedTree(), random_state=0
    ),
    MetaCost(0.68, amount_model=LinearRegression(), random_state=0),
    HeckmanRegressor(random_state=0),
    HeckmanRegressor(method="two_step"),
]


def self_selected(n_rows=40_000):
    """The amount is `5 + 2 * x0`, plus noise that also makes people respond."""
    random = np.random.default_rng(0)
    x, (keen, noise) = random.normal(size=(n_rows, 2)), random.normal(size=(2, n_rows))
    responded = x.sum(1) + keen > 0.5
    return x, responded, np.where(responded, 5 + 2 * x[:, 0] + 2 * keen + noise, np.nan)


def test_heckman_removes_the_bias_that_least_squares_keeps():
    x, responded, amount = self_selected()
    assert LinearRegression().fit(x[responded, :1], amount[responded]).coef_[0] < 1.5
    classical = HeckmanRegressor(method="two_step", amount_features=[0]).fit(x, responded, amount)
    found = classical.intercept_, *classical.coef_, classical.correction_coef_
    assert found == pytest.approx((5, 2, 2), abs=0.08)
    assert classical.probit_ == pytest.approx([-0.5, 1, 1], abs=0.03)
    paper = HeckmanRegressor(probability_model=LogisticRegression(), amount_features=[0])
    assert paper.fit(x, responded, amount).coef_[0] == pytest.approx(2, abs=0.1)
    for model in (classical, paper):
        assert model.predict(x[responded]).mean() == pytest.approx(np.nanmean(amount), abs=0.01)


def test_heckman_s_weights_are_repeated_rows():
    data, copies = self_selected(600), np.arange(600) % 3
    weighted = HeckmanRegressor(method="two_step").fit(*data, copies)
    repeated = HeckmanRegressor(method="two_step").fit(*(c.repeat(copies, axis=0) for c in data))
    np.testing.assert_allclose(weighted.predict(data[0]), repeated.predict(data[0]), atol=1e-3)


class Recorder(LinearRegression):
    def fit(self, X, y):
        self.last_input_ = X[:, -1]
        return super().fit(X, y)


def test_the_correcting_probability_is_out_of_fold():
    memoriser, data = SmoothedTree(m=0), self_selected(2_000)
    direct = DirectDecision(probability_model=memoriser, amount_model=Recorder()).fit(*data)
    heckman = HeckmanRegressor(Recorder(), probability_model=memoriser).fit(*data)
    # In its own fold, this tree would give every responder a chance of 1.
    assert 0.5 < direct.amount_model_.last_input_.mean() < 0.8
    assert 0.5 < heckman.regressor_.last_input_.mean() < 0.8


def test_the_direct_rule_with_one_cost_or_many():
    model = DirectDecision(0.68, **LINEAR).fit(*MAILING)
    revenue, cost = model.predict_proba(X)[:, 1] * model.predict_amount(X), np.linspace(0, 2, 4_000)
    np.testing.assert_array_equal(model.expected_profit(X), revenue - 0.68)
    np.testing.assert_array_equal(model.predict(X, cost=cost), revenue > cost)
    assert model.score(*MAILING, cost=cost) == pytest.approx(
        np.mean((revenue > cost) * (AMOUNT - cost))
    )
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(TypeError, match="cost is missing"):
        model.set_params(cost=None).predict(X)


def test_the_amount_model_sees_chosen_columns_on_their_own_scale():
    model = DirectDecision(**LINEAR, amount_features=["last_gift"], correction=False).fit(*MAILING)
    plain = LinearRegression().fit(X.loc[RESPONDED, ["last_gift"]], AMOUNT[RESPONDED])
    np.testing.assert_allclose(model.predict_amount(X), plain.predict(X[["last_gift"]]), rtol=1e-5)


def test_weights_undo_the_sampling_of_non_responders():
    kept = RESPONDED | (np.arange(4_000) % 4 == 0)
    model = DirectDecision(0.68, random_state=0)
    model.fit(X[kept], RESPONDED[kept], AMOUNT[kept], np.where(RESPONDED, 1, 4)[kept])
    assert model.expected_revenue(X).mean() == pytest.approx(AMOUNT.mean(), rel=0.15)


@pytest.mark.parametrize("kind", [DirectDecision, MetaCost])
def test_raw_tables_match_by_name(kind):
    table, responded, _ = untidy()
    amount = pd.array(np.where(responded, np.arange(1, 601), None), "Int64")
    model = kind(150, **LINEAR).fit(table, responded, amount)
    contact = model.predict(table)
    assert 0 < contact.mean() < 1
    np.testing.assert_array_equal(model.predict(pl.from_pandas(table.iloc[:, ::-1])), contact)
    with pytest.raises(ValueError, match="lacks 'city'"):
        model.predict(table.drop(columns="city"))


def test_metacost_relabels_with_observed_amounts_and_each_row_s_cost():
    cost = np.where(X["channel"] == "web", 0.05, 1.5)
    direct = DirectDecision(**LINEAR, correction=False).fit(*MAILING)
    revenue = direct.predict_proba(X)[:, 1] * np.where(RESPONDED, AMOUNT, direct.predict_amount(X))
    model = MetaCost(**LINEAR).fit(*MAILING, cost=cost)
    np.testing.assert_array_equal(model.labels_, revenue > cost)
    assert (model.predict(X) == model.labels_).mean() > 0.9


def test_metacost_s_votes_miss_rare_responders():
    calibrated, mean, votes = (
        MetaCost(0.68, **LINEAR, source=source, random_state=0).fit(*MAILING).predict(X)
        for source in ("calibrated", "mean", "votes")
    )
    assert 0.9 < (calibrated == mean).mean() < 1
    assert votes.mean() < 0.01 < 0.2 < mean.mean()


@pytest.mark.parametrize("model", MODELS)
def test_clones_and_pickles(model):
    with pytest.raises(NotFittedError):
        sklearn.clone(model).predict(NUMBERS)
    first, second = (sklearn.clone(model).fit(NUMBERS, RESPONDED, AMOUNT) for _ in range(2))
    stored = pickle.dumps(first)
    np.testing.assert_array_equal(pickle.loads(stored).predict(NUMBERS), second.predict(NUMBERS))
    words = {str(argument) for _, argument, _ in pickletools.genops(stored)}
    modules = {word for word in words if word.startswith("milift_fast")}
    assert modules - {"milift_fast"} == {"milift_fast.cost"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_first_release_s_pickles_still_open():
    fixture = Path(__file__).parents[1] / "fixtures" / "cost_v1.pickle"
    rows, recorded = pickle.loads(fixture.read_bytes())
    for model, method, answers in recorded:
        np.testing.assert_allclose(getattr(model, method)(np.array(rows)), answers, rtol=1e-6)


def test_the_second_release_s_default_decider_opens_and_saves():
    stored = pickle.loads((Path(__file__).parents[1] / "fixtures" / "cost_v2.pickle").read_bytes())
    if stored["scikit-learn"].split(".")[:2] != sklearn.__version__.split(".")[:2]:
        pytest.skip("scikit-learn's boosted trees open only in the version that pickled them")
    decider = pickle.loads(stored["decider"])
    for predict in (decider.expected_revenue, decider.to_predictor().predict):
        np.testing.assert_allclose(predict(stored["rows"]), stored["revenue"], rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "shift"),
    [({}, 0), ({"correction": False, "amount_features": ["channel", "last_gift"]}, -15)],
)
def test_a_saved_decider_forecasts_as_it_does(tmp_path, options, shift):
    decider = DirectDecision(0.68, n_folds=2, random_state=0, **options)
    decider.fit(X, RESPONDED, AMOUNT + shift).save(tmp_path / "model")
    new, *_ = past_mailing(2_000, seed=1)
    model = model_of(tmp_path / "model")
    chance, amount = model.mailing_forecast(Table(new))
    assert model.is_mailing
    assert (amount.min() < 0) == (shift < 0)
    np.testing.assert_allclose(chance, decider.predict_proba(new)[:, 1], atol=1e-12)
    np.testing.assert_allclose(amount, decider.predict_amount(new), atol=1e-10)
    predictor = mf.load(tmp_path / "model")
    np.testing.assert_array_equal(predictor.predict(new), chance * amount)
    assert predictor.predict_one(new.iloc[0].to_dict()) == chance[0] * amount[0]
    assert predictor.predict(new[:0]).shape == (0,)
    assert predictor.drift(new.assign(last_gift=100 * new["last_gift"]))[0].column == "last_gift"


@pytest.mark.parametrize("decider", MODELS[:2])
def test_a_decider_with_a_user_s_models_pickles_and_does_not_save(tmp_path, decider):
    with pytest.raises(TypeError, match="DirectDecision is not fitted"):
        model_of(decider)
    decider = sklearn.clone(decider).fit(*MAILING)
    predictor = pickle.loads(pickle.dumps(decider.to_predictor()))
    np.testing.assert_allclose(predictor.predict(X), decider.expected_revenue(X), rtol=1e-12)
    with pytest.raises(TypeError, match="save it with pickle"):
        decider.set_params(probability_model=None, amount_model=None).save(tmp_path / "model")


def test_model_selection_routes_the_amount():
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(MODELS[0], X, RESPONDED, params={"amount": AMOUNT}, cv=2)
    assert scores.min() > AMOUNT.mean() - 0.68


@pytest.mark.parametrize("model", MODELS[::2])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": AMOUNT.mask(RESPONDED)}, "amount is missing .* that row responded"),
        ({"amount": 0 * AMOUNT}, "amount is 0 for every responder"),
        ({"amount": AMOUNT[1:]}, "amount has 3,999 rows"),
        ({"amount": AMOUNT[::-1]}, "index of amount differs"),
        ({"amount": AMOUNT.astype(str)}, "amount must hold real numbers"),
        ({"responded": np.zeros(4_000)}, "no responders"),
        ({"responded": AMOUNT}, "responded is .* use 1 or True"),
        ({"sample_weight": RESPONDED}, "no non-responders"),
        ({"sample_weight": -AMOUNT}, "weights must be 0 or more"),
    ],
)
def test_bad_data(model, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sklearn.clone(model).fit(
            **{"X": NUMBERS, "responded": RESPONDED, "amount": AMOUNT} | change
        )


@pytest.mark.parametrize("kind", [DirectDecision, MetaCost])
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"cost": -1}, "costs must be 0 or more"),
        ({"cost": np.nan}, "cost is missing"),
        ({"cost": np.ones(4_000)}, "pass per-row costs to the method"),
        ({"amount_features": [True, False, True]}, "column names or positions"),
        ({"amount_features": ["gift"]}, "'gift', which is no column"),
        ({"probability_model": LinearRegression()}, "has predict_proba"),
    ],
)
def test_bad_parameters(kind, option, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind(**{"cost": 1} | LINEAR | option).fit(*MAILING)


def test_the_amount_among_the_features_is_refused():
    with pytest.raises(ValueError, match="column 'gift' of X restates the response"):
        DirectDecision(1).fit(X.assign(gift=AMOUNT), RESPONDED, AMOUNT)


@pytest.mark.parametrize("where", ["inside", "outside"])
def test_a_heckman_model_inside_takes_the_table_s_names_and_selects_on_all(where):
    x, responded, amount = self_selected(10_000)
    table = pd.DataFrame({"text": np.resize(["a", "b", "c"], 10_000), "b": x[:, 1], "a": x[:, 0]})
    inner, outer = (["a"], None) if where == "inside" else (None, [2])
    heckman = HeckmanRegressor(method="two_step", amount_features=inner)
    model = DirectDecision(**LINEAR | {"amount_model": heckman}, amount_features=outer)
    assert model.fit(table, responded, amount).amount_model_.coef_ == pytest.approx([2], abs=0.15)


def test_weights_reach_a_pipeline_s_last_step():
    weight, pipeline = np.where(RESPONDED, 1, 4), make_pipeline("passthrough", LogisticRegression())
    plain, piped = (
        DirectDecision(**LINEAR | {"probability_model": model}, random_state=0).fit(
            *MAILING, weight
        )
        for model in (LogisticRegression(), pipeline)
    )
    np.testing.assert_array_equal(piped.expected_revenue(X), plain.expected_revenue(X))
    with pytest.raises(TypeError, match="KNeighborsClassifier takes no sample_weight"):
        DirectDecision(probability_model=KNeighborsClassifier()).fit(*MAILING, weight)


def test_gifts_are_never_predicted_below_zero():
    x, responded, _ = self_selected(2_000)
    decider = DirectDecision(**LINEAR, keep=[0]).fit(x, responded, np.exp(x[:, 0]))
    assert decider.predict_amount(x).min() == 0
