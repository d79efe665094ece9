"""Simulated discounts and doses: true profit against peers, limits on the truth, and coverage."""

import time

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from benches.uplift_peers import PEERS, as_matrix, fitted_predictor, trees
from benches.workloads import peer

pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]

BUDGET, MIN_ROI, MOST_LEAVING = 20_000, 3.5, 0.003
LEVELS = 2, 4, 6, 8, 10, 14, 18, 22
MARGIN = 36
OUTCOMES = {"cost_outcome": "discount_paid", "guardrails": "unsubscribed", "ignore": "bought"}


def discount_test(data, **options):
    return mf.Experiment(data.table, outcome="margin", treatment="discount", control=0, **options)


def actions_of(contacts, data, column="action"):
    actions = np.zeros(len(data.table), int)
    actions[contacts.index] = 1 + pd.Index(data.discounts).get_indexer(contacts[column].astype(int))
    return actions


def totals(data, actions):
    rows = np.flatnonzero(actions)
    return {name: each[rows, actions[rows] - 1].sum() for name, each in data.effects.items()}


def x_learners(data, y, new):
    x, got = as_matrix(data.customers), data.table["discount"].to_numpy()
    pairs = ((got == 0) | (got == discount) for discount in data.discounts)
    fits = (PEERS["LightGBM X"](x[pair], y[pair], 1 * (got[pair] > 0)) for pair in pairs)
    return np.column_stack([predict(as_matrix(new.customers)) for predict in fits])


def within_budget(actions, order, new):
    """Follows a peer's order until its true spend is the budget, which it could not know."""
    spend = np.c_[np.zeros(len(order)), new.effects["discount_paid"]][order, actions[order]]
    kept = np.zeros_like(actions)
    taken = order[spend.cumsum() <= BUDGET]
    kept[taken] = actions[taken]
    return kept


def test_profit_against_peers(report):
    peer("lightgbm")
    profits = []
    for seed in range(5):
        data, new = (mf.datasets.simulate_discounts(random_state=s) for s in (seed, seed + 1_000))
        model = discount_test(data, **OUTCOMES).fit(seed=seed, detail=False).model
        margin, paid = (data.table[name].to_numpy() for name in ("margin", "discount_paid"))
        gain, cost, net = (x_learners(data, y, new) for y in (margin, paid, margin - paid))
        ratio = gain / cost.clip(1e-6)
        true = new.effects["margin"] - new.effects["discount_paid"]
        lists = {
            "two X-learners, by ratio": ((ratio.argmax(1) + 1) * (ratio.max(1) > 1), -ratio.max(1)),
            "an X-learner of net profit": ((net.argmax(1) + 1) * (net.max(1) > 0), -net.max(1)),
            "the best one offer": (np.full(len(net), true.sum(0).argmax() + 1), np.zeros(len(net))),
        }
        for budget in (None, BUDGET):
            ours = actions_of(mf.decide(model, new.customers, value=1, budget=budget), new)
            each = {"ours": ours} | {
                name: within_budget(actions, keys.argsort(), new) if budget else actions
                for name, (actions, keys) in lists.items()
            }
            sums = {name: totals(new, actions) for name, actions in each.items()}
            earned = {name: own["margin"] - own["discount_paid"] for name, own in sums.items()}
            profits.append({"budget": budget or "none"} | earned)
    for budget, means in pd.DataFrame(profits).groupby("budget", sort=False).mean().iterrows():
        report("True net profit of discounts", budget=budget, **means.round().to_dict())
        assert means["ours"] == means.max()


def test_limits_hold_and_the_return_is_covered(report):
    runs = []
    new = mf.datasets.simulate_discounts(random_state=1_000)
    for seed in range(2_000, 2_200):
        data = mf.datasets.simulate_discounts(random_state=seed)
        fitted = discount_test(data, **OUTCOMES).fit(value=1, seed=seed, refit=False, detail=False)

        def truth(of, rows, model=fitted.model, **limit):
            return totals(of, actions_of(mf.decide(model, rows, value=1, **limit), of))

        floored = truth(new, new.customers, min_roi=MIN_ROI)
        guarded = truth(new, new.customers, max_effect={"unsubscribed": MOST_LEAVING})
        judged = truth(data, data.customers.loc[fitted.held_out.index])
        roi = fitted.report.accounts.chosen.roi
        runs.append(
            {
                "spend": truth(new, new.customers, budget=BUDGET)["discount_paid"] / BUDGET,
                "return": floored["margin"] / floored["discount_paid"] / MIN_ROI,
                "guardrail": guarded["unsubscribed"] / len(new.table) / MOST_LEAVING,
                "coverage": roi.low <= judged["margin"] / judged["discount_paid"] <= roi.high,
            }
        )
    runs = pd.DataFrame(runs).astype(float)
    for name, values in runs.items():
        figures = {"mean": values.mean(), "its error": values.sem(), "spread": values.std()}
        report("The truth over its limit, 200 runs", of=name, **pd.Series(figures).round(3))
    assert runs["spend"].mean() == pytest.approx(1, abs=0.05)
    assert runs["return"].mean() + 2 * runs["return"].sem() > 1
    assert runs["guardrail"].mean() - 2 * runs["guardrail"].sem() < 1


def test_doses_against_separate_arms(report):
    peer("lightgbm")
    runs = []
    for seed in range(5):
        data, new = (
            mf.datasets.simulate_discounts(discounts=LEVELS, random_state=s)
            for s in (seed, seed + 1_000)
        )
        table = data.table[[*data.customers, "discount", "bought"]]
        roles = {"outcome": "bought", "treatment": "discount", "control": 0}
        curves = {}
        for name, dose in (("doses", True), ("separate arms", False)):
            model = mf.Experiment(table, **roles, dose=dose).fit(seed=seed, detail=False).model
            curves[name] = model.predict(new.customers), model.predict_outcomes(new.customers)[1]
        x, others = as_matrix(data.customers), as_matrix(new.customers)
        predict = fitted_predictor(trees, np.c_[x, table["discount"]], table["bought"].to_numpy())
        control, *treated = (predict(np.c_[others, np.full(len(x), d)]) for d in (0, *LEVELS))
        curves["LightGBM S"] = np.column_stack(treated) - control[:, None], control
        for name, (uplift, control) in curves.items():
            net = MARGIN * uplift - np.array(LEVELS) * (control[:, None] + uplift)
            truth = totals(new, (net.argmax(1) + 1) * (net.max(1) > 0))
            error = np.square(uplift - new.effects["bought"]).mean() ** 0.5
            runs.append((name, 1_000 * error, MARGIN * truth["bought"] - truth["discount_paid"]))
    means = pd.DataFrame(runs, columns=["model", "RMSE x 1000", "profit"]).groupby("model").mean()
    for name, figures in means.round(1).iterrows():
        report("Eight doses", model=name, **figures)


@pytest.mark.parametrize("size", [0, 1])
def test_coverage_of_the_curve_and_the_slope(report, size):
    """Each of three strata has its own level and its own share of untreated rows."""
    hits = []
    for seed in range(400):
        random = np.random.default_rng(seed)
        stratum = random.integers(3, size=4_000)
        dose = random.uniform(0, 10, 4_000) * (random.random(4_000) > 0.15 + 0.1 * stratum)
        effect = size * 0.02 * dose
        y = 1 * (random.random(4_000) < 0.1 + 0.15 * stratum + effect)
        table = pd.DataFrame({"y": y, "dose": dose, "stratum": stratum})
        test = mf.Experiment(table, outcome="y", treatment="dose", dose=True, strata="stratum")
        curve = test.effect().dose_response
        truth = size * 0.02 * curve.dose
        on_curve = ((curve.low <= truth) & (truth <= curve.high))[1:].mean()
        hits.append((on_curve, curve.slope.low <= size * 0.02 <= curve.slope.high))
    curve, slope = np.mean(hits, 0).round(3)
    report("Coverage of doses, 400 runs", effect=bool(size), curve=curve, slope=slope)
    assert min(curve, slope) > 0.92


def test_three_outcomes_against_one(report):
    data, seconds = mf.datasets.simulate_discounts(), []
    for options in 3 * [OUTCOMES, {"ignore": ["bought", "discount_paid", "unsubscribed"]}]:
        start = time.perf_counter()
        discount_test(data, **options).fit(value=1, cost=0.1)
        seconds.append(time.perf_counter() - start)
    ratio = np.median(seconds[::2]) / np.median(seconds[1::2])
    report("Limits", work="a fit of three outcomes", measured=f"{ratio:.2f}x one", limit="2x")
