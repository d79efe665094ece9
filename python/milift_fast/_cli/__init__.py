"""The `milift` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import click

from .. import __version__
from .._messages import Note, UsageError, on_the_command_line
from . import campaign_commands, loop_commands, paper_commands

_OUT_OF_MEMORY = (
    "out of memory, or of temporary disk space. If the machine has memory to spare, raise "
    "--memory-limit; otherwise lower it, or use fewer columns"
)


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """On Ctrl-C or a kill. DuckDB, Arrow and some imports turn those into errors of their own."""
    received = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    others = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    # One that is ignored, as under nohup, stays so.
    heeded = [signal.SIGINT, *(n for n in others if signal.getsignal(n) != signal.SIG_IGN)]
    previous = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield
    except (Exception, KeyboardInterrupt):
        if not received:
            raise
        raise (
            KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])
        ) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _notes_last() -> Iterator[None]:
    """The result comes first, then what needs action, and then what is only worth knowing."""
    lines: list[Note] = []
    try:
        with on_the_command_line(lines.append), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: lines.append((True, f"Warning: {message}"))
            yield
    finally:
        if os.environ.get("RANK", "0") == "0":  # under torchrun, every rank has the same ones
            for _, line in sorted(lines, key=lambda note: not note[0]):
                click.echo(line, err=True)


def _running(ctx: click.Context) -> click.Context:
    """The context of the command that was called, whose usage an error should show."""
    name = str(ctx.invoked_subcommand)
    return click.Context(main.commands[name], ctx, name)


def _refuse_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    """Of an option that takes one value, click would keep the last."""
    lenient = click.Context(command, ctx, command.name, resilient_parsing=True)
    _, _, given = command.make_parser(lenient).parse_args(list(args))
    for flag in given:
        takes_one = isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag)
        if takes_one and given.count(flag) > 1:
            raise UsageError(f"{flag.opts[0]} is given twice, and takes one value; keep one")


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            ctx.invoked_subcommand = name
            _refuse_repeats(command, ctx, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _stopping_cleanly(), _notes_last():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except UsageError as error:
            raise click.UsageError(str(error), _running(ctx)) from error
        except (ValueError, TypeError, OSError, FloatingPointError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(_OUT_OF_MEMORY) from error

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would expand a quoted glob into many arguments.
        options["windows_expand_args"] = False
        if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a label's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        atexit.register(gc.freeze)  # the last collection of the libraries takes half a second
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[*campaign_commands.COMMANDS, *loop_commands.COMMANDS, *paper_commands.COMMANDS],
)
@click.version_option(__version__)
def main() -> None:
    """Decide whom a campaign should contact.

    A table is a .csv, .tsv, .csv.gz, .xlsx, .xls, .ods or .parquet file, a folder of them, or a
    quoted glob.
    """
