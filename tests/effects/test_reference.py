"""The answers of grf and DoubleML, on the simulated inputs of `tests/cases/reference.json`."""

import json
from pathlib import Path

import numpy as np
import pytest

import milift_fast as mf

REFERENCE = json.loads((Path(__file__).parents[1] / "cases" / "reference.json").read_text())


def inputs(section):
    return {name: np.array(values) for name, values in REFERENCE[section]["inputs"].items()}


ROWS, RANKED = inputs("average_effect"), inputs("rate")


def design(case, rows):
    weight = rows["w"] if "weights" in case else None
    if "equalized" in case:
        weight = 1 / np.bincount(rows["cluster"])[rows["cluster"]]
    return {"sample_weight": weight, "groups": rows["cluster"] if "clusters" in case else None}


def effects(case="plain"):
    columns = (ROWS[name] for name in ("y", "t", "mu1", "mu0"))
    return mf.effects.from_predictions(*columns, propensity=ROWS["e"], **design(case, ROWS))


def answers(section):
    return pytest.mark.parametrize(("case", "expected"), REFERENCE[section]["answers"].items())


def close(expected, tolerance=1e-9):
    return pytest.approx(expected, rel=tolerance, abs=1e-11)


@answers("average_effect")
def test_average_effects(case, expected):
    assert effects(case).scores[:5] == close(REFERENCE["average_effect"]["first_five_scores"])
    for target, own in expected.items():
        found = effects(case).ate(target)
        assert found.value == close(own["estimate"]), target
        assert found.se == close(own.get("se_influence_by_formula", own["se"])), target


@answers("projection")
def test_projection(case, expected):
    columns = {name: ROWS[name] for name in ("x1", "x2")}
    found = effects(case).projection(columns, "overlap" if "overlap" in case else "all")
    assert found.label == ("(intercept)", "x1", "x2")
    assert found.value == close(expected["coef"])
    assert found.se == close(expected.get("se_jackknife_by_formula", expected["se"]))
    assert "se_jackknife_by_formula" in expected or found.p_value == close(expected["p"])


@answers("calibration")
def test_calibration(case, expected):
    for found in (
        effects(case).calibration(),
        effects(case).calibration(ROWS["mu1"] - ROWS["mu0"]),
    ):
        assert np.r_[found.value, found.se, found.p_value] == close(np.ravel([*expected.values()]))


@answers("sorted_groups")
def test_sorted_groups(case, expected):
    wanted = np.array([[own["estimate"], own["se"]] for own in expected])
    found = effects(case).by_segment(inputs("sorted_groups")["group"])
    assert np.c_[found.value, found.se] == close(wanted)
    found = effects(case).by_quantile(ROWS["mu1"] - ROWS["mu0"], 4)
    assert np.c_[found.value, found.se] == close(wanted[::-1])


def ranked(case):
    """Perfect predictions leave the scores as they are."""
    t, score = np.arange(100) % 2, RANKED["score"]
    return mf.effects.from_predictions(t * score, t, score, 0 * score, **design(case, RANKED))


@pytest.mark.parametrize(
    "case", ["plain", "ties", "weights", "clusters", "ties_weights_order_free_by_formula"]
)
def test_rate_and_toc(case):
    expected = REFERENCE["rate"]["answers"][case]
    priority = RANKED["priority_tied" if "ties" in case else "priority"]
    assert ranked(case).toc(priority, RANKED["q"]).value == close(expected["toc"])
    for target in ("autoc", "qini"):
        found = ranked(case).rate(priority, target)
        assert found.value == close(expected[target])
        if exact := expected.get(f"{target}_se_by_formula"):
            assert found.se == close(exact)
        elif resampled := expected.get(f"{target}_se_approx"):
            assert found.se == close(resampled, 0.15)


def test_the_difference_of_two_rankings():
    expected = REFERENCE["rate"]["answers"]["priority_minus_other"]
    found = ranked("plain").rate(RANKED["priority"], against=RANKED["priority_other"])
    assert found.value == close(expected["autoc"])
    assert found.se == close(expected["autoc_se_approx"], 0.15)


def test_robustness():
    found, expected = effects().sensitivity(), REFERENCE["robustness"]["answers"]
    assert found.robustness_value == close(expected["rv_by_formula"])
    assert found.robustness_value_of_limit == close(expected["rva_delta_method_by_formula"], 1e-4)
    assert found.bounds(0.03, 0.03) == close(expected["bounds_at_0.03"])


def test_three_arms():
    rows, expected = inputs("three_arm_effect"), REFERENCE["three_arm_effect"]["answers"]
    columns = rows["y"], rows["t"], rows["mu"][:, 1:], rows["mu"][:, 0]
    found = mf.effects.from_predictions(*columns, propensity=rows["e"][:, 1:], control=0)
    assert [found.arm(arm).ate().value for arm in (1, 2)] == close(expected["estimate"])
    assert [found.arm(arm).ate().se for arm in (1, 2)] == close(expected["se"])
    assert found.rewards().mean(0) == close(expected["arm_means"])
