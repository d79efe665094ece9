"""Measured results as text, beside the published ones."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from .._inputs import Array
from .._results import text_table
from .paper import PUBLISHED, ROWS, table_rows
from .runs import RANDOM, TEST_SHARE, Setup, run

_TITLES = {2: "the six networks", 3: "TARNet by bag size and weight", 4: "TARNet's ablations"}
_MEASURES = {"auuc": "AUUC", "true_auuc": "true AUUC", "effect_rmse": "effect RMSE"}


def uplift_tables(
    data: str, file: Path | None, numbers: list[int], reduced: bool, n_repeats: int, out: Path
) -> str:
    """The uplift paper's numbered tables, as text. Runs only the fits that `out` lacks."""
    setup = Setup.of(data, reduced)
    variants = []
    for number in numbers:
        for variant in table_rows(number, setup.like).values():
            variants += [variant.without_bags(), variant]
    record = run(setup, file, variants, n_repeats, out)
    return report(record, setup, numbers, n_repeats)


def report(record: dict[str, Any], setup: Setup, tables: list[int], n_repeats: int) -> str:
    widths = "-".join(map(str, setup.d_hidden))
    parts = [
        f"Data: {record['description']}; {record['rows']:,} rows, {TEST_SHARE:.0%} held out.\n"
        f"Layers {widths}, at most {setup.max_steps:,} steps, {n_repeats} repeats.\n"
        "Figures are x 1000: mean ± standard deviation over repeats. A change is the paired\n"
        "difference from the same network without the bag loss, ± its 95% margin; * excludes 0."
    ]
    for table in tables:
        body = text_table(cells(record, setup, table, n_repeats))
        parts.append(f"Table {table}: {_TITLES[table]}\n{body}")
    if setup.is_simulated:
        parts.append("True AUUC and effect RMSE use the simulator's known effects.")
    if setup.max_rows or record["rows"] != ROWS.get(setup.data):
        parts.append(
            "The published figures are for other data or settings; this run does not test them."
        )
    return "\n\n".join(parts)


def cells(record: dict[str, Any], setup: Setup, table: int, n_repeats: int) -> list[list[str]]:
    measures = list(_MEASURES) if setup.is_simulated else ["auuc"]
    sources = [source for number, source in PUBLISHED if number == table]
    if setup.like in sources:
        sources = [setup.like]
    # Splits of one file share rows, so their differences are not independent.
    overlap = 0.0 if setup.is_simulated else TEST_SHARE / (1 - TEST_SHARE)

    def values(name: str, measure: str) -> Array:
        runs = record["results"][name]
        return np.array([1000 * runs[str(repeat)][measure] for repeat in range(n_repeats)])

    def measured(name: str, baseline: str) -> list[str]:
        row = []
        for measure in measures:
            ours = values(name, measure)
            row.append(f"{ours.mean():.2f} ± {ours.std(ddof=1):.2f}")
            changes = ours - values(baseline, measure)
            row.append("" if name == baseline else paired_change(changes, overlap))
        return row

    header = ["", *(title for measure in measures for title in (_MEASURES[measure], "change"))]
    rows = [header + [f"published, {source}" for source in sources]]
    for row, (label, variant) in enumerate(table_rows(table, setup.like).items()):
        figures = [PUBLISHED[table, source][row] for source in sources]
        published = [f"{mean:.2f} ± {spread:.2f}" for mean, spread in figures]
        rows.append([label, *measured(variant.name, variant.without_bags().name), *published])
    return [*rows, [RANDOM, *measured(RANDOM, RANDOM), *[""] * len(sources)]]


def paired_change(differences: Array, overlap: float = 0.0) -> str:
    """The mean difference and its 95% t margin as text, with a star if that excludes 0.

    `overlap`, the ratio of test to training rows, widens the margin for resampled splits, after
    Nadeau and Bengio.
    """
    n = len(differences)
    mean = differences.mean()
    margin = stats.t.ppf(0.975, n - 1) * differences.std(ddof=1) * np.sqrt(1 / n + overlap)
    return f"{mean:+z.2f} ± {margin:.2f}{'*' if abs(mean) > margin else ' '}"
