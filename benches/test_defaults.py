"""The untuned estimator against the meta-learners, on the same splits."""

import numpy as np
import pytest
from scipy.stats import rankdata

import milift_fast as mf
from benches.uplift_peers import PEERS, as_matrix
from benches.uplift_tasks import TASKS
from milift_fast._estimator import choices
from milift_fast._estimator.calibration import Calibration
from milift_fast._reproduce.tables import paired_change

pytestmark = pytest.mark.long

SPEND = "Hillstrom, women's, spend"


def fit_and_predict(trial, seed, **options):
    model = mf.UpliftEstimator(random_state=seed, **options).fit(*trial.rows(trial.training))
    return model.predict(trial.rows(trial.test)[0]), model


def peer_predictions(trial):
    x, (_, y, treatment) = as_matrix(trial.data.X), trial.rows(trial.training)
    return [fit(x[trial.training], y, treatment)(x[trial.test]) for fit in PEERS.values()]


def top_quarter(trial, uplift):
    """The effect promised for the quarter ranked first, and the one measured on those rows."""
    _, y, treatment = trial.rows(trial.test)
    measured = mf.uplift_by_quantile(y, uplift, treatment, n_quantiles=4)
    promised = np.sort(uplift)[-len(uplift) // 4 :].mean()
    return promised, measured.uplift[0], measured.low[0] <= promised <= measured.high[0]


@pytest.fixture(scope="module")
def ranks():
    return []


@pytest.mark.parametrize("name", TASKS)
def test_against_peers(report, data_file, ranks, name):
    pytest.importorskip("lightgbm", reason="pip install lightgbm")
    task, scores, without_bags, slopes, quarters, n_kept = TASKS[name], [], [], [], [], 0
    for seed in range(task.n_repeats):
        trial = task.trial(data_file, seed)
        ours, model = fit_and_predict(trial, seed)
        uplifts = [ours, *peer_predictions(trial)]
        scores.append([task.score(trial, uplift) for uplift in uplifts])
        n_kept += model.mil_weight_ > 0
        plain = fit_and_predict(trial, seed, mil_weight=0)[0] if model.mil_weight_ else ours
        without_bags.append(task.score(trial, plain))
        if trial.data.effect is not None and trial.data.effect.std() > 0:
            slopes.append(np.polyfit(ours, trial.data.effect[trial.test], 1)[0])
        if name == SPEND:
            quarters.append([top_quarter(trial, uplift) for uplift in uplifts])

    scores = np.array(scores)
    means, names = scores.mean(0), ["default", *PEERS]
    best = 1 + np.argmax(task.sign * means[1:])
    lead = scores[:, 0] - scores[:, best]
    error = lead.std(ddof=1) / len(lead) ** 0.5
    ranks.append(rankdata(-task.sign * means))
    report(
        "The default against its peers",
        task=name,
        measure=task.measure,
        **{learner: f"{mean:.2f}" for learner, mean in zip(names, means, strict=True)},
        less_the_best=paired_change(lead),
        its_SE=f"{error:.2f}",
        ahead_or_within_it="yes" if task.sign * lead.mean() >= -error else "NO",
        slope=f"{np.mean(slopes):.2f}" if slopes else "",
        bag_loss_kept=f"{n_kept} of {task.n_repeats}",
        less_no_bag_loss=paired_change(scores[:, 0] - without_bags) if n_kept else "0",
    )
    for learner, rows in zip(names, np.swapaxes(quarters, 0, 1) if quarters else [], strict=False):
        promised, measured, inside = rows.mean(0)
        report(
            "Hillstrom's spend: the top quarter's effect, dollars per contact",
            learner=learner,
            promised=f"{promised:.2f}",
            measured=f"{measured:.2f}",
            inside_the_interval=f"{inside:.0%} of splits",
        )
    if len(ranks) == len(TASKS):
        mean_ranks = zip(names, np.mean(ranks, axis=0), strict=True)
        report("Mean rank", **{learner: f"{rank:.2f}" for learner, rank in mean_ranks})
    assert np.isfinite(scores).all()


def _with_settings(**changes):
    def ablate(patch):
        recipe = choices.recipe
        patch.setattr(choices, "recipe", lambda *given: recipe(*given).with_settings(**changes))

    return ablate


def _without_calibration(patch):
    patch.setattr(Calibration, "apply", lambda _, treated, control, binary: (treated, control))


ABLATIONS = {
    "no ramps": {"network_options": {"n_ramps": 1}},
    "always 8 ramps": {"network_options": {"n_ramps": 8}},
    "effect at full speed": {"network_options": {"effect_scale": 1.0}},
    "no screening": {"network_options": {"screening": False}},
    "two members": {"network_options": {"n_members": 2}},
    "no weight averaging": _with_settings(averaged_steps=1),
    "no sparsity": _with_settings(sparsity=0),
    "no calibration": _without_calibration,
    "bag loss always": {"mil_weight": 1e-3},
    "TARNet": {"architecture": "tarnet"},
}


@pytest.mark.parametrize(
    "name",
    [
        "Hillstrom, women's, visit",
        "simulated smooth, 30,000",
        "simulated step, 30,000",
        "simulated none, 30,000",
        "simulated step, 200,000",
    ],
)
def test_each_part_earns_its_place(report, data_file, name):
    task = TASKS[name]
    trials = [task.trial(data_file, seed) for seed in range(min(task.n_repeats, 5))]

    def scores(ablation):
        with pytest.MonkeyPatch.context() as patch:
            options = {"architecture": "ensemble", "mil_weight": 0} | (
                (ablation(patch) or {}) if callable(ablation) else ablation
            )
            uplifts = [
                fit_and_predict(trial, seed, **options)[0] for seed, trial in enumerate(trials)
            ]
        return np.array([task.score(*pair) for pair in zip(trials, uplifts, strict=True)])

    whole = scores({})
    changes = {part: scores(ablation) - whole for part, ablation in ABLATIONS.items()}
    cells = {part: paired_change(change) for part, change in changes.items()}
    report("Ablations", task=name, measure=task.measure, whole=f"{whole.mean():.2f}", **cells)
    assert any(change.any() for change in changes.values())
