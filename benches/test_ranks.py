"""Two ranks against one process, on Hillstrom. This file is also the script that they run."""

import sys

import numpy as np
import pytest

import milift_fast as mf
from milift_fast._data import stratified_split
from milift_fast._reproduce.tables import paired_change

pytestmark = pytest.mark.long

N_SPLITS = 5


def held_out_auucs(file, share=slice(None), **options):
    data = mf.datasets.load_hillstrom(file)
    for seed in range(N_SPLITS):
        training, test = stratified_split(data.y, data.treatment, 0.3, seed)
        seen, new = (
            (data.X.iloc[own], data.y[own], data.treatment[own]) for own in (training[share], test)
        )
        model = mf.UpliftEstimator(mil_weight=0, random_state=seed).fit(*seen, **options)
        yield 1000 * model.score(*new)


def test_two_ranks_reach_one_process_s_quality(report, data_file, tmp_path):
    from tests.test_ranks import torchrun

    torchrun(__file__, file := data_file("hillstrom.csv.gz"), tmp_path / "two.npy")
    one, two = np.array(list(held_out_auucs(file))), np.load(tmp_path / "two.npy")
    cells = {"one process": f"{one.mean():.2f}", "two ranks": f"{two.mean():.2f}"}
    report("Hillstrom, AUUC x 1000", **cells, difference=paired_change(two - one))
    assert two.mean() > 0.98 * one.mean()


if __name__ == "__main__":
    import torch.distributed as dist

    dist.init_process_group("gloo")
    auucs = list(held_out_auucs(sys.argv[1], slice(dist.get_rank(), None, 2), distributed=True))
    if dist.get_rank() == 0:
        np.save(sys.argv[2], auucs)
    dist.destroy_process_group()
