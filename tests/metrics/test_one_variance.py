"""The same rows give the same average effect and interval from every entry point."""

import warnings

import numpy as np
import pytest

import milift_fast as mf
from milift_fast import _core, _stats
from milift_fast._data import labelled_rows
from milift_fast._metrics import Streamed, evaluation_of
from milift_fast.effects import from_means

N_ROWS = 1_500
GROUPINGS = ["rows", "few whole", "few mixed", "unequal whole", "unequal mixed"]
EXTRAS = ["", "weights", "propensity", "baseline", "weights propensity baseline"]


def experiment(grouping, extras, outcome, n_arms):
    """Returns y, a score, the arms and the design. Arm 1 has four times the control's rows."""
    random = np.random.default_rng(0)
    unit = np.arange(N_ROWS)
    if grouping != "rows":
        sizes = np.ones(16) if "few" in grouping else random.lognormal(0, 0.8, 48)
        unit = random.choice(len(sizes), N_ROWS, p=sizes / sizes.sum())
    drawn = unit if "whole" in grouping else random.permutation(N_ROWS)
    arm = np.array([0, 1, 1, 1, 1, 2, 2][: 5 if n_arms == 2 else 7])
    arm = arm[drawn % len(arm)]
    score, before, luck = random.normal(size=(3, N_ROWS))
    level = before + luck + 0.3 * (arm > 0) * (1 + score) + random.normal(0, 0.5, N_ROWS)[unit]
    y = {
        "binary": 1.0 * (level > 0.5),
        "normal": level,
        "skewed": (level > 0.5) * random.lognormal(2, np.where(arm, 1.6, 1)),  # a missed tail
    }[outcome]
    design = {} if grouping == "rows" else {"groups": unit}
    if "weights" in extras:
        design["sample_weight"] = random.integers(4, size=N_ROWS) * random.uniform(1, 2, N_ROWS)
    if "propensity" in extras:
        share = random.uniform(0.6, 0.9, N_ROWS)
        # A pair of arms stands for all rows only if its own chance is the same in each.
        design["propensity"] = share if n_arms == 2 else np.c_[0.7 * share, np.full(N_ROWS, 0.3)]
    if "baseline" in extras:
        design["baseline"] = before
    return y, score, arm, design


def figures(estimate):
    return [estimate.value, estimate.se, estimate.low, estimate.high, 1 / estimate.dof]


def in_batches(score, pair):
    """Returns the average effect as a file larger than memory gets it."""
    halves = (slice(0, 700), slice(700, None))
    batches = [(score[half], pair.take(half)) for half in halves]
    stream = _core.Stream(False)
    for scores, rows in batches:
        stream.update(scores, rows.net())
    return evaluation_of(Streamed(stream, batches, pair), 0.95)[0].ate


@pytest.mark.parametrize("n_arms", [2, 3])
@pytest.mark.parametrize("outcome", ["binary", "normal", "skewed"])
@pytest.mark.parametrize("extras", EXTRAS)
@pytest.mark.parametrize("grouping", GROUPINGS)
def test_every_entry_point_gives_the_same_average_effect(grouping, extras, outcome, n_arms):
    warnings.simplefilter("ignore", mf.DataWarning)
    y, score, arm, design = experiment(grouping, extras, outcome, n_arms)
    control = {} if n_arms == 2 else {"control": 0}
    rows = labelled_rows(y, arm, control.get("control"), **design).numbered()
    in_pair, pair = rows.pair(1)
    weighting = {"sample_weight": pair.weight, "propensity": pair.propensity}
    columns = pair.outcome, score[in_pair], pair.arm
    found = {
        "batches": in_batches(score[in_pair], pair),
        "from_means": from_means(rows).arm(1).ate(),
        "profit": mf.policy.profit(
            np.ones(N_ROWS, int), y, arm, value=1, cost=0, **control, **design
        ),
    }
    # A baseline's slope is fitted on every arm, which `evaluate` cannot see if there are three.
    if n_arms == 2 or "baseline" not in design:
        baseline = design.get("baseline")
        found["evaluate"] = mf.evaluate(
            *columns, **weighting, groups=pair.groups, baseline=baseline
        ).ate
    if grouping == "rows" and "baseline" not in design:
        stream = mf.StreamingAUUC()
        stream.update(*columns, **weighting)
        found["stream"] = stream.evaluate().ate

    scores = score if n_arms == 2 else np.c_[score, -score]
    report = mf.report(y, scores, arm, **control, **design)
    found["report"] = (report if n_arms == 2 else report.by_arm[1]).evaluations["model"].ate

    net = rows.net().outcome
    means = np.array([np.average(net, weights=weights) for weights in rows.arm_weights()])
    expected = means + (y - net)[:, None]
    known = {name: column for name, column in design.items() if name != "baseline"}
    effects = mf.effects.from_predictions(
        y, arm, expected[:, 1:], expected[:, 0], **control, **known
    )
    found["from_predictions"] = effects.arm(1).ate()

    wanted = figures(found.get("evaluate", found["batches"]))
    for name, estimate in found.items():
        assert figures(estimate) == pytest.approx(wanted, rel=1e-9, abs=1e-12), name


def test_the_skewed_design_needs_the_surplus():
    y, score, arm, _ = experiment("rows", "", "skewed", 2)
    textbook = sum(y[arm == side].var() / (arm == side).sum() for side in (0, 1)) ** 0.5
    assert mf.evaluate(y, score, arm).ate.se > 1.02 * textbook


@pytest.mark.parametrize("grouping", ["rows", "unequal mixed"])
def test_aggregated_rows_agree_too(grouping):
    y, score, arm, design = experiment(grouping, "propensity", "skewed", 2)
    design |= {"sample_weight": np.arange(N_ROWS) % 4, "weight_kind": "frequency"}
    wanted = pytest.approx(figures(mf.evaluate(y, score, arm, **design).ate), rel=1e-9)
    assert figures(from_means(labelled_rows(y, arm, None, **design)).ate()) == wanted
    assert figures(mf.policy.profit(np.ones(N_ROWS), y, arm, value=1, cost=0, **design)) == wanted


def test_a_segment_s_effect_is_that_of_its_rows_alone():
    y, score, arm, design = experiment("unequal whole", "weights propensity", "normal", 2)
    segment = (score > 0).astype(int)
    effects = from_means(labelled_rows(y, arm, None, **design), segment)
    for label in (0, 1):
        alone = {name: column[segment == label] for name, column in design.items()}
        wanted = mf.evaluate(*(column[segment == label] for column in (y, score, arm)), **alone).ate
        found = effects.by_segment(segment)[label]
        assert figures(found)[:4] == pytest.approx(figures(wanted)[:4], rel=1e-9)


def test_segments_of_whole_groups_are_independent():
    y, _, arm, design = experiment("unequal whole", "", "binary", 2)
    segment = design["groups"] % 2
    effects = from_means(labelled_rows(y, arm, None, **design), segment)
    difference = effects.by_segment(segment, against=0)[1]
    assert difference.se == pytest.approx(np.linalg.norm(effects.by_segment(segment).se))


@pytest.mark.parametrize("grouping", ["rows", "few whole"])
def test_with_no_confounder_the_sensitivity_bounds_are_the_interval(grouping):
    y, _, arm, design = experiment(grouping, "weights", "skewed", 2)
    effects = from_means(labelled_rows(y, arm, None, **design))
    ate = effects.ate()
    assert effects.sensitivity().bounds(0, level=0.975) == pytest.approx((ate.low, ate.high))


@pytest.mark.parametrize("grouping", ["rows", "unequal whole", "unequal mixed"])
def test_the_toc_s_band_is_the_one_variance_of_its_influences(grouping):
    y, score, arm, design = experiment(grouping, "", "binary", 2)
    rows = labelled_rows(y, arm, None, **design)
    effects = from_means(rows)
    curve = effects.toc(score, [0.2, 0.6, 1])
    centred = effects.scores - effects.scores.mean()
    rank = (-score).argsort().argsort() / N_ROWS + 1e-9
    for point, fraction in enumerate(curve.fraction[:2]):
        marginal = centred[(fraction - 0.05 < rank) & (rank < fraction + 0.05)].mean()
        influences = (rank < fraction) * (centred - marginal) / fraction - centred
        influences = (influences - influences.mean()) / N_ROWS
        wanted = _stats.RowErrors(rows, 1).estimate(curve.value[point], influences, 0.95)
        assert curve.high[point] == pytest.approx(wanted.high, rel=1e-9)
    assert curve.high[2] == pytest.approx(0, abs=1e-8)


def test_one_mean_of_equal_groups_has_the_textbook_variance():
    values = np.random.default_rng(0).normal(size=(8, 5))
    influences = (values - values.mean()).ravel() / values.size
    found = _stats.variance(influences, np.repeat(np.arange(8) * 7, 5))
    assert found == pytest.approx(values.mean(1).var(ddof=1) / 8)
