import numpy as np
import pytest

import milift_fast as mf
from milift_fast import datasets


@pytest.mark.parametrize("effect", ["smooth", "step", "sparse", "constant", "none"])
@pytest.mark.parametrize("revenue", [False, True])
def test_the_stated_effects_are_the_ones_in_the_outcomes(effect, revenue):
    data = datasets.simulate_campaign(200_000, effect=effect, revenue=revenue)
    for rows in (data.X[:, 4] > 0.5, data.X[:, 4] <= 0.5):
        observed = mf.evaluate(data.y[rows], data.effect[rows], data.treatment[rows]).ate
        assert observed.value == pytest.approx(data.effect[rows].mean(), abs=3.5 * observed.se)


@pytest.mark.parametrize(
    ("simulate", "n_features", "share", "rates"),
    [
        (datasets.simulate_lenta, 194, 0.75, (0.10257, 0.11012)),
        (datasets.simulate_criteo, 12, 0.85, (0.03820, 0.04854)),
    ],
)
def test_the_paper_s_rates(simulate, n_features, share, rates):
    data = simulate(100_000)
    assert data.X.shape == (100_000, n_features)
    assert data.treatment.mean() == pytest.approx(share, abs=0.005)
    assert [data.y[data.treatment == arm].mean() for arm in (0, 1)] == pytest.approx(
        rates, abs=0.005
    )
    assert data.effect.mean() == pytest.approx(rates[1] - rates[0])
    assert "simulated" in repr(data)


def test_seeds():
    first, again, other = (datasets.simulate_campaign(500, random_state=s).y for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_an_unreachable_rate():
    with pytest.raises(ValueError, match="lower treated_rate"):
        datasets.simulate_campaign(effect="sparse", treated_rate=0.5)
