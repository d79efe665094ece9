"""Whether intervals hold with strata and with aggregated rows. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest

import milift_fast as mf
from milift_fast._checks import Names
from milift_fast._data import Batch, Field, Rows
from milift_fast._tasks.notes import Notes
from milift_fast._tasks.reading import stratified
from milift_fast._tasks.split import Groups, Split
from milift_fast._tasks.trial import Trial
from milift_fast.effects import from_means
from tests.reference.counts import summary
from tests.reference.strata import blocked

pytestmark = pytest.mark.long

N_RUNS = 1_000
GAIN_PER_EFFECT = 0.25 / np.pi**0.5  # of `blocked`'s score, over random targeting
# Each block's units, its treated units, and the rows of a unit.
DESIGNS = {
    "3 waves, 20% to 80% treated": ([600, 400, 1_000], [120, 200, 800], 1),
    "30 blocks of 60": ([60] * 30, [12, 30, 45] * 10, 1),
    "300 blocks of 5": ([5] * 300, [1, 2, 4] * 100, 1),
    "600 pairs": ([2] * 600, 1, 1),
    "300 pairs and 2 waves": ([2] * 300 + [400] * 2, [1] * 300 + [100, 300], 1),
    "80 stores in 4 regions": ([20] * 4, [6, 10, 10, 14], 20),
    "60 pairs of stores": ([2] * 60, 1, 15),
}


def trial_of(table, has_groups):
    """As `Experiment` reads it, without the checks, which would take most of the time."""
    rows = Rows(table["y"].to_numpy(), table["arm"].to_numpy())

    def load(field, selected):
        return table[field.name].to_numpy()[slice(None) if selected is None else selected]

    batch = Batch(range(rows.n_rows), load)
    trial = Trial(
        title="",
        read=lambda _: iter([(rows, batch)]),
        names=Names(),
        labels=None,
        lower_is_better=False,
        is_binary=False,
        is_weighted=False,
        counts=rows.counts(),
        n_whole=rows.n_rows,
        n_rows=rows.n_rows,
    )
    group = Field("unit") if has_groups else None
    trial = stratified(trial, [Field("block")], group, Notes())
    if group and not trial.groups:
        return replace(trial, groups=Groups.of(group, [(rows.arm, batch)], None))
    return trial


def judged(trial):
    ((rows, batch),) = trial.with_baseline().batches()
    scores = batch.array(Field("score"))
    return mf.evaluate(
        rows.net().outcome, scores, rows.arm, propensity=rows.propensity, groups=rows.groups
    )


def require_coverage(report, title, design, estimates):
    """`estimates` has, by name, the truth and each run's `Estimate`."""
    covered = {
        name: 100 * np.mean([run.low <= truth <= run.high for run in runs])
        for name, (truth, runs) in estimates.items()
    }
    cells = {name: f"{share:.1f}" for name, share in covered.items()}
    report(f"Coverage of 95% intervals {title}, %", design=design, **cells)
    assert all(92.5 <= share <= 97.5 for share in covered.values())


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("design", DESIGNS)
def test_strata(report, design, effect):
    random = np.random.default_rng(effect)
    sizes, n_treated, rows_per_unit = DESIGNS[design]
    effects, whole, held_out = [], [], []
    for seed in range(N_RUNS):
        table = blocked(random, sizes, n_treated, effect, rows_per_unit)
        trial = trial_of(table, rows_per_unit > 1)
        effects.append(from_means(trial.with_baseline().sample([]).rows).plain_ate())
        whole.append(judged(trial))
        held_out.append(judged(trial.sides(Split(seed, 0.3, trial.groups))[1]))
    gain = effect * GAIN_PER_EFFECT
    estimates = {
        "effect": (effect, effects),
        "gain": (gain, [run.over_random for run in whole]),
        "held-out effect": (effect, [run.ate for run in held_out]),
        "held-out gain": (gain, [run.over_random for run in held_out]),
    }
    require_coverage(report, "with strata", f"{design}, effect {effect}", estimates)


@pytest.mark.parametrize("effect", [0, 0.05])
def test_counts(report, effect):
    random = np.random.default_rng(0)
    tables = (summary(random, 5_000, [2 * effect, 0] * 5) for _ in range(N_RUNS // 2))
    tests = (mf.Experiment(table, outcome="y", treatment="arm", count="n") for table in tables)
    estimates = {"effect": (effect, [test.effect().ate for test in tests])}
    require_coverage(report, "with counts", f"40 rows for 5,000, effect {effect}", estimates)
