"""A table with a row for each image and a column for each concept."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from whyscan.data.label_rows import IMAGE_COLUMNS, PATIENT_COLUMNS, SPLIT_COLUMNS, USUAL_COLUMNS
from whyscan.data.naming import Matcher
from whyscan.data.records import Case, name_key, one_form
from whyscan.data.table import Table, column_key, read_table
from whyscan.data.ticks import Ticked, UnclearCellError, is_record_keeping, read_column, ticks_at
from whyscan.errors import WhyscanError, count, some
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.progress import log

TOTALS = ("total", "totals", "sum", "count")


@dataclass(frozen=True)
class Annotations:
    table: Table
    key: int
    """The column of paths."""

    @classmethod
    def read(cls, file: Path) -> Annotations:
        table = read_table(file, None, USUAL_COLUMNS, "Put the agreed ticks in a workbook with one sheet. It has")
        keys = [column_key(name) for name in table.header if name]
        if twice := [name for name in table.header if name and keys.count(column_key(name)) > 1]:
            raise WhyscanError(f"{file} has more than one column called {twice[0]}. Rename all but one.")
        first = next(column for column, name in enumerate(table.header) if name)
        key = next(iter(table.named(IMAGE_COLUMNS)), first)
        # A row of sums would turn ones and noughts into grades.
        rows = [row for row in table.rows if row[1][key] and name_key(row[1][key]).rstrip(":") not in TOTALS]
        if not rows:
            raise WhyscanError(f"The column {table.header[key]} of {file} is empty. Write each image's path in it.")
        return cls(replace(table, rows=rows), key)

    def concepts(self) -> list[Ticked]:
        """Those of all columns but the paths and what is usually no concept."""
        table, found, unused = self.table, [], []
        patients = table.named(PATIENT_COLUMNS)
        for column, name in enumerate(table.header):
            if name and column not in (self.key, *patients):
                with self.reading(column) as cells:
                    own = read_column(one_form(name), cells) if can_be_a_concept(name) else []
                found += own
                unused += [name] * (not own)
        if not found:
            raise WhyscanError(
                f"{table.file} has no column of yes and no, categories or scores (it has {some(table.header)}). "
                "Give each concept a column, under its name."
            )
        if unused:
            log.info("These columns of %s are not read as concepts: %s.", table.file, some(unused))
        return found

    @contextmanager
    def reading(self, column: int) -> Iterator[list[str]]:
        try:
            yield self.table.values(column)
        except UnclearCellError as error:
            number, cells = self.table.rows[error.place]
            raise WhyscanError(
                f"Row {number} of {self.table.file} has {cells[column]!r} under {self.table.header[column]}. "
                f"{error.way_out}."
            ) from error

    def rows_of(self, sources: Sequence[Source], folder: Path | None, reading: Reading) -> list[list[int]]:
        """For each source, the places of the rows that name it."""
        file, written = self.table.file, self.table.values(self.key)
        matcher = Matcher(sources, file.parent, folder, reading)
        matches = [
            matcher.find(path, f"Row {number} of {file}")
            for path, (number, _) in zip(written, self.table.rows, strict=True)
        ]
        ways = [match.way for match in matches]
        if slices := ways.count("another slice"):
            log.warning("%s of %s name another slice than the one that is read.", count(slices, "row"), file)
        # A sheet that was made for other images can fit a few by chance, as 1.png does.
        if "exactly" not in ways and ways.count("loosely") <= ways.count("nowhere"):
            raise WhyscanError(
                f"Few rows of {file}, or none, name one of these images. Under {self.table.header[self.key]} it has "
                f"{some(written, 2)}. Write each image's path there, from the folder of that file."
            )
        if lost := [path for path, way in zip(written, ways, strict=True) if way == "nowhere"]:
            log.warning("%s of %s found no image: %s.", count(len(lost), "row"), file, some(lost, 3))
        rows: list[list[int]] = [[] for _ in sources]
        for place, match in enumerate(matches):
            for image in match.places:
                rows[image].append(place)
        return rows

    def ticks(self, concepts: Sequence[Ticked], rows: Sequence[int]) -> dict[str, bool]:
        """Of one image, from its rows."""
        ticks: dict[str, bool] = {}
        for place in rows:
            own = ticks_at(concepts, place)
            if clash := [name for name, tick in own.items() if ticks.get(name, tick) != tick]:
                raise WhyscanError(
                    f"Row {self.table.rows[place][0]} of {self.table.file} contradicts an earlier row of that image "
                    f"on {clash[0]}. Keep the agreed tick, or leave it blank."
                )
            ticks |= own
        return ticks

    def patient(self, rows: Sequence[int]) -> str | None:
        columns = [column for column in self.table.named(PATIENT_COLUMNS) if column != self.key]
        return next(filter(None, (self.table.rows[place][1][column] for column in columns for place in rows)), None)


def can_be_a_concept(column: str) -> bool:
    usual = map(column_key, (*USUAL_COLUMNS, *SPLIT_COLUMNS, "no"))
    return column_key(column) not in usual and not is_record_keeping(column)


def with_ticks(case: Case, ticks: Mapping[str, bool], patient: str | None = None) -> Case:
    return replace(case, concepts={**case.concepts, **ticks}, patient=case.patient or patient)
