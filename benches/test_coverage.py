import pytest

from tests.reference.coverage import (
    SCENARIOS,
    coverage,
    coverage_of_the_best_depth,
    profits,
    statistics,
)

pytestmark = pytest.mark.long


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("measure", [statistics, profits])
def test_intervals_cover_93_to_97_percent(report, scenario, measure):
    found = coverage(scenario, n_trials=4_000, n_rows=5_000, population=4_000_000, measure=measure)
    cells = {
        name: "-".join(dict.fromkeys(f"{100 * end:.1f}" for end in (points.min(), points.max())))
        for name, points in found.items()
    }
    report(
        f"Coverage of 95% intervals of {measure.__name__}, % (simulated)",
        scenario=scenario,
        **cells,
    )
    assert all(points.min() >= 0.93 and points.max() <= 0.97 for points in found.values())


def test_profits_at_the_best_depth(report):
    peak, held_out = coverage_of_the_best_depth(n_trials=4_000, n_rows=5_000)
    title = "Coverage at the best depth when no list earns anything (simulated)"
    report(title, at_the_peak=f"{peak:.1%}", best_profit=f"{held_out:.1%}")
    assert 0.93 <= held_out <= 0.97
