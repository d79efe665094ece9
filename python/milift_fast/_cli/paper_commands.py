"""The commands that bring their own data: the demonstration, and the papers' tables."""

from pathlib import Path

import click

from . import options
from .options import FILE

_PAPERS_DATA = "lenta", "criteo", "hillstrom", "simulated-lenta", "simulated-criteo", "kdd98"


@click.command()
@click.option(
    "--hillstrom",
    type=FILE,
    help="Hillstrom's e-mail experiment as CSV, to use in place of a simulated campaign.",
)
@options.seed
@click.option("--paper", is_flag=True, help="Compare TARNet with and without the bag loss instead.")
def demo(hillstrom: Path | None, seed: int, paper: bool) -> None:
    """Fit the default model on a campaign, and judge it.

    Prints its verdict and its list's profit, on held-out rows.

    Example: milift demo --hillstrom hillstrom.csv.gz
    """
    from .._tasks import demo

    click.echo(demo(hillstrom, seed, paper=paper))


@click.command()
@click.argument("data", type=click.Choice(_PAPERS_DATA))
@click.option(
    "--file", type=FILE, help="A local copy of the real data, which is otherwise downloaded."
)
@click.option("--test-file", type=FILE, help="For kdd98: the cup's cup98VAL.txt.")
@click.option("--targets", type=FILE, help="For kdd98: the cup's valtargt.txt.")
@click.option(
    "--table",
    "tables",
    type=click.IntRange(2, 4),
    multiple=True,
    help="Run only this table; repeatable.",
)
@click.option(
    "--reduced",
    is_flag=True,
    help="Fewer rows and steps, and narrow layers: minutes, not days.",
)
@click.option(
    "--repeats",
    type=click.IntRange(2),
    help="Fresh splits or simulations.  [default: 5; for kdd98, 3]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON file of results.  [default: reproduce-DATA[-reduced].json]",
)
def reproduce(
    data: str,
    file: Path | None,
    test_file: Path | None,
    targets: Path | None,
    tables: tuple[int, ...],
    reduced: bool,
    repeats: int | None,
    out: Path | None,
) -> None:
    """Rerun the uplift paper's Tables 2, 3 and 4, or with kdd98 the cost paper's profits.

    The papers' settings are the defaults. Uplift results are saved after every fit, so the same
    command resumes an interrupted run.

    For kdd98, --file is the cup's learning set or the sample of all its donors. Without
    --test-file and --targets it is cross-validated. With no file, the cup's three are downloaded.

    Example: milift reproduce hillstrom --file hillstrom.csv.gz --reduced
    """
    out = out or Path(f"reproduce-{data}{'-reduced' if reduced else ''}.json")
    if data == "kdd98":
        if tables or reduced:
            raise click.UsageError("kdd98 has one table and one setting; drop --table, --reduced")
        if bool(test_file) != bool(targets) or (test_file and not file):
            raise click.UsageError("give --file alone, or with both --test-file and --targets")
        from .._reproduce import profit_table

        text = profit_table(file, test_file, targets, n_repeats=repeats or 3, out=out)
    else:
        if test_file or targets:
            raise click.UsageError("--test-file and --targets are for kdd98; leave them out")
        if file and data.startswith("simulated"):
            raise click.UsageError(f"{data} reads no file; leave out --file")
        from .._reproduce import uplift_tables

        text = uplift_tables(
            data,
            file,
            numbers=sorted(set(tables or (2, 3, 4))),
            reduced=reduced,
            n_repeats=repeats or 5,
            out=out,
        )
    click.echo(f"{text}\n\nEvery fit's figures are in {out}.")


COMMANDS = [demo, reproduce]
