"""The `milift` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import warnings
from typing import Any

import click

from .. import __version__
from . import campaign_commands, paper_commands

_OUT_OF_MEMORY = (
    "out of memory, or of temporary disk space. If the machine has memory to spare, raise "
    "--memory-limit; otherwise lower it, or use fewer columns"
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: click.echo(
                    f"Warning: {message}", err=True
                )
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, OSError, FloatingPointError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(_OUT_OF_MEMORY) from error
        except Exception as error:
            # DuckDB and some imports wrap a Ctrl-C in an error of their own.
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise click.Abort from None
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, commands=[*campaign_commands.COMMANDS, *paper_commands.COMMANDS])
@click.version_option(__version__)
def main() -> None:
    """Decide whom a campaign should contact.

    A table is a .csv, .tsv, .csv.gz or .parquet file, a folder of them, or a quoted glob.
    """
