import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import milift_fast as mf
from milift_fast import policy
from tests.reference.coverage import SCENARIOS, coverage, coverage_of_the_best_depth, profits

DATA = mf.datasets.simulate_campaign(4_000, treated_share=0.7)
OUTCOMES = Y, TREATMENT = DATA.y, DATA.treatment
VALUE, COST = 10 + DATA.X[:, 7].astype(float), 0.1 + np.abs(DATA.X[:, 8]).astype(float)
MONEY = {"value": VALUE, "cost": COST}
CONTACT = DATA.effect > 0.05


def test_the_formula_and_its_units():
    revenue = CONTACT * VALUE * (Y - Y.mean())
    wanted = revenue[TREATMENT == 1].mean() - revenue[TREATMENT == 0].mean() - CONTACT @ COST / 4000
    profit = policy.profit(CONTACT, *OUTCOMES, **MONEY)
    assert isinstance(profit, mf.Estimate)
    found = profit.value, profit.per_contact.value, profit.total.value
    assert found == pytest.approx((wanted, wanted / CONTACT.mean(), wanted * 4_000), rel=1e-12)
    for unit in ("per customer", f"per contact ({CONTACT.sum():,})", "in total (4,000 customers)"):
        assert unit in repr(profit)
    assert "per contact" in repr(profit.per_contact)
    assert "in total" in repr(profit.total)
    assert json.loads(json.dumps(profit.to_dict()))["per_contact"]["value"] == found[1]


def ends_of_every_profit(y, sign=1):
    money = {"value": sign * VALUE, "cost": COST}
    curve = policy.profit_curve(sign * DATA.effect, y, TREATMENT, n_points=5, **money)
    profit = policy.profit(CONTACT, y, TREATMENT, **money)
    paired = policy.compare(CONTACT, DATA.effect > 0, y, TREATMENT, **money)
    report = mf.report(y, DATA.effect, TREATMENT, lower_is_better=sign < 0, **MONEY)
    figures = [profit, profit.per_contact, paired, curve, curve.best_profit]
    figures += report.earnings["model"].figures.values()
    return np.hstack([end for figure in figures for end in (figure.low, figure.high)])


def test_no_profit_depends_on_the_outcome_s_level():
    wanted = pytest.approx(ends_of_every_profit(Y), abs=1e-6)
    assert ends_of_every_profit(Y + 1e6) == wanted
    assert ends_of_every_profit(1 - Y, sign=-1) == wanted


def test_a_common_outcome_has_the_error_and_the_notes_of_its_complement():
    rare = np.random.default_rng(0).random(4_000) < 0.03
    of_rare, of_common = (
        policy.profit(CONTACT, y, TREATMENT, value=1, cost=0) for y in (rare, ~rare)
    )
    in_list = (rare[CONTACT & (arm == TREATMENT)] for arm in (0, 1))
    within = CONTACT.mean() * sum(y.var() / len(y) for y in in_list) ** 0.5
    assert of_common.se == pytest.approx(of_rare.se) == pytest.approx(within, rel=0.05)
    assert of_common.notes == (of_rare.notes[0].replace("responders", "non-responders"),)


def test_contacting_everyone_is_the_average_effect():
    options = {"sample_weight": VALUE, "propensity": np.where(CONTACT, 0.6, 0.8), "level": 0.9}
    ate = mf.evaluate(Y, DATA.effect, TREATMENT, **options).ate
    profit = policy.profit(np.ones(4_000), *OUTCOMES, value=2, cost=0.5, **options)
    assert (profit.value, profit.low) == pytest.approx(
        (2 * ate.value - 0.5, 2 * ate.low - 0.5), 1e-3
    )


def test_frequency_weights_are_repeated_rows():
    copies = np.arange(4_000) % 3
    columns = [np.repeat(column, copies) for column in (DATA.effect, *OUTCOMES, VALUE, COST)]
    weighted = MONEY | {"sample_weight": copies, "weight_kind": "frequency"}
    repeated = {"value": columns[3], "cost": columns[4]}
    ours = policy.profit(CONTACT, *OUTCOMES, **weighted)
    theirs = policy.profit(columns[0] > 0.05, *columns[1:3], **repeated)
    assert (ours.total.value, ours.se) == pytest.approx((theirs.total.value, theirs.se))
    np.testing.assert_allclose(
        policy.profit_curve(DATA.effect, *OUTCOMES, **weighted).low,
        policy.profit_curve(*columns[:3], **repeated).low,
        atol=1e-9,
    )


def test_an_empty_list_earns_exactly_nothing():
    profit = policy.profit(np.zeros(4_000), *OUTCOMES, **MONEY)
    assert (profit.value, profit.se, profit.per_contact, profit.notes) == (0, 0, None, ())


def test_a_short_list_carries_a_note():
    short = policy.choose(DATA.effect, max_contacts=20, **MONEY)
    assert "too few responders" in repr(policy.profit(short, *OUTCOMES, **MONEY))
    assert not policy.profit(CONTACT, *OUTCOMES, **MONEY).notes


def test_a_comparison_is_paired():
    other = DATA.effect > 0.055
    first, second = (policy.profit(rows, *OUTCOMES, **MONEY) for rows in (CONTACT, other))
    difference = policy.compare(CONTACT, other, *OUTCOMES, **MONEY)
    assert difference.value == pytest.approx(first.value - second.value)
    assert difference.se < first.se / 2


def test_a_mailing_s_profit_is_a_mean():
    gains = CONTACT * (Y * VALUE - COST)
    profit = policy.mailing_profit(CONTACT, Y * VALUE, cost=COST)
    assert (profit.value, profit.se) == pytest.approx((gains.mean(), gains.std() / 4_000**0.5))
    with pytest.raises(ValueError, match="use 0 for those who did not respond"):
        policy.mailing_profit([1, 1], [5, np.nan], cost=1)


def test_the_curves_follow_choose():
    effect = DATA.effect + 1  # so that every row pays
    by_depth = policy.profit_curve(effect, *OUTCOMES, n_points=5, **MONEY)
    by_budget = policy.profit_curve(effect, *OUTCOMES, n_points=5, over="budget", **MONEY)
    for at in range(5):
        top = policy.choose(effect, max_contacts=1_000 * at, **MONEY)
        assert by_depth.value[at] == pytest.approx(policy.profit(top, *OUTCOMES, **MONEY).value)
        assert by_depth.spend[at] == pytest.approx(top @ COST / 4_000)
        top = policy.choose(effect, budget=COST.sum() * at / 4, **MONEY)
        profit = policy.profit(top, *OUTCOMES, **MONEY)
        assert by_budget.value[at] == pytest.approx(profit.value, abs=0.01)
        assert by_budget.spend[at] == pytest.approx(COST.mean() * at / 4)
    assert by_depth.low[-1] == pytest.approx(profit.low)


def test_tied_rows_are_shared_whatever_their_order():
    tied, order = DATA.effect.round(1), np.lexsort(OUTCOMES)
    curves = [
        policy.profit_curve(tied[rows], Y[rows], TREATMENT[rows], value=10, cost=0.5)
        for rows in (slice(None), order)
    ]
    np.testing.assert_allclose(curves[0].high, curves[1].high, atol=1e-9)
    flat = policy.profit_curve(0 * tied, *OUTCOMES, value=10, cost=0.5)
    np.testing.assert_allclose(flat.value, flat.fraction * flat.value[-1], atol=1e-12)


def test_free_rows_cost_no_budget():
    cost = np.where(CONTACT, 0, 1.0)
    curve = policy.profit_curve(DATA.effect, *OUTCOMES, value=10, cost=cost, over="budget")
    assert (curve.spend[0], curve.fraction[0]) == (0, pytest.approx(CONTACT.mean()))
    with pytest.raises(ValueError, match="no budget to vary"):
        policy.profit_curve(DATA.effect, *OUTCOMES, value=10, cost=0, over="budget")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_coverage(scenario):
    # 300 trials put a true 95% within these limits; benches/ holds every point to 93-97%.
    for name, points in coverage(scenario, 300, 2_500, 200_000, profits).items():
        assert 0.91 <= points.mean() <= 0.99, name


def test_the_best_depth_does_not_flatter_itself():
    peak, held_out = coverage_of_the_best_depth(n_trials=400, n_rows=2_000)
    assert peak < 0.9 < held_out < 0.985


def test_the_best_profit_depends_on_the_ranking_alone():
    true, inflated = (
        policy.profit_curve(effect, *OUTCOMES, value=10, cost=0.5).best_profit
        for effect in (DATA.effect, 3 * DATA.effect + 1)
    )
    assert true == inflated
    assert true.n_customers == 4_000


def test_the_best_profit_of_aggregated_rows():
    data = mf.datasets.simulate_campaign(200_000)
    columns = np.array([data.effect.round(1), data.y, data.treatment])
    rows, counts = np.unique(columns, axis=1, return_counts=True)
    money, weighting = (
        {"value": 10, "cost": 0.5},
        {"sample_weight": counts, "weight_kind": "frequency"},
    )
    plain = policy.profit_curve(*columns, **money).best_profit
    aggregated = policy.profit_curve(*rows, **money, **weighting).best_profit
    assert aggregated.value == pytest.approx(plain.value, abs=2 * plain.se)
    assert aggregated.se == pytest.approx(plain.se, rel=0.2)


def test_the_best_depth_finds_a_real_peak():
    data = mf.datasets.simulate_campaign(200_000)
    curve = policy.profit_curve(data.effect, data.y, data.treatment, value=10, cost=0.5)
    assert curve.fraction[curve.best] == pytest.approx((data.effect > 0.05).mean(), abs=0.1)
    assert (
        curve.best_profit.low
        < np.maximum(10 * data.effect - 0.5, 0).mean()
        < curve.best_profit.high
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"contact": DATA.effect}, "contact is .* at row 0; use 1 or True"),
        ({"contact": CONTACT[1:]}, "contact has 3,999 rows"),
        ({"treatment": np.ones(4_000)}, "no control rows.*mailing_profit"),
        ({"treatment": TREATMENT + 1}, r"holds \{1, 2\}"),
        ({"y_true": np.where(Y, np.nan, 0)}, "y_true is missing"),
        ({"cost": -COST}, "costs must be 0 or more"),
        ({"propensity": TREATMENT}, "propensity"),
        ({"level": 95}, "level is 95"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        policy.profit(**{"contact": CONTACT, "y_true": Y, "treatment": TREATMENT} | MONEY | change)


@pytest.mark.parametrize(("over", "axis"), [("depth", "fraction"), ("budget", "spend")])
def test_the_profit_plot(over, axis):
    curve = policy.profit_curve(DATA.effect, *OUTCOMES, over=over, **MONEY)
    ax = mf.plot.profit_curve({"$1 or $2": curve}, ax=Figure().add_subplot())
    np.testing.assert_array_equal(ax.lines[0].get_data(), [getattr(curve, axis), curve.value])
    assert ax.get_ylabel() == "Profit per customer"
    assert not ax.get_legend().get_texts()[0].get_parse_math()


def test_the_reliability_plot():
    y, chance = [0, 0, 0, 1, 0, 1, 1, 1], [0.1, 0.1, 0.2, 0.2, 0.7, 0.7, 0.9, 0.9]
    ax = mf.plot.reliability(y, chance, n_bins=2, ax=Figure().add_subplot())
    np.testing.assert_allclose(ax.lines[0].get_data(), [[0.15, 0.8], [0.25, 0.75]])
    wilson = ax.collections[0].get_segments()[0][:, 1]  # of one in four
    np.testing.assert_allclose(wilson, [0.0456, 0.6994], atol=1e-4)
    with pytest.raises(ValueError, match="between 0 and 1"):
        mf.plot.reliability(y, np.arange(8))


def test_the_metrics_argument_order_is_noticed():
    data = mf.datasets.simulate_campaign(2_000)
    with pytest.warns(UserWarning, match="effect comes first"):
        mf.policy.profit_curve(data.y, data.effect, data.treatment, value=1, cost=0.1)


@pytest.mark.parametrize("labels", [[0, 1, 2], ["none", "call", "mail"]])
def test_both_remedies_for_three_arms_work(labels):
    y, arm, money = np.arange(600) % 7, np.tile(labels, 200), {"value": 1, "cost": 0}
    remedies = r"treatment == <the treated label>.*policy\.profit take any arms, with control="
    with pytest.raises((TypeError, ValueError), match=remedies):
        policy.profit_curve(np.ones(600), y, arm, **money)
    kept = arm != labels[2]
    two_arms = policy.profit(np.ones(400, bool), y[kept], arm[kept] == labels[1], **money)
    every_arm = policy.profit(np.ones(600, int), y, arm, control=labels[0], **money)
    assert every_arm.value == pytest.approx(two_arms.value)
