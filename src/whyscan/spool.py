"""Rows that wait in a nameless temporary file, so that memory does not grow with their number."""

import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

IN_MEMORY = 2**20  # bytes


class Spool:
    """It can be read again and again, by one reader at a time. What JSON lacks comes back as text."""

    def __init__(self, rows: Iterable[Any]) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for row in rows:
            self._file.write(json.dumps(row, default=str).encode() + b"\n")

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        yield from map(json.loads, self._file)
