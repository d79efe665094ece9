"""How often the checks refuse, withhold or adjust a sound test."""

import warnings

import numpy as np
import pandas as pd
import pytest

import milift_fast as mf

pytestmark = pytest.mark.long

RANDOMISED = {
    "hillstrom.csv.gz": [
        {"outcome": outcome, "treatment": "segment", "control": "No E-Mail", "ignore": others}
        for outcome, others in [
            ("visit", "conversion,spend"),
            ("conversion", "visit,spend"),
            ("spend", "visit,conversion"),
        ]
    ],
    "starbucks_train.csv.gz": [{"outcome": "purchase", "treatment": "Promotion", "control": "No"}],
    "starbucks_test.csv.gz": [{"outcome": "purchase", "treatment": "Promotion", "control": "No"}],
    "social_pressure.parquet": [
        {"outcome": "primary2006", "treatment": "messages", "control": "Control"}
    ],
    "criteo_sample.csv.gz": [
        {
            "outcome": "visit",
            "treatment": "treatment",
            "ignore": "conversion,exposure,treatment_group",
        }
    ],
    "schoolrct.parquet": [
        {"outcome": "outcome.test.score", "treatment": "treatment", "group": "school"}
    ],
    "new_haven.parquet": [
        {"outcome": "v98", "treatment": "persngrp", "group": "id1", "ignore": "cntany"}
    ],
    "jtpa_men.parquet": [{"outcome": "earnings", "treatment": "assignment", "ignore": "treatment"}],
}


def alarms(test):
    findings = [*test.check(), *test.effect().findings]
    return [finding.message for finding in findings if finding.is_serious]


@pytest.mark.parametrize("name", RANDOMISED)
def test_real_experiments(data_file, name):
    for options in RANDOMISED[name]:
        assert alarms(mf.Experiment(data_file(name), **options)) == []


def clean_test(random):
    n_rows = int(10 ** random.uniform(2.7, 4.2))
    x = random.normal(size=(n_rows, 6))
    table = pd.DataFrame(x[:, :3]).add_prefix("x")
    table = table.assign(
        spent=np.exp(x[:, 3]).round(2) * (x[:, 3] > random.normal()),
        member=x[:, 4] > random.normal(),
        visits=random.poisson(np.exp(x[:, 5])),
        region=[f"r{code}" for code in random.zipf(1.5, n_rows).clip(max=60)],
    )
    n_arms = random.choice([2, 2, 3])
    shares = random.dirichlet([6] * n_arms)
    arm = random.choice(n_arms, n_rows, p=shares)
    logit = random.uniform(-3, 1) + x @ random.normal(0, 0.5, 6) + 0.4 * (arm > 0) * (x[:, 0] > 0)
    y = 1.0 * (random.logistic(logit) > 0)
    if random.random() < 0.3:
        y *= random.gamma(3, 20, n_rows)
    return table, y, arm


def test_simulated_experiments(report):
    random = np.random.default_rng(0)
    n_tests = 1_000
    n_alarms = 0
    for _ in range(n_tests):
        table, y, arm = clean_test(random)
        with warnings.catch_warnings(action="ignore"):
            findings = mf.check(table, y, arm, control=0)
        n_alarms += any(finding.is_serious for finding in findings)
    report("Serious findings on clean simulated tests", tests=n_tests, alarms=n_alarms)
    assert n_alarms <= n_tests / 100
