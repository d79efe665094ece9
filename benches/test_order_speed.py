import numpy as np

import milift_fast as mf
from benches.workloads import campaign, peer


def test_order_against_polars(race):
    polars = peer("polars")
    _, scores, _ = campaign()
    series = polars.Series(scores)
    ours, theirs = race(
        "uplift_order, 14M",
        lambda: mf.ops.uplift_order(scores),
        "polars arg_sort",
        lambda: series.arg_sort(descending=True),
        goal=2.5,
    )
    np.testing.assert_array_equal(scores[ours], scores[theirs.to_numpy()])
