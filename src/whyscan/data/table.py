"""Finding a table's header, and its columns by name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from whyscan.data.records import name_key
from whyscan.data.sheets import Rows, read_sheets
from whyscan.errors import WhyscanError, some

HEADER_WITHIN = 50  # rows
FORMULA_ERRORS = {"#N/A", "#NV", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}


@lru_cache(4096)
def column_key(name: str) -> str:
    """`Patient ID`, `patient_id` and `PatientID` are one name."""
    return re.sub(r"[\s_.\ufeff-]", "", name_key(name))


@dataclass(frozen=True)
class Table:
    file: Path
    header: list[str]
    rows: Rows
    """Each has a cell for each column."""

    def named(self, names: Collection[str]) -> list[int]:
        """The columns that have one of these names."""
        keys = set(map(column_key, names))
        return [column for column, name in enumerate(self.header) if name and column_key(name) in keys]

    def choose(self, role: str, option: str, given: str | None, usual: Collection[str]) -> int:
        """The column that the user names, or else the only one with a usual name."""
        found = self.named([given] if given else usual)
        if len(found) > 1 and given:
            found = [column for column in found if self.header[column] == given.strip()] or found
        if len(found) == 1:
            return found[0]
        names = [self.header[column] for column in found]
        if len(found) > len(set(names)):
            raise WhyscanError(f"{self.file} has more than one column called {names[0]}. Rename all but one.")
        problem = f"has no column {given}" if given and not found else f"does not make plain which column is the {role}"
        columns = some(names or filter(None, self.header), 40)
        raise WhyscanError(f"{self.file} {problem}. Choose with {option} from: {columns}.")

    def values(self, column: int) -> list[str]:
        return [row[column] for _, row in self.rows]


def read_table(
    file: Path, sheet: str | None, expected: Iterable[str], choose: str = "Choose with --sheet from"
) -> Table:
    """The header is known by the `expected` names, so a title may stand above it. `choose` is for several sheets."""
    keys = set(map(column_key, expected))

    def known(cells: list[str]) -> int:
        filled = set(map(column_key, filter(None, cells)))
        return len(keys & filled) * (len(filled) > 1)

    sheets = {name: rows for name, rows in read_sheets(file).items() if rows}
    fits = {name: [known(cells) for _, cells in rows[:HEADER_WITHIN]] for name, rows in sheets.items()}
    name = _choose_sheet(file, {name: max(found) for name, found in fits.items()}, sheet, choose)
    start = _header_row(fits[name], [sum(map(bool, cells)) for _, cells in sheets[name][:HEADER_WITHIN]])
    header = [*map(_meant, sheets[name][start][1])]
    rows = []
    for number, cells in sheets[name][start + 1 :]:
        if len(keys.intersection(map(column_key, cells))) > 1:  # tables that are pasted together repeat the header
            if [*map(column_key, filter(None, cells))] != [*map(column_key, filter(None, header))]:
                raise WhyscanError(f"Row {number} of {file} is a second header, with other columns. Make it one table.")
            continue
        if any(cells[len(header) :]):
            raise WhyscanError(
                f"Row {number} of {file} has more cells than the header. Put text with a comma in quotation marks."
            )
        rows.append((number, [_meant(cell) for cell in cells[: len(header)]] + [""] * (len(header) - len(cells))))
    if not rows:
        raise WhyscanError(f"{file} has no rows under its header ({some(header)}). Add a row for each image.")
    return Table(file, header, rows)


def _header_row(known: list[int], filled: list[int]) -> int:
    """The first row with two known names, or a better one right under it. Failing that, the first fullest row."""
    first = next((row for row, names in enumerate(known) if names > 1), None)
    rows = range(len(known)) if first is None else range(first, min(first + 2, len(known)))
    return max(rows, key=lambda row: (known[row], filled[row]))


def _choose_sheet(file: Path, known_columns: dict[str, int], wanted: str | None, choose: str) -> str:
    if not known_columns:
        raise WhyscanError(f"The table {file} is empty. Give it a header, and a row for each image.")
    if wanted and "" not in known_columns:
        found = [name for name in known_columns if name_key(name) == name_key(wanted)]
    else:
        found = [name for name, known in known_columns.items() if known >= min(2, max(known_columns.values()))]
    if len(found) != 1:
        problem = f"has no sheet {wanted}" if wanted else "has several sheets that could hold the labels"
        raise WhyscanError(f"{file} {problem}. {choose}: {some(known_columns, 40)}.")
    return found[0]


def _meant(cell: str) -> str:
    """A failed formula says nothing, and an apostrophe only keeps text from being run as a formula."""
    if cell in FORMULA_ERRORS:
        return ""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in ("=", "+", "-", "@") else cell
