"""Rows as a CSV file that a spreadsheet opens as the text that it is."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from whyscan.outputs import whole_file
from whyscan.spool import Spool

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def write_csv(output: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = Spool([_as_text(cell) for cell in row] for row in chain([header], rows))
    # Excel needs a byte-order mark to read UTF-8. Other readers trip over it, so plain ASCII gets none.
    encoding = "ascii" if all(str(cell).isascii() for row in cells for cell in row) else "utf-8-sig"
    with (
        whole_file(output) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(cells)


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
