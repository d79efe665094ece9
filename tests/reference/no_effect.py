"""Simulated tests in which nothing has any effect, and how often a report says otherwise."""

import warnings

import numpy as np

import milift_fast as mf
from milift_fast._data import labelled_rows
from milift_fast._metrics import Limit
from milift_fast._report import Background, Part, Question, Terms, assess, evaluation_report

DESIGNS = {
    "plain": {},
    "3 arms": {"n_arms": 3},
    "10 responders": {"rate": 0.005},
    "40 responders, 5% control": {"rate": 0.02, "control": 0.05},
    "20 rows": {"n_rows": 20},
    "skewed amounts, 10% control": {"rate": 0.05, "control": 0.1, "sigma": 1.6},
    "6 groups": {"n_groups": 6},
    "rare responding groups, 10% control": {
        "n_groups": 100,
        "control": 0.1,
        "rate": 0.1,
        "alike": True,
    },
}


def simulated(
    random, n_rows=2_000, n_arms=2, rate=0.3, control=None, sigma=0, n_groups=None, alike=False
):
    """Returns a feature that predicts the outcome, the outcome, the arms and the design.

    With `alike`, a group's rows share their outcome.
    """
    n_units = n_groups or n_rows
    unit = np.arange(n_rows) % n_units
    n_control = round(n_units * (control or 1 / n_arms))
    arms = np.r_[np.zeros(n_control, int), 1 + np.arange(n_units - n_control) % (n_arms - 1)]
    x = random.normal(size=n_units)[unit]
    if n_groups and not alike:
        x = 0.6 * x + 0.8 * random.normal(size=n_rows)
    luck = random.random(n_units)[unit] if alike else random.random(n_rows)
    y = (luck < rate * (1 + np.tanh(x))) * random.lognormal(0, sigma, n_rows)
    design = {"groups": unit} if n_groups else {}
    return x, y, random.permutation(arms)[unit], design | ({"control": 0} if n_arms > 2 else {})


def said_better(random, n_scores, **options):
    """Whether each of one report's verdicts is favourable. The scores half predict the outcome."""
    x, y, arm, design = simulated(random, **options)
    shape = (n_scores, arm.max(), len(y))
    scores = x + random.normal(size=shape)
    named = {f"s{number}": each.T.squeeze() for number, each in enumerate(scores)}
    with warnings.catch_warnings(action="ignore", category=mf.DataWarning):
        report = quick_report(y, named, arm, value=1, cost=0, **design)
    text = report.to_text()
    pairs = [line.split() for line in text.splitlines() if " less s" in line]
    return {
        "ranking": "better" in report.verdicts.values(),
        "A over B": any(cells[-1] == cells[0] and cells[-2] != "maybe" for cells in pairs),
        "headline": text.split("\n\n")[1].startswith(("Contact", "Send")),
        "targeting beats random": any(
            sentence.strip().startswith("Targeting beats") and "random" in sentence
            for sentence in text.replace("\n", ".").split(".")
        ),
    }


def quick_report(y, scores, arm, *, value, cost, control=None, groups=None):
    """`mf.report`'s text and verdicts, without its checks and what only the page shows."""
    rows = labelled_rows(y, arm, control, groups=groups).numbered()
    costs = [cost] * (rows.n_arms - 1)
    question = Question(
        outcome="y",
        lower_is_better=False,
        is_binary=rows.is_binary,
        n_rows=rows.n_rows,
        names=list(scores),
        terms=Terms(rows.labels, Limit(), "", value, costs),
        in_detail=False,
    )
    result = assess(question, Part(rows, scores, value, costs))
    background = Background("y", "Simulated.", mf.Findings(), [])
    return evaluation_report(result, background, observed=None, importance=None, ate=None, why=None)


def shares_said_better(design, n_scores, n_runs):
    random = np.random.default_rng(n_scores)
    runs = [said_better(random, n_scores, **DESIGNS[design]) for _ in range(n_runs)]
    return {name: np.mean([run[name] for run in runs]) for name in runs[0]}
