"""The `milift` command. Heavy imports wait inside the commands, so that `--help` is instant."""

from pathlib import Path
from typing import Any

import click

from .. import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError, FloatingPointError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(__version__)
def main() -> None:
    """Decide whom a campaign should contact."""


@main.command()
@click.option(
    "--hillstrom",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Hillstrom's e-mail experiment as CSV, to use in place of a simulated campaign.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds the split and training."
)
def demo(hillstrom: Path | None, seed: int) -> None:
    """Train TARNet with and without the bag loss.

    Prints each one's AUUC on held-out rows, beside random targeting's.

    Example: milift demo --hillstrom hillstrom.csv.gz
    """
    from .demo import run

    run(hillstrom, seed)


@main.command()
@click.argument(
    "data",
    type=click.Choice(["lenta", "criteo", "hillstrom", "simulated-lenta", "simulated-criteo"]),
)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A local copy of the real data, which is otherwise downloaded.",
)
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
    help="Narrow layers, 200,000 rows and 1,000 steps: minutes, not days.",
)
@click.option(
    "--repeats",
    type=click.IntRange(2),
    default=5,
    show_default=True,
    help="Fresh splits or simulations.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The JSON file of results.  [default: reproduce-DATA[-reduced].json]",
)
def reproduce(
    data: str,
    file: Path | None,
    tables: tuple[int, ...],
    reduced: bool,
    repeats: int,
    out: Path | None,
) -> None:
    """Rerun Tables 2, 3 and 4 of the uplift paper.

    The paper's settings are the defaults. Results are saved after every fit, so the same command
    resumes an interrupted run.

    Example: milift reproduce hillstrom --file hillstrom.csv.gz --reduced
    """
    if file and data.startswith("simulated"):
        raise click.UsageError(f"{data} reads no file; leave out --file")
    from .._reproduce import paper, runs
    from .._reproduce.tables import report

    setup, numbers = runs.Setup.of(data, reduced), sorted(set(tables or (2, 3, 4)))
    out = out or Path(f"reproduce-{data}{'-reduced' if reduced else ''}.json")
    variants = [
        variant
        for number in numbers
        for row in paper.table_rows(number, setup.like).values()
        for variant in (row.without_bags(), row)
    ]
    click.echo(report(runs.run(setup, file, variants, repeats, out), setup, numbers, repeats))
    click.echo(f"\nEvery fit's figures are in {out}.")
