"""The commands that lead from a campaign's file to a contact list."""

import inspect
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .options import FILE, OUTPUT, TABLE

if TYPE_CHECKING:
    from .. import Experiment, Report

_READING = "memory_limit", "separator", "decimal", "thousands", "encoding", "sheet", "skip"
_OF_A_MAILING = "responded", "amount", "response_rate", "weight", "features", "ignore", "keep"
_LEARNERS = ["auto", "network", "s", "t", "x", "r", "dr", "stack"]
_DIALECTS = ["duckdb", "postgres", "sqlite", "spark", "mysql", "bigquery", "snowflake"]
_ARCHITECTURES = ["auto", "blend", "tm", "ddr", "sdr", "tarnet", "cfr", "ganite", "ensemble"]

_sorting_memory = options.memory_limit("1GB", "Work that would pass it spills to disk.")


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.features
@click.option("--out", type=OUTPUT, metavar="MODEL", required=True, help="The model to write.")
@options.report
@options.money()
@options.more_terms
@options.audit
@options.full
@options.holdout
@click.option(
    "--folds",
    type=click.IntRange(2, 20),
    metavar="N",
    help="Judge on every row, by N fits; then fit on all.",
)
@click.option(
    "--refit/--no-refit", default=True, help="Once it is judged, fit the model again on every row."
)
@click.option("--learner", type=click.Choice(_LEARNERS), help="What to fit; by default, a blend.")
@click.option("--architecture", type=click.Choice(_ARCHITECTURES), help="The network's.")
@click.option("--mil-weight", type=click.FloatRange(0), help="The bag loss's; 0 turns it off.")
@click.option("--bag-size", type=click.IntRange(1), help="Rows per bag.")
@click.option("--max-steps", type=click.IntRange(1), help="The most training steps.")
@options.seed
@options.memory_limit("2GB", "Rows that would pass it are trained on from disk.")
@click.option("--checkpoint", type=OUTPUT, help="Save progress in this file, and resume from it.")
@click.option("--device", help="Where to train: cpu or cuda.")
@options.text_format
def fit(file: Path, full: bool, **flags: Any) -> None:
    """Learn from an A/B test whom contact helps.

    Judges the model on rows that it holds out.

    \b
    Example:
      milift fit test.csv --outcome bought --treatment arm \\
        --treated offer --control none --out offer.model --report offer.html
    """
    fitted = experiment_of(file, flags).fit(**flags, detail=bool(flags["report"]))
    if fitted.report.sections:  # under torchrun, only the first rank's has any
        show(fitted.report, full=full)


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=TABLE)
@click.option(
    "--interval", is_flag=True, help="Add one for the mean effect of those who score alike."
)
@options.table_out
@_sorting_memory
@options.text_format
def predict(model: Path, file: Path, **flags: Any) -> None:
    """Copy a table, adding each row's uplift.

    \b
    Example:
      milift predict offer.model customers.csv --out scores.csv
    """
    from .._tasks import predict

    show(predict(model, file, **flags))


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.column("--score", "Scores from any tool, higher first; repeatable.", multiple=True)
@click.option("--model", type=FILE, help="A model, which also knows its experiment's columns.")
@options.money()
@options.more_terms
@options.audit
@options.full
@click.option("--unseen", is_flag=True, help="The model has seen none of these outcomes.")
@options.features
@options.json
@options.report
@options.memory_limit("1GB", "Rows that would pass it are streamed, with an error bound.")
@options.text_format
def evaluate(file: Path, as_json: bool, full: bool, **flags: Any) -> None:
    """Judge a model or score columns on an A/B test.

    On a model's own training file, only its held-out rows are scored. With --value and --cost,
    scores are read as predicted effects.

    \b
    Example:
      milift evaluate test.parquet --outcome bought --treatment sent \\
        --score ours --score theirs
    """
    show(experiment_of(file, flags).evaluate(**flags, detail=bool(flags["report"])), as_json, full)


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.column("--by", "Also give the effect in each of its segments; repeatable.", multiple=True)
@options.features
@options.json
@options.report
@options.seed
@options.memory_limit("2GB", "Rows that would pass it are streamed from disk.")
@options.text_format
def effect(file: Path, as_json: bool, **flags: Any) -> None:
    """Measure a treatment's average effect, with no model.

    With --observational it adjusts for every column that is not ignored, and otherwise for those
    in --features.

    \b
    Example:
      milift effect test.csv --outcome spend --treatment sent --group store --by region
    """
    show(experiment_of(file, flags).effect(**flags), as_json)


@click.command()
@click.argument("file", type=TABLE)
@options.experiment
@options.features
@options.money(required=True)
@click.option(
    "--depth", type=click.IntRange(1, 3), default=2, help="The most questions; 2 by default."
)
@click.option("--sql", type=OUTPUT, metavar="FILE", help="Write the rule as a CASE expression.")
@click.option("--dialect", type=click.Choice(_DIALECTS), help="The engine that will run --sql.")
@options.accept
@options.json
@options.report
@options.holdout
@options.seed
@options.memory_limit("2GB", "Rows that would pass it are streamed from disk.")
@options.text_format
def rule(file: Path, as_json: bool, **flags: Any) -> None:
    """Find a short rule for whom to contact.

    Judges it on rows that it holds out, beside the default model's list.

    \b
    Example:
      milift rule test.csv --outcome bought --treatment arm --control none \\
        --value 10 --cost 0.15 --sql rule.sql
    """
    show(experiment_of(file, flags).rule(**flags).report, as_json)


@click.command()
@click.argument("model", type=TABLE, metavar="[MODEL]")
@click.argument("file", type=TABLE, required=False, metavar="FILE")
@options.column("--score", "Predicted effects from any tool, in place of MODEL.", multiple=True)
@options.money()
@options.more_terms
@click.option("--doses", type=float, multiple=True, help="A dose to choose from; repeatable.")
@click.option(
    "--explore",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help="Give this share a random arm, and write every customer. Needs --id and --salt.",
)
@options.column("--id", "Customers' identifiers.")
@options.salt(required=False)
@click.option("--reasons", type=int, default=0, metavar="N", help="Add N reasons for each row.")
@options.accept
@options.table_out
@_sorting_memory
@options.text_format
def decide(model: Path, file: Path | None, **flags: Any) -> None:
    """List the rows worth contacting, best first.

    \b
    Example:
      milift decide offer.model customers.csv --value 10 --cost 0.15 \\
        --budget 1500 --out list.csv
    """
    from .._tasks import decide

    if bool(file) == bool(flags["score"]):
        raise click.UsageError("give MODEL and FILE, or FILE and --score")
    show(decide(FILE(model) if file else model, file, **flags))


@click.command()
@click.argument("tables", type=TABLE, nargs=-1, metavar="[TRAIN] FILE")
@options.column("--responded", "Who answered the past mailing: 0/1 or yes/no.")
@options.column("--amount", "What each responder gave.")
@click.option(
    "--response-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="The true one, if TRAIN holds only a sample of the non-responders.",
)
@click.option("--save-model", type=OUTPUT, metavar="MODEL", help="Also write the model.")
@click.option("--model", type=FILE, help="A model that was saved so, in place of TRAIN.")
@options.cost(required=True)
@options.limits
@options.accept
@options.weight
@options.features
@options.table_out
@options.seed
@_sorting_memory
@options.text_format
def mail(tables: list[Path], model: Any, save_model: Path | None, **flags: Any) -> None:
    """List whom to mail, with no control group.

    Learns from the past mailing TRAIN, and lists the rows of FILE that are worth a letter.

    \b
    Example:
      milift mail last_year.csv donors.csv --responded gave --amount gift \\
        --cost 0.68 --out list.csv --save-model donors.model
      milift mail --model donors.model donors.csv --cost 0.68 --out list.csv
    """
    from .._io import require_no_table, require_safe_outputs
    from .._models import model_of
    from .._tasks import checked_output, decide, fit_mailing

    learning = _taken(flags, _OF_A_MAILING)
    seed = flags.pop("seed")
    if model and len(tables) == 1:
        if save_model or any(learning.values()):
            raise click.UsageError("--model is fitted already; drop the options for learning")
        if not (fitted := model_of(model)).is_mailing:
            raise ValueError(
                f"{model} is an uplift model ({fitted.name}), and no mailing's; use milift decide"
            )
    elif model or len(tables) != 2 or not (learning["responded"] and learning["amount"]):
        raise click.UsageError(
            "give TRAIN and FILE with --responded and --amount, or FILE and --model"
        )
    else:
        require_safe_outputs([checked_output(flags["out"]), save_model], tables)
        require_no_table([save_model])
        reading = {name: flags[name] for name in _READING}
        model, told = fit_mailing(tables[0], **learning, seed=seed, **reading)
        click.echo(told)
        if save_model:
            model.save(save_model)
    show(decide(model, tables[-1], **flags))


def experiment_of(file: Path, flags: dict[str, Any]) -> "Experiment":
    """Takes the experiment's own keywords out of the flags. The rest are its method's."""
    from .._tasks import Experiment

    flags["outcomes"] = flags["outcomes"] or None
    tables = [file, *also] if (also := flags.pop("also")) else file
    return Experiment(tables, **_taken(flags, inspect.signature(Experiment).parameters))


def _taken(flags: dict[str, Any], keywords: Iterable[str]) -> dict[str, Any]:
    return {keyword: flags.pop(keyword) for keyword in keywords if keyword in flags}


def show(report: "Report", as_json: bool = False, full: bool = False) -> None:
    click.echo(json.dumps(report.to_dict(), indent=1) if as_json else report.to_text(full=full))


COMMANDS = [fit, evaluate, effect, rule, predict, decide, mail]
