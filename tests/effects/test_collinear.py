import numpy as np
import pytest

import milift_fast as mf

RANDOM = np.random.default_rng(0)
N = 2_000
ARM = RANDOM.integers(0, 2, N)
AGE = RANDOM.integers(18, 70, N)
OTHER = RANDOM.normal(size=N)
EFFECTS = mf.effects.from_predictions(ARM + RANDOM.normal(size=N), ARM, np.zeros(N), np.zeros(N))


def test_collinear_columns_are_named_and_no_others():
    for cut in range(30, 50):
        columns = {"young": 1 * (cut > AGE), "other": OTHER, "senior": 1 * (cut <= AGE)}
        with pytest.raises(
            ValueError, match=r"'senior' is collinear with '\(intercept\)', 'young',"
        ):
            EFFECTS.projection(columns)


def test_a_column_far_from_zero_keeps_its_slope():
    near, far = (EFFECTS.projection({"age": AGE + level}) for level in (0, 1e7))
    assert (far.value[1], far.high[1]) == pytest.approx((near.value[1], near.high[1]), rel=1e-6)
