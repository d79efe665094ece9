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
