"""The commands that come before and after a campaign."""

import json
from pathlib import Path
from typing import Any

import click

from . import options
from .campaign_commands import experiment_of, show
from .options import TABLE


@click.command()
@click.argument("past", type=TABLE, required=False)
@click.option("--base-rate", type=float, help="Of a 0/1 outcome, in the control.")
@click.option("--mean", type=float, help="Of an amount, in the control.")
@click.option("--sd", type=float, help="That amount's standard deviation.")
@click.option("--lift", type=float, help="To show; 0.1 means 10% more.")
@click.option("--rows", type=int, help="In all arms, to find the smallest lift instead.")
@click.option("--arms", type=int, default=2, help="With the control; 2 by default.")
@click.option("--shares", type=float, multiple=True, help="Each arm's, the control's first.")
@click.option("--power", type=float, default=0.8, show_default=True)
@click.option("--level", type=float, default=0.95, show_default=True)
@click.option("--group-size", type=float, help="The mean rows of a group that is assigned whole.")
@click.option("--group-cv", type=float, help="Those sizes' coefficient of variation.")
@click.option("--icc", type=float, help="The outcome's correlation within groups.")
@click.option("--baseline-correlation", type=float, help="Of the outcome with an earlier measure.")
@click.option("--value", type=float, help="Of one unit of outcome, to price the holdout.")
@click.option("--cost", type=float, default=0.0, help="Of one contact.")
@options.column("--outcome", "Of PAST, which then gives the rate or the spread.")
@click.option("--success", metavar="LABEL", help="Which word of a two-word outcome counts.")
@options.column("--group", "Of PAST, which then gives the groups' sizes and likeness.")
@options.column("--baseline", "Of PAST, which then gives the correlation.")
@options.json
@options.text_format
def plan(past: Path | None, as_json: bool, **flags: Any) -> None:
    """Find how many rows a test needs.

    \b
    Example:
      milift plan --base-rate 0.04 --lift 0.1
    """
    from .._tasks import plan

    result = plan(past, **flags)
    click.echo(json.dumps(result.to_dict(), indent=1) if as_json else repr(result))


@click.command()
@click.argument("file", type=TABLE)
@options.column("--id", "Customers' identifiers.", required=True)
@click.option(
    "--arms", "--arm", metavar="LABEL=SHARE", multiple=True, required=True, help="One for each arm."
)
@options.salt(required=True)
@options.column("--group", "Stores or households to assign whole.")
@options.column("--strata", "Make the shares exact within these; repeatable.", multiple=True)
@options.table_out
@options.memory_limit("1GB", "Only strata need the rows to fit in it.")
@options.text_format
def assign(file: Path, **flags: Any) -> None:
    """Copy a table, adding each customer's random arm.

    \b
    Example:
      milift assign customers.csv --id customer_id --arms none=0.2 \\
        --arms mail=0.8 --salt spring --out test.csv
    """
    from .._tasks import assign

    show(assign(file, **flags))


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.column("--ignore", "Columns that the checks are to pass over.", multiple=True)
@options.column("--keep", "Columns that are known to be no groups or leaks.", multiple=True)
@options.value(required=True)
@options.cost(required=False)
@options.dose_prices
@click.option("--currency", default="", help="A sign or code for money.")
@options.json
@options.report
@options.memory_limit("2GB", "The rows' outcomes and chances must fit in it.")
@options.text_format
def measure(file: Path, as_json: bool, **flags: Any) -> None:
    """Measure what a campaign really earned.

    \b
    Example:
      milift measure may.csv --log --outcome bought --control none \\
        --value 10 --cost 0.15
    """
    show(experiment_of(file, flags).measure(**flags), as_json)


COMMANDS = [plan, assign, measure]
