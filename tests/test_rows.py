"""The one record of an experiment's rows."""

import numpy as np
import pandas as pd
import pytest
import torch

from milift_fast._data import Rows, inverse_propensity, stratified_folds, stratified_split


def test_groups_keep_their_labels_through_slices_and_joins():
    groups = 2**40 + np.array([0, 0, 1, 1])
    rows = Rows.of([1, 0, 0, 1], [1, 1, 0, 0], [1, 2, 3, 4], 0.25, groups=groups)
    again = Rows.joined([rows.take(slice(2, 4)), rows.take(np.array([0]))])
    assert again.groups.tolist() == groups[[2, 3, 0]].tolist()
    assert again.arm_weights().tolist() == [[4, 4 / 0.75, 0], [0, 0, 4]]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", None], "groups is missing at row 1"),
        ([1.0, np.nan], "groups is missing at row 1"),
        (["a"], "groups has 1 rows where 2"),
        (pd.Series(["a", "b"], [1, 0]), "index of groups differs"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        Rows.of(pd.Series([1, 0]), [1, 0], groups=groups)


@pytest.mark.parametrize("container", [np.array, torch.tensor])
def test_inverse_propensities_of_two_arms_and_of_three(container):
    assert inverse_propensity(container([0, 1]), container([0.75, 0.5])).tolist() == [4, 2]
    chances = container([[0.25, 0.5]] * 3)
    assert inverse_propensity(container([0, 1, 2]), chances).tolist() == [4, 4, 2]


def test_counts_and_splits_cover_every_arm():
    arm, y = np.repeat([0, 1, 2], 100), np.arange(300) % 10 == 0
    assert Rows(y, arm, n_arms=3).counts().tolist() == [[90, 10]] * 3
    assert np.bincount(arm[stratified_split(y, arm, 0.3, 0)[1]]).tolist() == [30] * 3
    assert np.bincount(arm[stratified_folds(y, arm, 5, 0) == 0]).tolist() == [20] * 3
