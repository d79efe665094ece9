import pytest

from tests.reference.no_effect import DESIGNS, shares_said_better

pytestmark = pytest.mark.long


@pytest.mark.parametrize("n_scores", [1, 5, 10])
@pytest.mark.parametrize("design", DESIGNS)
def test_no_effect_is_seldom_called_better(report, design, n_scores):
    shares = shares_said_better(design, n_scores, n_runs=2_000 if n_scores == 1 else 500)
    cells = {name: f"{100 * share:.1f}" for name, share in shares.items()}
    report("Favourable verdicts with no effect, %", design=design, scores=n_scores, **cells)
    assert max(shares.values()) <= 0.04
