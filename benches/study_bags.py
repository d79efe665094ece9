"""Where the bag loss helps: in plain networks, beside a lower learning rate and weight decay.

    python -m benches.study_bags hillstrom --file hillstrom.csv.gz --reduced

Results are saved after every network, so the same command resumes an interrupted run.
"""

from pathlib import Path

import click
import numpy as np
import torch
from tqdm.auto import tqdm

from benches.plain_networks import NETWORKS, STOPS, Variant, uplift_at_each_stop
from milift_fast import BagMILLoss, auuc, datasets
from milift_fast._data import Encoder, Table, stratified_split
from milift_fast._io import flags, known_values, read_table
from milift_fast._reproduce.runs import against_truth, fingerprint, resumed, save
from milift_fast._results import text_table

LOADERS = {
    "lenta": datasets.load_lenta,
    "criteo": datasets.load_criteo,
    "hillstrom": datasets.load_hillstrom,
}
SIMULATORS = {
    "simulated-lenta": datasets.simulate_lenta,
    "simulated-criteo": datasets.simulate_criteo,
    "simulated-campaign": datasets.simulate_campaign,
}
# The outcome, the treatment, and its labels: the control's, the treated arm's, then unused ones.
LOCAL_FILES = {
    "starbucks": ("purchase", "Promotion", ["No", "Yes"]),
    "social-pressure": (
        "primary2006",
        "messages",
        ["Control", "Neighbors", "Civic Duty", "Hawthorne"],
    ),
}
SIZES = {"full": (150_000, 3_600), "reduced": (30_000, 720)}  # training rows and steps
MOST_TEST_ROWS = 20_000
BATCH_SIZE = 512
MEASURES = {"gain": "gain over random", "error": "effect error", "slope": "calibration slope"}

PAPER_LOSS = BagMILLoss(reduction="sum", from_logits=True)
VARIANTS = {
    "no bag loss": Variant(),
    "auto": Variant(added_loss=BagMILLoss(reduction="auto", from_logits=True)),
    # The paper's weight is for a sum over 1,024 rows.
    "alpha 1e-3": Variant(added_loss=lambda *batch: 1e-3 * 1024 / BATCH_SIZE * PAPER_LOSS(*batch)),
    "learning rate / 10": Variant(learning_rate=1e-4),
    "weight decay 1e-3": Variant(weight_decay=1e-3),
}


@click.command(help=__doc__)
@click.argument("data", type=click.Choice([*LOADERS, *LOCAL_FILES, *SIMULATORS]))
@click.option(
    "--file",
    type=click.Path(exists=True, path_type=Path),
    help="A local copy of the real data, which is otherwise downloaded.",
)
@click.option("--reduced", is_flag=True, help="Fewer rows and steps.")
@click.option(
    "--repeats",
    type=click.IntRange(2),
    default=10,
    show_default=True,
    help="Fresh splits or simulations.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON file of results.  [default: reproduce-DATA-study[-reduced].json]",
)
def main(data, file, reduced, repeats, out):
    if file and data in SIMULATORS:
        raise click.UsageError(f"{data} reads no file; leave out --file")
    if not file and data in LOCAL_FILES:
        raise click.UsageError(f"{data} cannot be downloaded; name your copy in --file")
    out = out or Path(f"reproduce-{data}-study{'-reduced' if reduced else ''}.json")
    n_rows, n_steps = SIZES["reduced" if reduced else "full"]
    try:
        results = run(data, file, n_rows=n_rows, n_steps=n_steps, n_repeats=repeats, out=out)
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(summary(results, repeats, is_simulated=data in SIMULATORS))
    click.echo(f"\nEvery fit's figures are in {out}.")


def run(name, file, *, n_rows, n_steps, n_repeats, out):
    """The results by network, repeat, variant, stop and measure. Runs only what `out` lacks."""
    real = None if name in SIMULATORS else real_data(name, file)
    identity = {
        "setup": ["study", name, n_rows, n_steps],
        "fingerprint": real and fingerprint(real),
    }
    record = resumed(out, identity)
    fits = [(seed, network) for seed in range(n_repeats) for network in NETWORKS]
    for seed, network in tqdm(fits, unit="network", disable=None, leave=False):
        by_seed = record["results"].setdefault(network, {})
        if str(seed) not in by_seed:
            data = real or SIMULATORS[name](2 * n_rows, random_state=seed)
            by_seed[str(seed)] = measure(data, network, n_rows=n_rows, n_steps=n_steps, seed=seed)
            save(out, record)
    return record["results"]


def real_data(name, file):
    if name in LOADERS:
        return LOADERS[name](file)
    outcome, treatment, labels = LOCAL_FILES[name]
    table = read_table(file, numbers=[outcome], text=[treatment], rest=True)
    table = table[np.isin(known_values(table, treatment, labels, file), labels[:2])]
    return datasets.Dataset(
        X=table.drop(columns=[outcome, treatment, "ID"], errors="ignore"),
        y=flags(table, outcome, file),
        treatment=(table[treatment] == labels[1]).to_numpy(np.int8),
        description=name,
    )


def measure(data, network, *, n_rows, n_steps, seed):
    """Figures by variant and stop. Every variant has the same rows, first weights and batches."""
    random = np.random.default_rng(seed)
    rest, test = map(random.permutation, stratified_split(data.y, data.treatment, 0.3, seed))
    n_validation = min(len(rest) // 6, n_rows // 5)
    validation = rest[:n_validation]
    training = rest[n_validation:][:n_rows]
    test = test[:MOST_TEST_ROWS]
    table = Table(data.X)
    encoder = Encoder.learn(table, training)

    def tensors(rows):
        columns = encoder.encode(table, rows), data.y[rows], data.treatment[rows]
        return [torch.tensor(column).float() for column in columns]

    figures = {}
    for name, variant in VARIANTS.items():
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            uplifts = uplift_at_each_stop(
                NETWORKS[network](encoder.width),
                variant,
                training=tensors(training),
                validation=tensors(validation),
                test=tensors(test)[0],
                n_steps=n_steps,
                batch_size=BATCH_SIZE,
            )
        figures[name] = {stop: figures_of(uplift, data, test) for stop, uplift in uplifts.items()}
    return figures


def figures_of(uplift, data, rows):
    """Each of `MEASURES`. In real data, the transformed outcome stands in for the true effects."""
    y = data.y[rows]
    treatment = data.treatment[rows]
    if data.effect is None:
        effect = (y - y.mean()) * (treatment - treatment.mean()) / treatment.var()
        area = auuc(y, uplift, treatment)
    else:
        effect = data.effect[rows]
        area = against_truth(uplift, effect)["true_auuc"]
    spread = uplift - uplift.mean(dtype=float)
    return {
        "gain": float(1000 * (area - effect.mean() / 2)),
        "error": float(1000 * (np.square(uplift - effect).mean() - effect.var())),
        "slope": float(spread @ effect / (spread @ spread or 1)),
    }


def summary(results, n_repeats, *, is_simulated):
    parts = [
        f"{'Simulated' if is_simulated else 'Real'} data, {n_repeats} paired seeds. "
        "The first column is the mean, and the others are changes from it,\n"
        "with their standard errors. Gain is AUUC less random targeting's, x 1000. "
        "Error is the mean squared error\n"
        "of effects less that of one effect for all, x 1000. "
        "A slope of 1 means effects of the right size."
    ]
    for name, title in MEASURES.items():
        cells = [[title, "stopped by", *VARIANTS]]
        for network, by_seed in results.items():
            runs = [by_seed[str(seed)] for seed in range(n_repeats)]
            for stop in STOPS:
                plain, *others = np.array(
                    [[run[variant][stop][name] for run in runs] for variant in VARIANTS]
                )
                changes = [mean_with_error(other - plain) for other in others]
                cells.append([network, stop, f"{plain.mean():.2f}", *changes])
        parts.append(text_table(cells))
    return "\n\n".join(parts)


def mean_with_error(values):
    return f"{values.mean():+z.2f} ({values.std(ddof=1) / len(values) ** 0.5:.2f})"


if __name__ == "__main__":
    main()
