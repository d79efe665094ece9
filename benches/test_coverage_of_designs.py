"""Whether intervals hold in the designs that people run. All data is simulated."""

import contextlib
import io

import numpy as np
import pytest

from milift_fast._cli import main
from tests.reference import designs

pytestmark = pytest.mark.long

NO_EFFECT = [
    *(
        f"{n_groups} {kind} groups"
        for n_groups in (40, 400)
        for kind in ("equal, whole", "unequal, whole", "equal, mixed", "unequal, mixed")
    ),
    "baseline",
    "cross-evaluated",
    "skewed, 10% control",
    "confounded",
]


def require_coverage(report, title, design, misses):
    covered = {name: 100 * (1 - tails.sum(0)) for name, tails in misses.items()}
    cells = {
        name: "-".join(dict.fromkeys(f"{end:.1f}" for end in (np.min(own), np.max(own))))
        for name, own in covered.items()
    }
    report(f"Coverage of 95% intervals {title}, %", design=design, **cells)
    assert all(np.min(own) >= 93 and np.max(own) <= 97 for own in covered.values())


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("is_unequal", [False, True])
@pytest.mark.parametrize("n_groups", [40, 400])
def test_groups(report, n_groups, is_unequal, is_whole):
    sizes = "unequal" if is_unequal else "equal"
    design = f"{n_groups} {sizes}, {'whole' if is_whole else 'mixed'}"
    misses = designs.with_groups(n_groups, is_unequal, is_whole, 2_000 if n_groups < 100 else 1_000)
    require_coverage(report, "with groups", design, misses)


@pytest.mark.parametrize("strength", [1, 0])
@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("is_unequal", [False, True])
def test_doubly_robust_scores(report, is_unequal, is_whole, strength):
    sizes = "unequal" if is_unequal else "equal"
    design = f"40 {sizes}, {'whole' if is_whole else 'mixed'}{'' if strength else ', no effect'}"
    misses = designs.scores_with_groups(40, is_unequal, is_whole, 2_000, strength)
    require_coverage(report, "of scores with groups", design, misses)


def test_a_baseline(report):
    require_coverage(report, "with a baseline", "1,000 rows", designs.with_a_baseline(2_000))


@pytest.mark.parametrize("strength", [0, 0.15, 0.5])
def test_cross_evaluation(report, strength):
    misses = designs.cross_evaluated(2_000, strength)
    require_coverage(report, "cross-evaluated", f"slope {strength}", misses)


@pytest.mark.parametrize("strength", [0, 0.5])
def test_estimated_propensities(report, strength):
    misses = designs.with_estimated_propensities(500, strength)
    require_coverage(report, "when confounded", f"effect {strength}", misses)


@pytest.mark.parametrize("strength", [0, 0.5])
def test_outcomes_that_the_network_cross_fits(report, strength):
    misses = designs.with_estimated_propensities(50, strength, n_rows=50_000)
    covered = {name: 100 * (1 - tails.sum()) for name, tails in misses.items()}
    report("Coverage when confounded, 50 trials of 50,000 rows", effect=strength, **covered)
    assert min(covered.values()) > 85


@pytest.mark.parametrize("sigma", [0.8, 1.2, 1.6])
def test_skewed_amounts(report, sigma):
    misses, growth = (
        designs.with_skewed_amounts(4_000, sigma),
        designs.growth_with_equal_arms(500, sigma),
    )
    cells = {
        name: f"{100 * low[0]:.1f}, {100 * high[0]:.1f}" for name, (low, high) in misses.items()
    }
    title = "Intervals above the truth, and below it, with a 10% control, %"
    report(title, sigma=sigma, **cells, growth_with_equal_arms=f"{growth.max() - 1:.1%} at most")
    assert all(tails.max() <= 0.035 for tails in misses.values())
    assert growth.max() < 1.1


@pytest.mark.parametrize("design", NO_EFFECT)
def test_fit_finds_no_effect_where_there_is_none(report, tmp_path, design):
    random, n_runs, said = np.random.default_rng(1), 400, io.StringIO()
    for seed in range(n_runs):
        table, options = designs.file_with_no_effect(design, random)
        table.to_parquet(file := tmp_path / "test.parquet")
        line = (
            f"fit {file} --outcome y --treatment arm --out {tmp_path / 'm'} --seed {seed} {options}"
        )
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(io.StringIO()):
            main(line.split(), standalone_mode=False)
    phrases = {
        "better": "The model picks customers better",
        "worse": "The model picks customers worse",
        "withheld": "No verdict",
    }
    shares = {name: said.getvalue().count(text) / n_runs for name, text in phrases.items()}
    cells = {name: f"{share:.1%}" for name, share in shares.items()}
    report("Verdicts of milift fit with no effect", design=design, **cells)
    assert shares["better"] <= 0.04
