"""The answers of grf and DoubleML, on the simulated inputs of `tests/cases/reference.json`.

grf multiplies a variance by C / (C - 1), for C clusters or rows. We multiply nothing without
groups, and with them correct each group's leverage. So each error is checked through that relation.
"""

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


def grf_se(influences, cluster):
    sums = np.array([influences[cluster == label].sum() for label in set(cluster)])
    return np.linalg.norm(sums) * (len(sums) / (len(sums) - 1)) ** 0.5


def bell_mccaffrey_se(influences, cluster, weight, treated):
    """`weight` is each row's in its own arm's mean."""
    sums = []
    for label in set(cluster):
        parts = [(arm, arm & (cluster == label)) for arm in (treated, ~treated)]
        sums.append(
            sum(
                influences[part].sum() / (1 - weight[part].sum() / weight[arm].sum()) ** 0.5
                for arm, part in parts
            )
        )
    return np.linalg.norm(sums)


def se_to_expect(grf, case, target="all", among=slice(None)):
    """Returns our error, from influences that are first shown to give `grf`."""
    y, t, mu1, mu0, e, cluster = (ROWS[n][among] for n in ("y", "t", "mu1", "mu0", "e", "cluster"))
    weight = design(case, ROWS)["sample_weight"]
    weight = np.ones(len(y)) if weight is None else weight[among]
    weight = weight / weight.sum()
    tau, residual = mu1 - mu0, y - np.where(t, mu1, mu0)
    inverse = np.where(t, 1 / e, 1 / (1 - e))
    if target == "all":
        scores = tau + (2 * t - 1) * inverse * residual
        influences = weight * (scores - weight @ scores)
    else:
        side, chance, r = (t, e, residual) if target == "treated" else (1 - t, 1 - e, -residual)
        h1, h0 = (weight * h / (weight @ h) for h in (side, (1 - side) * chance / (1 - chance)))
        influences = h1 * (tau + r - h1 @ (tau + r)) - h0 * (r - h0 @ r)
    if "clusters" not in case:
        assert grf_se(influences, np.arange(len(y))) == close(grf)
        return without_factor(grf, len(y))
    assert grf_se(influences, cluster) == close(grf)
    return bell_mccaffrey_se(influences, cluster, weight * inverse, t == 1)


def without_factor(grf, n_rows):
    return grf * ((n_rows - 1) / n_rows) ** 0.5


@answers("average_effect")
def test_average_effects(case, expected):
    assert effects(case).scores[:5] == close(REFERENCE["average_effect"]["first_five_scores"])
    for target, own in expected.items():
        found = effects(case).ate(target)
        assert found.value == close(own["estimate"]), target
        grf = own.get("se_influence_by_formula", own["se"])
        se = grf if target == "overlap" else se_to_expect(grf, case, target)
        assert found.se == close(se), target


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
    group = inputs("sorted_groups")["group"]
    wanted = np.array(
        [
            [own["estimate"], se_to_expect(own["se"], case, among=group == label)]
            for own, label in zip(expected, np.unique(group), strict=True)
        ]
    )
    found = effects(case).by_segment(group)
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
            assert found.se == close(without_factor(exact, len(priority)))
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
    se = without_factor(np.array(expected["se"]), len(rows["y"]))
    assert [found.arm(arm).ate().se for arm in (1, 2)] == close(se)
    assert found.rewards().mean(0) == close(expected["arm_means"])
