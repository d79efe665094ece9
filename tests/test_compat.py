import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from milift_fast import compat
from tests.examples import B, large_experiment

pytestmark = pytest.mark.filterwarnings("ignore:::sklift", "ignore::FutureWarning")

# File: the arm column, its treated and control values, the outcome, and a tied score.
FILES = {
    "hillstrom.csv.gz": ("segment", "Womens E-Mail", "No E-Mail", "visit", "recency"),
    "starbucks_train.csv.gz": ("Promotion", "Yes", "No", "purchase", "V4"),
    "starbucks_test.csv.gz": ("Promotion", "Yes", "No", "purchase", "V5"),
    "social_pressure.parquet": ("messages", "Neighbors", "Control", "primary2006", "yearofbirth"),
    "criteo_sample.csv.gz": ("treatment", 1, 0, "visit", "f0"),
}


@pytest.fixture(scope="module")
def sklift():
    return pytest.importorskip("sklift.metrics", reason="pip install scikit-uplift")


@pytest.fixture(scope="module", params=FILES)
def real(request, data_file):
    arm, treated, control, outcome, score = FILES[request.param]
    path = data_file(request.param)
    table = (
        pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, low_memory=False)
    )
    table = table[table[arm].isin([treated, control])]
    columns = (
        table[outcome].astype(int),
        table[score].astype(float),
        (table[arm] == treated).astype(int),
    )
    return tuple(column.to_numpy() for column in columns)


@pytest.fixture
def agree(sklift):
    def check(name, *data, **options):
        ours, theirs = (getattr(module, name)(*data, **options) for module in (compat, sklift))
        if isinstance(theirs, pd.DataFrame):
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-10, atol=1e-10)
            return
        assert isinstance(ours, tuple) == isinstance(theirs, tuple)
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10)

    return check


def untied(scores):
    return np.lexsort([np.random.default_rng(0).random(len(scores)), scores]).argsort() / 1.0


def test_signatures(sklift):
    for name in compat.__all__:
        ours, theirs = (
            inspect.signature(getattr(module, name)).parameters.values()
            for module in (compat, sklift)
        )
        assert [(p.name, p.default, p.kind) for p in ours] == [
            (p.name, p.default, p.kind) for p in theirs
        ]


def test_curves_and_areas_with_and_without_ties(agree, real):
    y, tied, treatment = real
    agree("perfect_uplift_curve", y, treatment)
    agree("perfect_uplift_curve", 1 - y, treatment)
    for negative_effect in (True, False):
        agree("perfect_qini_curve", y, treatment, negative_effect)
    for scores in (tied, untied(tied)):
        for name in ("uplift_curve", "qini_curve", "uplift_auc_score", "qini_auc_score"):
            agree(name, y, scores, treatment)
        agree("qini_auc_score", y, scores, treatment, negative_effect=False)


@pytest.mark.parametrize("strategy", ["overall", "by_group"])
def test_slices(agree, real, strategy):
    data = real[0], untied(real[1]), real[2]
    for k in (0.3, 0.77, 500):
        agree("uplift_at_k", *data, strategy, k)
    for group in ("treatment", "control"):
        agree("response_rate_by_percentile", *data, group, strategy, 7)
    agree("uplift_by_percentile", *data, strategy)
    agree("uplift_by_percentile", *data, strategy, bins=7, std=True, total=True)
    agree("uplift_by_percentile", *data, strategy, bins=8, string_percentiles=False)
    agree("weighted_average_uplift", *data, strategy)
    halves = [column[start::2] for start in (0, 1) for column in data]
    agree("average_squared_deviation", *halves, strategy)
    agree("treatment_balance_curve", *data[1:], 100)


def test_the_scorer(sklift):
    y, scores, treatment = (
        pd.Series(c, index=np.arange(3000)[::-1]) for c in large_experiment(3000)
    )

    def folds(module):
        scorer = module.make_uplift_scorer("uplift_at_k", treatment, strategy="overall", k=0.5)
        return cross_val_score(
            LinearRegression(), scores.to_frame(), y, scoring=scorer, error_score="raise"
        )

    np.testing.assert_allclose(folds(compat), folds(sklift))


def test_ties_do_not_make_results_depend_on_row_order():
    y, scores, treatment = large_experiment(5_000)
    data = np.array([y, np.round(scores), treatment])
    shuffled = data[:, np.random.default_rng(1).permutation(5_000)]
    for metric in (
        lambda *data: compat.uplift_at_k(*data, "overall"),
        lambda *data: compat.uplift_by_percentile(*data, "by_group", std=True),
        lambda *data: compat.treatment_balance_curve(*data[1:], 50),
    ):
        np.testing.assert_array_equal(metric(*data), metric(*shuffled))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compat.qini_auc_score(**B | {"y_true": [0, 2.5] * 4}), "2.5 at row 1"),
        (
            lambda: compat.uplift_auc_score(**B | {"y_true": [0] * 8, "treatment": [1] * 8}),
            "no control",
        ),
        (lambda: compat.qini_auc_score(**B | {"y_true": [0] * 8}), "no perfect curve"),
        (lambda: compat.uplift_at_k(**B, strategy="overall", k=1), "no control row"),
        (lambda: compat.uplift_at_k(**B, strategy="by_group", k=5), "k is 5"),
        (lambda: compat.uplift_at_k(**B, strategy="all"), "strategy is 'all'"),
        (lambda: compat.uplift_by_percentile(**B, bins=8), "bins is 8"),
        (lambda: compat.treatment_balance_curve(B["uplift"], [1, 2] * 4, 2), r"\{1, 2\}"),
        (lambda: compat.make_uplift_scorer("auuc", pd.Series([0, 1])), "metric_name is"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
