"""Several limits at once, against HiGHS's linear programme."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from milift_fast.policy import allocate


def total(matrix, actions):
    return np.c_[np.zeros(len(matrix)), matrix][np.arange(len(matrix)), actions].sum()


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([1, 5, 40, 400]),
    n_arms=st.integers(1, 4),
    is_tied=st.booleans(),
    used=st.sets(st.sampled_from(["budget", "max_contacts", "min_roi", "limits"]), min_size=1),
)
def test_the_list_is_within_a_row_per_limit_of_the_programme(seed, n_rows, n_arms, is_tied, used):
    random = np.random.default_rng(seed)
    gain, cost, other = random.normal([[[1.5]], [[1]], [[0.3]]], 1, (3, n_rows, n_arms))
    if is_tied:
        gain, cost, other = gain.round(), cost.round(), other.round()
    share = random.uniform(0, 0.4)
    every = {
        "budget": (share * n_rows, cost, share * n_rows),
        "max_contacts": (int(share * n_rows), np.ones_like(cost), int(share * n_rows)),
        "min_roi": (6, 6 * cost - gain, 0),
        "limits": ([(other, share * n_rows / 9)], other, share * n_rows / 9),
    }
    options, usages, bounds = zip(*(every[name] for name in sorted(used)), strict=True)
    actions = allocate(gain, value=1, cost=cost, **dict(zip(sorted(used), options, strict=True)))

    one_each = sparse.kron(sparse.eye(n_rows), np.ones((1, n_arms)))
    lines = sparse.vstack([np.reshape(usages, (len(used), -1)), one_each])
    best = -linprog((cost - gain).ravel(), lines, np.r_[bounds, np.ones(n_rows)]).fun
    assert all(
        total(usage, actions) <= most + 1e-8 for usage, most in zip(usages, bounds, strict=True)
    )
    assert total(gain - cost, actions) >= best - len(used) * np.abs(gain - cost).max() - 1e-8


def test_a_row_that_saves_money_pays_for_another():
    actions = allocate([-0.5, 5, 1], value=1, cost=[-2, 3, 0.9], budget=1)
    assert actions.tolist() == [1, 1, 0]


def test_a_limit_that_no_list_meets_is_named():
    with pytest.raises(ValueError, match=r"no list meets the limit on limits\[1\]"):
        allocate([1, 1], value=1, cost=0, limits=[([1, 1], 5), ([-1, 2], -3)])


def test_a_value_for_each_arm():
    uplift = {"gold": [0.1, 0.1], "plain": [0.2, 0.5]}
    assert allocate(uplift, value={"plain": 1, "gold": 3}, cost=0).tolist() == [1, 2]
