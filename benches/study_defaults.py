"""Prints how the untuned network and stack fare against peers, and what each part adds.

    python -m benches.study_defaults peers [TEXT]
    python -m benches.study_defaults parts [TEXT]

`TEXT` picks the tasks whose names hold it.
"""

import sys
from unittest import mock

import numpy as np
from scipy.stats import rankdata

import milift_fast as mf
from benches.tables import markdown
from benches.uplift_peers import PEERS, as_matrix, causal_forest
from benches.uplift_tasks import TASKS
from conftest import DATA
from milift_fast._network import choices, training
from milift_fast._reproduce.tables import paired_change

LEARNERS = ["network", "stack", *PEERS, "causal forest"]
MOST_FOREST_ROWS = 35_000
SPEND = "Hillstrom, women's, spend"


def fit_and_predict(trial, seed, **options):
    model = mf.UpliftEstimator(random_state=seed, **options).fit(*trial.rows(trial.training))
    return model.predict(trial.rows(trial.test)[0]), model


def peer_predictions(trial):
    x, (_, y, treatment) = as_matrix(trial.data.X), trial.rows(trial.training)
    fits = [*PEERS.values(), *[causal_forest] * (len(y) <= MOST_FOREST_ROWS)]
    return [fit(x[trial.training], y, treatment)(x[trial.test]) for fit in fits]


def stacked(trial, seed, propensity):
    stack = mf.learners.Stack(random_state=seed).fit(
        *trial.rows(trial.training), propensity=propensity
    )
    return stack.predict(trial.rows(trial.test)[0])


def top_quarter(trial, uplift):
    """The effect promised for the quarter ranked first, and the one measured on those rows."""
    _, y, treatment = trial.rows(trial.test)
    measured = mf.uplift_by_quantile(y, uplift, treatment, n_quantiles=4)
    promised = np.sort(uplift)[-len(uplift) // 4 :].mean()
    return promised, measured.uplift[0], measured.low[0] <= promised <= measured.high[0]


def against_peers(name):
    """The task's row, each learner's rank, and the rows of the table of spend."""
    task, scores, slopes, quarters, n_kept = TASKS[name], [], [], [], 0
    for seed in range(task.n_repeats):
        trial = task.trial(DATA.joinpath, seed)
        ours, model = fit_and_predict(trial, seed)
        uplifts = [ours, stacked(trial, seed, task.propensity), *peer_predictions(trial)]
        scores.append([task.score(trial, uplift) for uplift in uplifts])
        n_kept += model.mil_weight_ > 0
        if trial.data.effect is not None and trial.data.effect.std() > 0:
            slopes.append(np.polyfit(ours, trial.data.effect[trial.test], 1)[0])
        if name == SPEND:
            quarters.append([top_quarter(trial, uplift) for uplift in uplifts])
    scores = np.array(scores)
    means = scores.mean(0)
    leads = scores[:, :2].T - scores[:, 2 + np.argmax(task.sign * means[2:])]
    error = leads[1].std(ddof=1) / len(scores) ** 0.5
    row = {
        "task": name,
        "measure": task.measure,
        **by_learner(means),
        "network less the best peer": paired_change(leads[0]),
        "stack less it (standard error)": f"{leads[1].mean():+z.2f} ({error:.2f})",
        "slope": f"{np.mean(slopes):.2f}" if slopes else "",
        "bag loss kept": f"{n_kept} of {task.n_repeats}",
    }
    return row, rankdata(-task.sign * means[: 2 + len(PEERS)]), quarters


def peers(text):
    rows, ranks, quarters = zip(
        *(against_peers(name) for name in TASKS if text in name), strict=True
    )
    print(markdown(rows), end="\n\n")
    print(markdown([{"": "mean rank"} | by_learner(np.mean(ranks, axis=0))]), end="\n\n")
    for splits in filter(None, quarters):
        titles = "promised", "measured", "share of splits with the promise inside the interval"
        means = zip(titles, np.mean(splits, axis=0).T, strict=True)
        print(markdown([{"top quarter's spend": title} | by_learner(own) for title, own in means]))


def by_learner(figures):
    return dict.fromkeys(LEARNERS, "") | {
        learner: f"{figure:.2f}" for learner, figure in zip(LEARNERS, figures, strict=False)
    }


def with_settings(**changes):
    recipe = choices.recipe
    return mock.patch.object(
        choices, "recipe", lambda *given: recipe(*given).with_settings(**changes)
    )


ABLATIONS = {
    "no ramps": {"network_options": {"n_ramps": 1}},
    "always 8 ramps": {"network_options": {"n_ramps": 8}},
    "effect at full speed": {"network_options": {"effect_scale": 1.0}},
    "no screening": {"network_options": {"screening": False}},
    "two members": {"network_options": {"n_members": 2}},
    "no weight averaging": with_settings(averaged_steps=1),
    "no sparsity": with_settings(sparsity=0),
    "no calibration": mock.patch.object(training, "calibrated", lambda network, *_: network),
    "bag loss always": {"mil_weight": 1e-3},
    "TARNet": {"architecture": "tarnet"},
}


# The number of seeds for each task, which are development seeds, since parts stay or go by them.
ABLATED = {
    "Hillstrom, women's, visit": 10,
    **{f"simulated {effect}, 30,000": 10 for effect in ("smooth", "step", "none")},
    **{f"simulated {effect}, 200,000": 5 for effect in ("smooth", "step")},
    **{f"simulated {effect}, 1,000,000": 3 for effect in ("smooth", "step")},
}
AT_EVERY_SIZE = "always 8 ramps", "no weight averaging", "no sparsity"


def without_each_part(name):
    task = TASKS[name]
    trials = {seed: task.trial(DATA.joinpath, seed) for seed in range(100, 100 + ABLATED[name])}

    def scores(**options):
        options = {"architecture": "ensemble", "mil_weight": 0} | options
        uplifts = (fit_and_predict(own, seed, **options)[0] for seed, own in trials.items())
        return np.array([task.score(*pair) for pair in zip(trials.values(), uplifts, strict=True)])

    whole = scores()
    column = {"the whole default": f"{whole.mean():.2f}"}
    for part, ablation in ABLATIONS.items():
        if part not in AT_EVERY_SIZE and len(trials[100].training) > 100_000:
            column[part] = ""
        elif isinstance(ablation, dict):
            column[part] = paired_change(scores(**ablation) - whole)
        else:
            with ablation:
                column[part] = paired_change(scores() - whole)
    return column


def parts(text):
    columns = {name: without_each_part(name) for name in ABLATED if text in name}
    titles = ["the whole default", *ABLATIONS]
    print(
        markdown(
            [{"": title} | {name: own[title] for name, own in columns.items()} for title in titles]
        )
    )


if __name__ == "__main__":
    {"peers": peers, "parts": parts}[sys.argv[1]]("".join(sys.argv[2:]))
