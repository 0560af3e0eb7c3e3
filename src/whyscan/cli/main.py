"""The `whyscan` command. Each subcommand imports its heavy libraries only when it runs."""

import io
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from whyscan.cli.ask import ask
from whyscan.cli.cache import cache
from whyscan.cli.check import check
from whyscan.cli.compare import compare
from whyscan.cli.concepts import concepts
from whyscan.cli.demo import demo
from whyscan.cli.embed import embed
from whyscan.cli.evaluate import evaluate
from whyscan.cli.explain import explain
from whyscan.cli.predict import predict
from whyscan.cli.serve import serve
from whyscan.cli.terminal import Messages, say
from whyscan.cli.train import train
from whyscan.errors import WhyscanError
from whyscan.progress import log

# Typer's own tracebacks would print local variables, which can hold patients' names.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for subcommand in (demo, check, concepts, train, predict, ask, explain, evaluate, compare, embed, serve, cache):
    app.command()(subcommand)


def _say_version(asked: bool) -> None:
    if asked:
        say(f"whyscan {version('whyscan')}")
        raise typer.Exit


@app.callback()
def _whyscan(
    _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_say_version)] = False,
) -> None:
    """Turn a folder of labelled images into a classifier, or questions into an answerer. Start with `whyscan demo`."""


def main(arguments: list[str] | None = None) -> None:
    """Ends with status 0 if all went well, 1 if some inputs could not be read, and 2 if the call was refused."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that this terminal cannot show
    log.handlers, log.propagate = [Messages()], False
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="whyscan")
    except WhyscanError as error:
        log.error("Error: %s", error)
        sys.exit(2)
    except OSError as error:  # a full disk, or a drive that went away
        log.error("Error: %s. Mend that, and run the command again.", error)
        sys.exit(2)
