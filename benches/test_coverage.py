import pytest

from tests.reference.coverage import SCENARIOS, coverage

pytestmark = pytest.mark.long


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_93_to_97_percent(report, scenario):
    found = coverage(scenario, n_trials=4_000, n_rows=5_000, population=4_000_000)
    cells = {
        name: "-".join(dict.fromkeys(f"{100 * end:.1f}" for end in (points.min(), points.max())))
        for name, points in found.items()
    }
    report("Coverage of 95% intervals, % (simulated)", scenario=scenario, **cells)
    assert all(points.min() >= 0.93 and points.max() <= 0.97 for points in found.values())
