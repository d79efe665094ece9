from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import milift_fast as mf

DATA = mf.datasets.simulate_campaign(600, random_state=0)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "options", [{"architecture": "tm", "bagging": "random"}, {"architecture": "ganite"}]
)
def test_a_seed_gives_one_result_in_threads_and_as_a_numpy_integer(options):
    def fit(seed):
        torch.rand(3)  # as a user's own code might, while other fits run
        model = mf.UpliftEstimator(
            **options, d_hidden=(8, 8), mil_weight=0.01, max_steps=12, random_state=seed
        )
        return model.fit(DATA.X, DATA.y, DATA.treatment).predict(DATA.X)

    alone = fit(3)
    with ThreadPoolExecutor(3) as pool:
        for uplift in pool.map(fit, [3, np.int64(3), np.uint8(3)] * 2):
            np.testing.assert_allclose(uplift, alone, atol=1e-6)
    assert not np.allclose(fit(4), alone)
