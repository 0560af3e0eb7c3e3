"""Writing to the terminal. A name from the data never acts as markup or as a control sequence."""

import json
import logging
import os
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import typer
from tqdm import tqdm

from whyscan.errors import UnreadableImageError
from whyscan.progress import log
from whyscan.spool import Spool


class Messages(logging.Handler):
    """To standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write("\n".join(map(printable, record.getMessage().split("\n"))), sys.stderr)


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: str = "") -> None:
    print(printable(line))


def say_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def say_json_list(items: Iterable[Any]) -> None:
    """As `say_json` would write them, one at a time."""
    opening = "["
    for item in items:
        print(opening, textwrap.indent(json.dumps(item, indent=2, allow_nan=False), "  "), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def say_table(rows: Iterable[Sequence[object]], *, numbers: bool = False) -> None:
    """With `numbers`, all columns but the first are set to the right."""
    cells, widths = Spool([printable(str(cell)) for cell in row] for row in rows), list[int]()
    for row in cells:
        widths = [max(pair) for pair in zip_longest(widths, map(len, row), fillvalue=0)]
    for first, *rest in cells:
        pad = str.rjust if numbers else str.ljust
        print("  ".join(["", first.ljust(widths[0]), *map(pad, rest, widths[1:], strict=False)]).rstrip())


def command(*words: object) -> str:
    """A line that can be pasted into this system's shell."""
    parts = ["whyscan", *map(str, words)]
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def as_options(settings: object) -> list[object]:
    """A record's fields as they are typed."""
    return [word for name, value in vars(settings).items() if value for word in (f"--{name.replace('_', '-')}", value)]


def finish(unreadable: Iterable[UnreadableImageError], *, quietly: bool = False) -> None:
    """Name each file that could not be read, and end with status 1 if there was one."""
    errors = list(unreadable)
    for error in [] if quietly else errors:
        log.warning("Could not read %s.", error)
    if errors:
        raise typer.Exit(1)
