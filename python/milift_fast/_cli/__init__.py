"""The `milift` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import contextlib
import signal
import warnings
from collections.abc import Iterator
from typing import Any

import click

from .. import __version__
from .._workflows.options import UsageError
from . import campaign_commands, paper_commands

_OUT_OF_MEMORY = (
    "out of memory, or of temporary disk space. If the machine has memory to spare, raise "
    "--memory-limit; otherwise lower it, or use fewer columns"
)


@contextlib.contextmanager
def _honouring_ctrl_c() -> Iterator[None]:
    """DuckDB, Arrow and some imports turn a Ctrl-C into an error of their own."""
    presses = []

    def interrupt(*_: object) -> None:
        presses.append(True)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if presses:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, previous)


def _running(ctx: click.Context) -> click.Context:
    """The context of the command that was called, whose usage an error should show."""
    name = str(ctx.invoked_subcommand)
    return click.Context(main.commands[name], ctx, name)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _honouring_ctrl_c(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: click.echo(
                    f"Warning: {message}", err=True
                )
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except UsageError as error:
            raise click.UsageError(str(error), _running(ctx)) from error
        except (ValueError, TypeError, OSError, FloatingPointError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(_OUT_OF_MEMORY) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, commands=[*campaign_commands.COMMANDS, *paper_commands.COMMANDS])
@click.version_option(__version__)
def main() -> None:
    """Decide whom a campaign should contact.

    A table is a .csv, .tsv, .csv.gz or .parquet file, a folder of them, or a quoted glob.
    """
