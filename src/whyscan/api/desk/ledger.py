"""A table of images that is saved a cell at a time, in the form that `train` reads."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from whyscan.api.desk.workspace import Workspace
from whyscan.data.listed import SERIES_COLUMN
from whyscan.data.sheets import read_sheets
from whyscan.data.table import column_key, read_table
from whyscan.errors import WhyscanError
from whyscan.fence import reachable
from whyscan.images.read import Source
from whyscan.images.series import Series
from whyscan.progress import log
from whyscan.report.manifest import path_from
from whyscan.report.spreadsheet import write_csv

IMAGE = "image"
KEYS = (IMAGE, SERIES_COLUMN)

type Key = tuple[str, str]
"""An image's cells under `KEYS`."""


@dataclass(frozen=True)
class Ledger:
    """It is read again for each change, so what a person adds to it in a spreadsheet stays."""

    file: Path

    def key(self, source: Source) -> Key:
        path = path_from(source, self.file.parent).encode(errors="backslashreplace").decode().strip()
        return path, source.key if isinstance(source, Series) else ""

    def columns(self) -> list[str]:
        """Those with a cell that is filled."""
        columns, rows = self._read()
        return [name for name in columns if any(row[name] for row in rows.values())]

    def has_lost_its_images(self) -> bool:
        paths = [self.file.parent / path for path, _ in self._read()[1]]
        return bool(paths) and all(reachable(path) and not path.exists() for path in paths)

    def cells(self, column: str) -> dict[Key, str]:
        """Those that are filled."""
        columns, rows = self._read()
        column = _spelling(column, columns)
        return {key: row[column] for key, row in rows.items() if row.get(column)}

    def write(self, key: Key, column: str, value: str) -> None:
        """An empty value clears the cell. A row that holds nothing is dropped, and so is an empty table."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.file.parent / ".saving.lock"):
            columns, rows = self._read()
            column = _spelling(column, columns)
            rows.setdefault(key, {})[column] = value
            names = list(dict.fromkeys([*columns, column]))
            kept = {key: row for key, row in rows.items() if any(row.values())}
            keys = 1 + any(series for _, series in kept)
            if kept:
                lines = ([*key[:keys], *(row.get(name, "") for name in names)] for key, row in kept.items())
                write_csv(self.file, [*KEYS[:keys], *names], lines)
            else:
                self.file.unlink(missing_ok=True)

    def _read(self) -> tuple[list[str], dict[Key, dict[str, str]]]:
        if not self.file.exists() or sum(map(len, read_sheets(self.file).values())) < 2:
            return [], {}
        table = read_table(self.file, None, KEYS)
        named = [dict(zip(table.header, cells, strict=True)) for _, cells in table.rows]
        rows = {(row.pop(IMAGE, ""), row.pop(SERIES_COLUMN, "")): row for row in named}
        if IMAGE not in table.header or len(rows) < len(named) or len(set(table.header)) < len(table.header):
            raise WhyscanError(
                f"{self.file} has been edited, and saving it again would lose some of that. "
                f"Give it a column called {IMAGE}, one row for each image and one name for each column."
            )
        return [name for name in table.header if name not in KEYS], rows


def open_ledger(workspace: Workspace, kind: str, data: Path, *about: object) -> Ledger:
    """Where there is none yet, it names those whose images have gone: the data may have been renamed."""
    ledger = Ledger(workspace.table(kind, data, *about))
    for file in [] if ledger.file.exists() else workspace.tables(kind):
        with suppress(WhyscanError):
            if Ledger(file).has_lost_its_images():
                log.warning("The %s in %s are for images that have moved. To use them, move those back.", kind, file)
    return ledger


def _spelling(column: str, columns: Sequence[str]) -> str:
    return next((name for name in columns if column_key(name) == column_key(column)), column)
