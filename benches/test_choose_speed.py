import numpy as np
import pytest

import milift_fast as mf

N_ROWS = 10_000_000


@pytest.mark.parametrize("costs", ["one cost", "a cost per row"])
def test_choose_with_a_budget(race, costs):
    random = np.random.default_rng(0)
    # Every row pays, so every row must be ranked.
    effect = 0.03 + random.exponential(0.02, N_ROWS)
    cost = 0.125 if costs == "one cost" else random.integers(1, 20, N_ROWS) / 64
    budget = 500_000

    def with_numpy():
        """Stops at the first row that does not fit, where ours goes on."""
        order, contact = np.argsort(-(effect * 10 / cost)), np.zeros(N_ROWS, bool)
        contact[order[np.broadcast_to(cost, N_ROWS)[order].cumsum() <= budget]] = True
        return contact

    ours, theirs = race(
        f"choose with a budget, 10M, {costs} (limit: 1 s)",
        lambda: mf.policy.choose(effect, value=10, cost=cost, budget=budget),
        "NumPy argsort",
        with_numpy,
        rounds=3,
    )
    assert ours[theirs].all()
    assert (ours * cost).sum() <= budget


@pytest.mark.parametrize(("n_limits", "n_sorts"), [(1, 5), (3, 30)])
def test_several_limits_against_sorts(race, n_limits, n_sorts):
    random = np.random.default_rng(0)
    gain, cost, other = random.normal([[[1.5]], [[1]], [[0.3]]], 1, (3, 10**6, 5))
    limits = {"budget": 5e4} | ({"min_roi": 60, "limits": [(other, 1e4)]} if n_limits > 1 else {})
    actions, _ = race(
        f"allocate, a million rows x 5 offers, limits: {n_limits}",
        lambda: mf.policy.allocate(gain, value=1, cost=cost + 0.7, **limits),
        "one NumPy sort of as many values",
        lambda: np.sort(gain.ravel()),
        goal=round(1 / n_sorts, 3),
        rounds=3,
    )
    spend = (cost + 0.7)[actions > 0, actions[actions > 0] - 1].sum()
    assert 0 < spend <= 5e4
