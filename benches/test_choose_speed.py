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
