"""Groups, baselines, skewed amounts and dominant rows, in the metrics and in profits."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from tests.reference import designs

STORE, GOOD, POOR, ARM, CONTROL, EFFECT = designs.stores(np.random.default_rng(0), 60, True, True)
Y = CONTROL + ARM * EFFECT


def widths(y=Y, good=GOOD, poor=POOR, arm=ARM, **options):
    found = designs.every_figure(y, good, poor, arm, **options)
    return {name: high - low for name, (_, low, high) in found.items()}


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_average_effect_s_error_is_that_of_a_regression_by_groups(is_whole):
    store, good, _, arm, y, _ = designs.stores(np.random.default_rng(1), 50, True, is_whole)
    parts = 0
    for sign, own in ((1, arm == 1), (-1, arm == 0)):
        share = np.bincount(store, own) / own.sum()
        residuals = np.bincount(store, own * (y - y[own].mean())) / own.sum()
        parts += sign * residuals / np.sqrt(1 - share)
    assert mf.evaluate(y, good, arm, groups=store).ate.se == pytest.approx(np.linalg.norm(parts))


def test_groups_change_no_value():
    plain, grouped = (designs.every_figure(Y, GOOD, POOR, ARM, groups=g) for g in (None, STORE))
    for name in plain:
        np.testing.assert_allclose(grouped[name][0], plain[name][0], atol=1e-12)


def test_copies_of_a_customer_add_no_certainty():
    copied = (np.tile(column, 3) for column in (Y, GOOD, POOR, ARM))
    grouped = widths(*copied, groups=np.tile(np.arange(len(Y)), 3))
    for name, width in widths().items():
        np.testing.assert_allclose(grouped[name], width, rtol=0.12, err_msg=name)


@pytest.mark.parametrize(
    "labels", [STORE - 30, STORE * 10**12, 1.0 * STORE, pd.Series(STORE).map("shop {}".format)]
)
def test_any_kind_of_label_gives_the_same_intervals(labels):
    found = widths(groups=labels)
    for name, width in widths(groups=STORE).items():
        np.testing.assert_allclose(found[name], width, rtol=1e-9, err_msg=name)


def test_pooling_very_many_groups_keeps_the_error():
    random = np.random.default_rng(0)
    y, score, arm = np.repeat(random.normal(size=(3, 100_000)), 2, axis=1)
    pairs = mf.evaluate(y, score, arm > 0, groups=np.arange(200_000) // 2)
    once = mf.evaluate(y[::2], score[::2], arm[::2] > 0)
    assert pairs.over_random.se == pytest.approx(once.over_random.se, rel=0.02)


def test_stores_assigned_whole_are_covered():
    for name, tails in designs.with_groups(40, True, True, 120).items():
        assert tails.sum(0).max() < 0.13, name


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.where(STORE == 3, np.nan, STORE), "groups is missing at row"),
        (np.where(ARM == 1, -1, STORE), "all treated rows in one group"),
        (STORE[1:], "groups has .* rows where"),
        ("store", "one label per row, not a name"),
    ],
)
def test_bad_groups_are_named(groups, message):
    calls = (
        lambda: mf.evaluate(Y, GOOD, ARM, groups=groups),
        lambda: mf.uplift_curve(Y, GOOD, ARM, groups=groups),
        lambda: mf.policy.profit(GOOD > 0, Y, ARM, value=1, cost=0, groups=groups),
        lambda: mf.report(Y, GOOD, ARM, groups=groups),
        lambda: mf.effects.cross_fit(GOOD[:, None], Y, ARM, groups=groups),
    )
    for call in calls:
        with pytest.raises(ValueError, match=message):
            call()


def test_few_groups_are_noted_and_give_no_verdict():
    few = STORE % 2 + 2 * ARM
    assert "too few groups" in mf.evaluate(Y, GOOD, ARM, groups=few).notes[0]
    assert mf.report(Y, GOOD, ARM, groups=few).verdict == "unclear"


def test_a_baseline_is_a_regression_within_arms_and_cuts_the_error():
    before, good, _, control, effect = designs.spenders(np.random.default_rng(0), 2_000)
    arm = np.arange(2_000) % 2
    y = control + arm * effect
    adjusted = mf.evaluate(y, good, arm, baseline=before).ate
    assert adjusted.value == pytest.approx(np.linalg.lstsq(np.c_[arm, before, y**0], y)[0][0])
    assert adjusted.se < 0.4 * mf.evaluate(y, good, arm).ate.se
    assert mf.evaluate(y, good, arm, baseline=np.ones(2_000)) == mf.evaluate(y, good, arm)


def test_a_baseline_that_the_campaign_moved_withholds_the_verdict():
    y = CONTROL + ARM
    report = mf.report(y, GOOD, ARM, baseline=y + POOR / 9)
    assert (report.verdict, report.findings[0].kind) == ("withheld", "baseline")


def test_a_small_control_arm_of_skewed_amounts_errs_evenly():
    misses = designs.with_skewed_amounts(500, 1.6, n_rows=5_000)
    assert max(tails.max() for tails in misses.values()) < 0.055
    assert designs.growth_with_equal_arms(20, 1.6).max() < 1.1


def test_one_huge_order_is_named_with_the_result_without_it_and_a_cap_is_never_silent():
    random = np.random.default_rng(0)
    arm, score = np.arange(3_000) % 2, random.normal(size=3_000)
    y = random.uniform(10, 30, 3_000) * (random.random(3_000) < 0.35 + 0.2 * arm)
    without = mf.evaluate(y[1:], score[1:], arm[1:]).ate
    y[0] = 50_000
    (finding,) = mf.report(y, score, arm).findings
    assert (finding.kind, finding.is_serious) == ("dominant_rows", True)
    assert "50,000" in finding.message
    assert f"{without.value:.2f}" in finding.message
    assert "50,000" in mf.evaluate(y, score, arm).notes[0]
    capped = mf.report(y, score, arm, cap=30)
    assert not capped.findings
    assert "capped at 30, which changes 1;" in repr(capped)


def test_rows_needed_gives_the_stated_power():
    random = np.random.default_rng(0)

    def evaluated(n_rows):
        score, arm = random.normal(size=n_rows), random.integers(2, size=n_rows)
        return mf.evaluate(0.2 * arm * score + random.normal(size=n_rows), score, arm)

    n_rows = evaluated(1_000_000).rows_needed()
    assert 0.73 < np.mean([evaluated(n_rows).over_random.low > 0 for _ in range(500)]) < 0.87
