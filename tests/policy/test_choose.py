import itertools
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milift_fast.policy import best_action, choose

ROWS = st.lists(st.tuples(st.integers(-5, 30), st.integers(0, 9)), max_size=8)


def subsets(n_rows):
    return np.array(list(itertools.product([0, 1], repeat=n_rows))).reshape(2**n_rows, n_rows)


def test_a_contact_must_earn_more_than_it_costs():
    assert choose([0.25, 0.5, 0.75], value=2, cost=1).tolist() == [False, False, True]
    assert choose([-0.2, 0.1], value=-10, cost=1).tolist() == [True, False]
    assert choose([0.5, 0.5, 0], value=[1, 9, 9], cost=[1, 4, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize("cost", [0.15, np.float32(0.15), np.full(20_000, 0.15, np.float32)])
def test_a_budget_is_spent_to_the_cent_in_row_order(cost):
    contact = choose(np.ones(20_000), value=10, cost=cost, budget=1_500)
    assert np.flatnonzero(contact).tolist() == list(range(10_000))
    assert choose(np.ones(20_000), value=10, cost=cost, budget=1_499.9999).sum() == 9_999


@given(st.integers(1, 999), st.integers(0, 300_000))
def test_decimal_costs_never_drift(cents, n_affordable):
    effect = np.ones(n_affordable + 2)
    contact = choose(effect, value=10, cost=cents / 100, budget=cents * n_affordable / 100)
    assert contact.sum() == n_affordable


@given(ROWS, st.integers(0, 30))
def test_a_budget_against_the_rule_and_brute_force(rows, budget):
    returns, costs = np.array(rows, int).reshape(-1, 2).T
    gains, wanted, left, skipped = returns - costs, np.zeros(len(rows), bool), budget, []
    paying = np.flatnonzero(gains > 0)
    for row in sorted(paying, key=lambda row: Fraction(rows[row][1], rows[row][0])):
        if costs[row] <= left:
            wanted[row], left = True, left - costs[row]
        else:
            skipped.append(gains[row])
    contact = choose(returns, value=1, cost=costs, budget=budget)
    assert contact.tolist() == wanted.tolist()
    lists = subsets(len(rows))
    gap = (lists @ gains)[lists @ costs <= budget].max() - gains @ contact
    assert 0 <= gap <= (skipped[0] if skipped else 0)


@given(ROWS, st.integers(0, 9))
def test_max_contacts_is_optimal(rows, limit):
    returns, costs = np.array(rows, int).reshape(-1, 2).T
    contact, lists = choose(returns, value=1, cost=costs, max_contacts=limit), subsets(len(rows))
    assert contact.sum() <= limit
    assert (returns - costs) @ contact == (lists @ (returns - costs))[lists.sum(1) <= limit].max()


def test_ties_and_tiny_budgets():
    assert choose([1, 2, 1, 1], value=1, cost=0, max_contacts=2).tolist() == [1, 1, 0, 0]
    assert choose([1, 1], value=9, cost=[2, 3], budget=1).tolist() == [0, 0]
    assert choose([1, 1], value=9, cost=[2, 0], budget=0).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": -1}, "cost is -1; costs must be 0 or more"),
        ({"cost": [1, np.nan]}, r"cost is missing \(NaN\) at row 1"),
        ({"cost": [1, None]}, r"cost is missing \(null\) at row 1"),
        ({"cost": None}, "cost is missing"),
        ({"cost": "0.15"}, "cost must hold real numbers"),
        ({"cost": [1, 2, 3]}, "cost has 3 rows where 2 are needed"),
        ({"value": np.inf}, "value is inf"),
        ({"effect": [np.nan, 1]}, r"effect is missing \(NaN\) at row 0"),
        ({"effect": pd.Series([1, 2]), "cost": pd.Series([1, 2], [1, 0])}, "index of cost differs"),
        ({"budget": -1}, "budget is -1"),
        ({"max_contacts": 0.5}, "max_contacts is 0.5"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        choose(**{"effect": [0.1, 0.2], "value": 10, "cost": 1} | change)


def test_best_action_with_shared_and_per_row_benefits():
    random = np.random.default_rng(0)
    chances, benefits = random.dirichlet(np.ones(3), 50), random.normal(size=(50, 4, 3))
    assert best_action(chances, benefits).tolist() == [
        max(range(4), key=lambda action: sum(own * matrix[action]))
        for own, matrix in zip(chances, benefits, strict=True)
    ]
    repeated = np.tile(benefits[0], (50, 1, 1))
    assert best_action(chances, benefits[0]).tolist() == best_action(chances, repeated).tolist()
    assert best_action([0.5], [[0, 0], [-1, 1]]).tolist() == [0]


@pytest.mark.parametrize(
    ("chances", "benefits", "message"),
    [
        ([[0.2, 0.2]], np.eye(2), "sum of probabilities is 0.4 at row 0"),
        ([1.5], np.eye(2), "between 0 and 1"),
        ([0.5], np.eye(3), "has shape"),
        ([0.5], np.ones((2, 2, 2)), "has shape"),
        ([0.5], [[0, np.nan], [0, 1]], "benefits is missing"),
    ],
)
def test_bad_actions(chances, benefits, message):
    with pytest.raises(ValueError, match=message):
        best_action(chances, benefits)


def test_decimals_are_taken_as_written():
    assert not choose([0.1, 0.07], value=[3, 100], cost=[0.3, 7]).any()
    cost = np.full(20_000, 0.00645, np.float32)
    assert choose(np.ones(20_000), value=2, cost=cost, budget=Decimal("64.5")).sum() == 10_000
