"""The entry point: finds the subcommand, and turns errors into exit statuses."""

import io
import sys
from importlib import import_module

import click

from walklab import __version__
from walklab.errors import InputError

COMMANDS = ("run", "analyze", "pagerank", "audit", "starts", "init", "list", "reproduce", "prune")
BAD_INPUT = 2
INTERRUPTED = 130


class _Commands(click.Group):
    """Each subcommand is the `command` of the module of that name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"walklab.cli.{name}").command if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence whole, where click would cut it at the line's end."""
        commands = ((name, self.get_command(ctx, name)) for name in COMMANDS)
        with formatter.section("Commands"):
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in commands if c])

    def invoke(self, ctx: click.Context) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Not every console can show 北京.
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has seen enough.
        except (InputError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="walklab")
def main() -> None:
    """Random walks on graphs: where they settle, how fast, and the evidence for it."""
