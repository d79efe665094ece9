"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
TABLE = OUTPUT = click.Path(path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def column(name: str, meaning: str, **options: Any) -> Decorator:
    return click.option(name, metavar="COL", help=meaning, **options)


def memory_limit(default: str, meaning: str) -> Decorator:
    return click.option(
        "--memory-limit", metavar="SIZE", default=default, show_default=True, help=meaning
    )


weight = column("--weight", "Sampling weights: one over each row's chance of being in the file.")

experiment = _together(
    column("--outcome", "What happened: 0/1, yes/no, or an amount."),
    click.option("--success", metavar="LABEL", help="Which word of a two-word outcome counts."),
    column("--treatment", "Which arm each row was in."),
    click.option(
        "--treated",
        metavar="LABEL",
        multiple=True,
        help="A contacted arm; repeatable. By default, all but the control.",
    ),
    click.option(
        "--control", metavar="LABEL", help="The arm that was left alone, unless arms are 1 and 0."
    ),
    column(
        "--propensity",
        "Each row's chance of treatment, if that varied; LABEL=COL for each of several arms.",
        multiple=True,
    ),
    click.option(
        "--observational", is_flag=True, help="Nobody randomised: adjust for the features."
    ),
    column("--group", "The store, household or customer that rows share."),
    column("--strata", "Blocks or waves within which arms were drawn; repeatable.", multiple=True),
    column("--count", "For aggregated rows: how many identical rows each stands for."),
    weight,
    click.option(
        "--weight-kind",
        type=click.Choice(["sampling", "frequency"]),
        help="What --weight is, if it looks like counts; frequency is --count.",
    ),
    column("--baseline", "A number from before the campaign that predicts the outcome."),
    click.option(
        "--cap", type=float, metavar="AMOUNT", help="The most that an outcome counts for."
    ),
    click.option("--drop-missing", is_flag=True, help="Leave out rows that have no outcome."),
    click.option("--lower-is-better", is_flag=True, help="For an outcome such as churn."),
    click.option("--log", is_flag=True, help="FILE is from assign, or from decide --explore."),
    click.option("--also", type=TABLE, multiple=True, help="Another log to add; repeatable."),
    column("--id", "Customers' identifiers."),
    click.option(
        "--outcomes", type=TABLE, multiple=True, help="A table of outcomes by --id, for each log."
    ),
    click.option("--absent-is-zero", is_flag=True, help="Who is not in --outcomes bought nothing."),
    click.option(
        "--shares", metavar="LABEL=SHARE", multiple=True, help="As planned, to check the arms by."
    ),
    column("--received", "Who really got the offer: 0/1 or yes/no."),
    column("--cost-outcome", "What was paid afterwards, such as a discount on a purchase."),
    click.option(
        "--guardrail",
        "guardrails",
        metavar="COL",
        multiple=True,
        help="Another outcome to predict and to limit; repeatable.",
    ),
    click.option("--dose", is_flag=True, help="The treatment is an amount."),
    click.option(
        "--monotone",
        type=click.Choice(["increasing", "decreasing"]),
        help="How the outcome must move with the dose.",
    ),
)

features = _together(
    column("--features", "Learn from these only; repeat it, or use commas.", multiple=True),
    column("--ignore", "Do not learn from these.", multiple=True),
    column("--keep", "Learn from these too, whatever the checks say.", multiple=True),
)

limits = _together(
    click.option("--budget", type=click.FloatRange(0), help="The most to spend in total."),
    click.option("--max-contacts", type=click.IntRange(0), help="The most rows to contact."),
    click.option(
        "--currency", default="", help="A sign or code for money; by default, the model's."
    ),
)


dose_prices = _together(
    click.option("--cost-per-dose", type=float, help="What one unit of a dose costs."),
    click.option("--paid-on", type=click.Choice(["contact", "outcome"]), help="When it is paid."),
)
more_terms = _together(
    click.option("--min-roi", type=click.FloatRange(0), help="The least return on each 1 spent."),
    click.option(
        "--max-effect",
        metavar="COL=MOST",
        multiple=True,
        help="The most that a guardrail may rise, per row of the file; repeatable.",
    ),
    dose_prices,
)


def salt(*, required: bool) -> Decorator:
    meaning = "The campaign's, which seeds the draw of arms."
    return click.option("--salt", metavar="NAME", required=required, help=meaning)


def cost(*, required: bool) -> Decorator:
    return click.option(
        "--cost",
        metavar="NUMBER|COL",
        required=required,
        multiple=True,
        help="Of one contact; LABEL=COST gives an arm its own.",
    )


def value(*, required: bool = False) -> Decorator:
    meaning = "The worth of one unit of outcome, gained or avoided; LABEL=VALUE for each arm."
    return click.option(
        "--value", metavar="NUMBER|COL", required=required, multiple=True, help=meaning
    )


def money(*, required: bool = False) -> Decorator:
    return _together(value(required=required), cost(required=required), limits)


accept = click.option(
    "--accept",
    metavar="KIND",
    multiple=True,
    help="Go on in spite of serious findings of this kind, such as drift; repeatable.",
)

audit = column(
    "--audit", "Give its groups' shares of offers, and gains; repeatable.", multiple=True
)
full = click.option("--full", is_flag=True, help="Print every table, and not just the decision.")
json = click.option("--json", "as_json", is_flag=True, help="Print unrounded figures as JSON.")

report = click.option("--report", type=OUTPUT, metavar="HTML", help="Write a page to share.")

seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds the split and training."
)

holdout = click.option(
    "--holdout",
    type=click.FloatRange(0.05, 0.9),
    default=0.3,
    show_default=True,
    help="The share of rows kept for judging.",
)

table_out = _together(
    click.option("--out", type=OUTPUT, required=True, help="The table to write."),
    click.option("--prefix", default="", help="Put before the names of the new columns."),
)

text_format = _together(
    click.option("--separator", help="Between cells, if it is unclear."),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, if the file does not show it.",
    ),
    click.option(
        "--thousands",
        type=click.Choice([",", ".", " ", "'"]),
        metavar="MARK",
        help="Between groups of digits: , . ' or a space.",
    ),
    click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        help="Any of Python's, such as cp1252 or utf-16.",
    ),
    click.option("--sheet", metavar="NAME", help="Of a workbook that has several."),
    click.option(
        "--skip", type=click.IntRange(0, 10**6), metavar="N", help="Lines above the header."
    ),
)
