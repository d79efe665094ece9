"""What the networks and the bag loss achieve, at the estimator's default widths."""

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf
from milift_fast._data import stratified_split
from milift_fast._reproduce.paper import MODELS
from milift_fast._reproduce.runs import TEST_SHARE, against_truth
from milift_fast._reproduce.tables import paired_change

pytestmark = pytest.mark.long


def held_out_uplift(data, split, architecture, mil_weight, seed):
    training, test = split
    model = mf.UpliftEstimator(architecture, mil_weight, 64, random_state=seed)
    model.fit(data.X.take(training, axis=0), data.y[training], data.treatment[training])
    return model.predict(data.X.take(test, axis=0))


@pytest.mark.parametrize("architecture", MODELS)
def test_each_network_beats_random_on_hillstrom(report, data_file, architecture):
    data, results = mf.datasets.load_hillstrom(data_file("hillstrom.csv.gz")), []
    for seed in range(10):
        _, test = split = stratified_split(data.y, data.treatment, 0.3, seed)
        uplift = held_out_uplift(data, split, architecture, 1e-3, seed)
        result = mf.evaluate(data.y[test], uplift, data.treatment[test])
        results.append([result.auuc.value, result.over_random.value])
    auuc, gain = 1000 * np.mean(results, axis=0)
    title = "Hillstrom, ten 70/30 splits, x 1000"
    report(title, network=MODELS[architecture], AUUC=f"{auuc:.2f}", gain_over_random=f"{gain:.2f}")
    assert gain >= 3


@pytest.mark.parametrize("architecture", MODELS)
def test_effect_error_on_ihdp(report, data_file, architecture):
    errors = []
    for seed, (_, rows) in enumerate(
        pd.read_parquet(data_file("ihdp.parquet")).groupby("replication")
    ):
        columns = (
            rows.filter(regex=r"^x\d+$"),
            rows["y_factual"].to_numpy(),
            rows["treatment"].to_numpy(),
        )
        data = mf.datasets.Dataset(*columns, "IHDP")
        _, test = split = stratified_split(data.y, data.treatment, TEST_SHARE, seed)
        effect = (rows["mu1"] - rows["mu0"]).to_numpy()[test]
        uplifts = [held_out_uplift(data, split, architecture, weight, seed) for weight in (0, 1e-3)]
        y, treated = data.y[split[0]], data.treatment[split[0]] == 1
        average = y[treated].mean() - y[~treated].mean()
        errors.append(
            [
                against_truth(u, effect)["effect_rmse"]
                for u in (*uplifts, np.full(len(test), average))
            ]
        )
    plain, with_bags, constant = np.array(errors).T
    report(
        "IHDP (simulated outcomes), ten replications, held-out effect RMSE",
        network=MODELS[architecture],
        plain=f"{plain.mean():.2f}",
        with_bag_loss=f"{with_bags.mean():.2f}",
        change=paired_change(with_bags - plain),
        one_effect_for_all=f"{constant.mean():.2f}",
    )
    assert np.isfinite(errors).all()
    assert max(plain.mean(), with_bags.mean()) < constant.mean() / 2


@pytest.mark.parametrize("n_rows", [5_000, 50_000])
@pytest.mark.parametrize("effect", ["smooth", "step", "sparse", "none"])
def test_where_the_bag_loss_helps(report, effect, n_rows):
    measures, at_random = [], []
    for seed in range(10):
        data = mf.datasets.simulate_campaign(n_rows + 20_000, effect=effect, random_state=seed)
        split = np.split(np.arange(len(data.y)), [n_rows])
        uplifts = [held_out_uplift(data, split, "tarnet", weight, seed) for weight in (0, 1e-3)]
        measures.append(
            [list(against_truth(uplift, data.effect[n_rows:]).values()) for uplift in uplifts]
        )
        at_random.append(data.effect[n_rows:].mean() / 2)
    (auuc, rmse), (bagged_auuc, bagged_rmse) = 1000 * np.transpose(measures, (1, 2, 0))
    report(
        "TARNet on simulated campaigns, ten each, x 1000",
        effect=effect,
        rows=f"{n_rows:,}",
        true_AUUC=f"{auuc.mean():.2f}",
        its_change=paired_change(bagged_auuc - auuc),
        effect_RMSE=f"{rmse.mean():.2f}",
        change=paired_change(bagged_rmse - rmse),
    )
    assert np.isfinite(measures).all()
    if effect == "none":
        assert max(rmse.mean(), bagged_rmse.mean()) < 60
    else:
        assert min(auuc.mean(), bagged_auuc.mean()) > 1000 * np.mean(at_random) + 5
