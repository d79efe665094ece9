"""The commands that lead from a campaign's file to a contact list."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from .._tasks.options import Design, Features, Prices, Reading, TableOut, Training
from . import options
from .options import FILE, OUTPUT, TABLE

_ARCHITECTURES = ["auto", "tm", "ddr", "sdr", "tarnet", "cfr", "ganite", "ensemble"]

_sorting_memory = options.memory_limit("1GB", "Work that would pass it spills to disk.")


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.features
@click.option("--out", type=OUTPUT, metavar="MODEL", required=True, help="The model to write.")
@options.report
@options.money()
@options.holdout
@click.option(
    "--folds",
    type=click.IntRange(2, 20),
    metavar="N",
    help="Judge on every row, by N fits; then fit on all.",
)
@click.option("--architecture", type=click.Choice(_ARCHITECTURES), default="auto")
@click.option("--mil-weight", type=click.FloatRange(0), help="The bag loss's; 0 turns it off.")
@click.option("--bag-size", type=click.IntRange(1), help="Rows per bag.")
@click.option("--max-steps", type=click.IntRange(1), help="The most training steps.")
@options.seed
@options.memory_limit("2GB", "Rows that would pass it are trained on from disk.")
@click.option("--checkpoint", type=OUTPUT, help="Save progress in this file, and resume from it.")
@click.option("--device", default="cpu", help="Where to train: cpu or cuda.")
@options.text_format
def fit(file: Path, out: Path, report: Path | None, **flags: Any) -> None:
    """Learn from an A/B test whom contact helps.

    Judges the model on rows that it holds out.

    \b
    Example:
      milift fit test.csv --outcome bought --treatment arm \\
        --treated offer --control none --out offer.model --report offer.html
    """
    from .._tasks.fit import fit

    fit(file, out, report, *_options(flags, Design, Features, Prices, Training, Reading))


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=TABLE)
@options.table_out
@_sorting_memory
@options.text_format
def predict(model: Path, file: Path, **flags: Any) -> None:
    """Copy a table, adding each row's uplift.

    \b
    Example:
      milift predict offer.model customers.csv --out scores.csv
    """
    from .._tasks.lists import predict

    predict(model, file, *_options(flags, TableOut, Reading))


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.column("--score", "Scores from any tool, higher first; repeatable.", multiple=True)
@click.option("--model", type=FILE, help="A model, which also knows its experiment's columns.")
@options.money()
@click.option("--unseen", is_flag=True, help="The model has seen none of these outcomes.")
@options.features
@options.json
@options.report
@options.memory_limit("1GB", "Rows that would pass it are streamed, with an error bound.")
@options.text_format
def evaluate(
    file: Path, score: list[str], model: Path | None, report: Path | None, json: bool, **flags: Any
) -> None:
    """Judge a model or score columns on an A/B test.

    On a model's own training file, only its held-out rows are scored. With --value and --cost,
    scores are read as predicted effects.

    \b
    Example:
      milift evaluate test.parquet --outcome bought --treatment sent \\
        --score ours --score theirs
    """
    from .._tasks.evaluate import evaluate

    given = _options(flags, Design, Features, Prices, Reading)
    evaluate(file, score, model, report, *given, as_json=json, are_unseen=flags["unseen"])


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.column("--by", "Also give the effect in each of its segments; repeatable.", multiple=True)
@options.features
@options.json
@options.report
@options.seed
@options.memory_limit("2GB", "The rows must fit in it.")
@options.text_format
def effect(
    file: Path, by: list[str], report: Path | None, seed: int, json: bool, **flags: Any
) -> None:
    """Measure a treatment's average effect, with no model.

    With --observational it adjusts for every column that is not ignored, and otherwise for those
    in --features.

    \b
    Example:
      milift effect test.csv --outcome spend --treatment sent --group store --by region
    """
    from .._tasks.effect import effect

    effect(file, by, report, seed, *_options(flags, Design, Features, Reading), as_json=json)


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.features
@options.money(required=True)
@click.option(
    "--depth", type=click.IntRange(1, 3), default=2, help="The most questions; 2 by default."
)
@click.option("--sql", type=OUTPUT, metavar="FILE", help="Write the rule as a CASE expression.")
@options.json
@options.report
@options.holdout
@options.seed
@options.memory_limit("2GB", "The rows must fit in it.")
@options.text_format
def rule(
    file: Path, depth: int, sql: Path | None, report: Path | None, json: bool, **flags: Any
) -> None:
    """Find a short rule for whom to contact.

    Judges it on rows that it holds out, beside the default model's list.

    \b
    Example:
      milift rule test.csv --outcome bought --treatment arm --control none \\
        --value 10 --cost 0.15 --sql rule.sql
    """
    from .._tasks.rule import rule

    given = _options(flags, Design, Features, Prices, Training, Reading)
    rule(file, depth, sql, report, *given, as_json=json)


@click.command()
@click.argument("model", type=TABLE, metavar="[MODEL]")
@click.argument("file", type=TABLE, required=False, metavar="FILE")
@options.column("--score", "Predicted effects from any tool, in place of MODEL.", multiple=True)
@options.money(required=True)
@options.table_out
@_sorting_memory
@options.text_format
def decide(model: Path, file: Path | None, score: list[str], **flags: Any) -> None:
    """List the rows worth contacting, best first.

    \b
    Example:
      milift decide offer.model customers.csv --value 10 --cost 0.15 \\
        --budget 1500 --out list.csv
    """
    if bool(file) == bool(score):
        raise click.UsageError("give MODEL and FILE, or FILE and --score")
    from .._tasks.lists import decide, decide_by_scores

    given = _options(flags, Prices, TableOut, Reading)
    if file:
        decide(FILE(model), file, *given)
    else:  # the one path is the table
        decide_by_scores(score, model, *given)


@click.command()
@click.argument("train", type=TABLE)
@click.argument("file", type=TABLE)
@options.column("--responded", "Who answered the past mailing: 0/1 or yes/no.", required=True)
@options.column("--amount", "What each responder gave.", required=True)
@options.cost(required=True)
@options.limits
@options.weight
@options.features
@options.table_out
@options.seed
@_sorting_memory
@options.text_format
def mail(train: Path, file: Path, seed: int, **flags: Any) -> None:
    """List whom to mail, with no control group.

    Learns from the past mailing TRAIN, and lists the rows of FILE that are worth a letter.

    \b
    Example:
      milift mail last_year.csv donors.csv --responded gave --amount gift \\
        --cost 0.68 --out list.csv
    """
    from .._tasks.mail import mail

    roles = flags["responded"], flags["amount"], flags["weight"]
    mail(train, file, roles, seed, *_options(flags, Features, Prices, TableOut, Reading))


def _options(flags: dict[str, Any], *kinds: Any) -> list[Any]:
    """The flags as options of these kinds, and then where a workflow's text goes."""
    from .._tasks.notes import Notes

    notes = Notes(click.echo, partial(click.echo, err=True))
    return [*(kind.among(flags) for kind in kinds), notes]


COMMANDS = [fit, evaluate, effect, rule, predict, decide, mail]
