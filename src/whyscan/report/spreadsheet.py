"""Rows as a CSV file that a spreadsheet opens as the text that it is."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from whyscan.outputs import whole_file

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def write_csv(output: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)
    # Excel needs a byte-order mark to read UTF-8. Other readers trip over it, so plain ASCII gets none.
    encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
    with whole_file(output) as partial:
        partial.write_bytes(text.getvalue().encode(encoding, "backslashreplace"))


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
