"""Prints how the untuned default fares against its peers, and what the bag loss's trial earns.

    python -m benches.study_defaults tasks [TEXT]
    python -m benches.study_defaults campaigns [TEXT]
    python -m benches.study_defaults trial [TEXT]

`TEXT` picks the tasks whose names hold it.
"""

import sys

import numpy as np
import pandas as pd

import milift_fast as mf
from benches.campaigns import EFFECTS, campaign
from benches.tables import markdown
from benches.uplift_peers import PEERS, as_matrix, causal_forest, s_learner_of_arms
from benches.uplift_tasks import TASKS
from conftest import DATA
from milift_fast._reproduce.tables import paired_change

MOST_FOREST_ROWS = 35_000
N_CAMPAIGNS = 3


def uplift_of(estimator, trial, **options):
    estimator.fit(*trial.rows(trial.training), **options)
    return estimator.predict(trial.rows(trial.test)[0])


def scores_on(task, seed):
    trial = task.trial(DATA.joinpath, seed)
    stack = mf.learners.Stack(random_state=seed)
    uplifts = {
        "default": uplift_of(mf.UpliftEstimator(random_state=seed), trial),
        "stack": uplift_of(stack, trial, propensity=task.propensity),
    }
    x, (_, y, treatment) = as_matrix(trial.data.X), trial.rows(trial.training)
    peers = PEERS | ({"causal forest": causal_forest} if len(y) <= MOST_FOREST_ROWS else {})
    for name, fit in peers.items():
        uplifts[name] = fit(x[trial.training], y, treatment)(x[trial.test])
    return {name: task.score(trial, uplift) for name, uplift in uplifts.items()}


def against_peers(name):
    task = TASKS[name]
    scores = pd.DataFrame(scores_on(task, seed) for seed in range(task.n_repeats))
    means = scores.mean()
    lead = scores["default"] - scores[(task.sign * means[1:]).idxmax()]
    return (
        {"task": name, "measure": task.measure}
        | dict.fromkeys([*means.index, "causal forest"], "")
        | means.map("{:.2f}".format).to_dict()
        | {"default less the best (standard error)": f"{lead.mean():+z.2f} ({lead.sem():.2f})"}
    )


def lists_on(name, seed):
    """Each learner's predicted effects for a campaign's new rows."""
    test = campaign(name, seed)
    arms = range(1, test.arm.max() + 1)
    options = {"random_state": seed, "control": 0 if len(arms) > 1 else None}
    uplifts = {
        title: mf.UpliftEstimator(architecture, **options).fit(test.X, test.y, test.arm)
        for title, architecture in (("default", "auto"), ("network", "ensemble"))
    }
    uplifts = {title: model.predict(test.new) for title, model in uplifts.items()}

    def arm_by_arm(fit, table):
        past, new = table[: len(test.y)], table[len(test.y) :]
        pairs = ((test.arm == 0) | (test.arm == arm) for arm in arms)
        each = [fit(past[pair], test.y[pair], 1 * (test.arm[pair] > 0))(new) for pair in pairs]
        return np.column_stack(each)

    table = pd.concat([test.X, test.new])
    if "branch" in table:  # which LightGBM splits on as a category
        table["branch"] = table["branch"].astype("category")
    matrix = as_matrix(table)
    uplifts["linear T"] = arm_by_arm(PEERS["linear T"], matrix)
    uplifts["LightGBM X"] = arm_by_arm(PEERS["LightGBM X"], table)
    uplifts["LightGBM S"] = s_learner_of_arms(matrix, test.y, test.arm)
    if matrix.shape[1] < 20 and len(arms) == 1:
        uplifts["causal forest"] = arm_by_arm(causal_forest, matrix)
    return test, uplifts


def on_campaigns(name):
    shares, forecasts = [], []
    for seed in range(N_CAMPAIGNS):
        test, uplifts = lists_on(name, seed)
        if name == "none":  # the share of customers on the list
            shares.append({title: np.mean(each > test.cost) for title, each in uplifts.items()})
            continue
        shares.append({title: test.profits(each)[0] for title, each in uplifts.items()})
        forecasts.append(test.profits(uplifts["default"])[1])
    means = pd.DataFrame(shares).mean()
    return (
        {"the effect": name}
        | dict.fromkeys([*means.index, "causal forest"], "")
        | means.map("{:.2f}".format).to_dict()
        | {"forecast": f"{np.mean(forecasts):.2f}" if forecasts else ""}
    )


def trial_of_the_bag_loss(name):
    """The network alone, with its automatic weight and without a bag loss."""
    task, changes, n_kept = TASKS[name], [], 0
    for seed in range(task.n_repeats):
        trial = task.trial(DATA.joinpath, seed)
        tried = mf.UpliftEstimator("ensemble", random_state=seed)
        score = task.score(trial, uplift_of(tried, trial))
        plain = score
        if tried.mil_weight_:
            n_kept += 1
            without = mf.UpliftEstimator("ensemble", 0, random_state=seed)
            plain = task.score(trial, uplift_of(without, trial))
        changes.append(score - plain)
    kept = f"{n_kept} of {task.n_repeats}"
    return {"task": name, "kept": kept, "change": paired_change(np.array(changes))}


STUDIES = {
    "tasks": (against_peers, TASKS),
    "campaigns": (on_campaigns, EFFECTS),
    "trial": (trial_of_the_bag_loss, [name for name in TASKS if "00,000" not in name]),
}

if __name__ == "__main__":
    study, names = STUDIES[sys.argv[1]]
    print(markdown([study(name) for name in names if "".join(sys.argv[2:]) in name]))
