import numpy as np
import pytest

import milift_fast as mf
from benches.workloads import SCORES, campaign, copying, peer


@pytest.mark.parametrize("kind", [None, *SCORES])
def test_order_against_polars(race, kind):
    scores = SCORES[kind](campaign()[1]) if kind else campaign()[1]
    series = peer("polars").Series(scores)
    ours, theirs = race(
        f"uplift_order, 14M, {kind}" if kind else "uplift_order, 14M",
        lambda: mf.ops.uplift_order(scores),
        "polars arg_sort",
        lambda: series.arg_sort(descending=True),
        **({"goal": 1, "rounds": 3} if kind else {"goal": 4, "floor": copying(scores)}),
    )
    np.testing.assert_array_equal(scores[ours], scores[theirs.to_numpy()])
