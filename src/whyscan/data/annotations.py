"""A table with a row for each image and a column for each concept."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from whyscan.data.label_rows import IMAGE_COLUMNS, SPLIT_COLUMNS, USUAL_COLUMNS
from whyscan.data.paths import Finder, without_extension
from whyscan.data.records import Case, name_key, one_form, paths_of
from whyscan.data.table import Table, column_key, read_table
from whyscan.data.ticks import Ticked, UnclearCellError, read_column, ticks_at
from whyscan.errors import WhyscanError, count, some
from whyscan.images.read import Source
from whyscan.images.series import Series
from whyscan.progress import log

NO_CONCEPTS = (
    *USUAL_COLUMNS,
    *SPLIT_COLUMNS,
    *("id", "index", "no", "unnamed: 0", "note", "notes", "comment", "comments", "remark", "remarks", "date"),
    *("reader", "rater", "annotator", "age", "sex", "gender"),
)


@dataclass(frozen=True)
class Annotations:
    table: Table
    key: int
    """The column of paths."""

    @classmethod
    def read(cls, file: Path) -> "Annotations":
        table = read_table(file, None, USUAL_COLUMNS)
        keys = [column_key(name) for name in table.header if name]
        if twice := [name for name in table.header if name and keys.count(column_key(name)) > 1]:
            raise WhyscanError(f"{file} has more than one column called {twice[0]}. Rename all but one.")
        first = next(column for column, name in enumerate(table.header) if name)
        return cls(table, next(iter(table.named(IMAGE_COLUMNS)), first))

    def concepts(self) -> list[Ticked]:
        """Those of all columns but the paths and what is usually no concept."""
        table, found, unused = self.table, [], []
        skipped = table.named(NO_CONCEPTS)
        for column, name in enumerate(table.header):
            if name and column != self.key:
                with self.reading(column) as cells:
                    own = [] if column in skipped else read_column(one_form(name), cells)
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

    def ticks(
        self, concepts: Sequence[Ticked], sources: Sequence[Source], folder: Path | None
    ) -> list[dict[str, bool]]:
        """For each source. Paths start at the table or at `folder`, or are the end of just one source's path."""
        file, find = self.table.file, _matcher(sources, [self.table.file.parent, *filter(None, [folder])])
        ticks: list[dict[str, bool]] = [{} for _ in sources]
        matched, lost = False, []
        for place, (number, cells) in enumerate(self.table.rows):
            own = ticks_at(concepts, place)
            images = find(cells[self.key], f"Row {number} of {file}") if own else []
            matched |= bool(images)
            if images is None:
                lost.append(cells[self.key] or f"row {number}")
            for image in images or ():
                if clash := [name for name, tick in own.items() if ticks[image].get(name, tick) != tick]:
                    raise WhyscanError(
                        f"Row {number} of {file} contradicts an earlier row of that image on {clash[0]}. Keep one."
                    )
                ticks[image] |= own
        if not matched:
            raise WhyscanError(
                f"No row of {file} ticks one of these images: its column {self.table.header[self.key]} begins with "
                f"{self.table.values(self.key)[0]!r}. Write each image's path in a column called image."
            )
        if lost:
            log.warning("%s of %s found no image: %s.", count(len(lost), "row"), file, some(lost, 3))
        return ticks


def with_ticks(cases: Sequence[Case], ticks: Sequence[dict[str, bool]]) -> list[Case]:
    """A concept that both have is as `ticks` says."""
    return [replace(case, concepts={**case.concepts, **own}) for case, own in zip(cases, ticks, strict=True)]


def _matcher(sources: Sequence[Source], bases: Sequence[Path]) -> Callable[[str, str], list[int] | None]:
    """To the places of a written path among the sources: none for some other file, and None for no file at all."""
    real: dict[str, list[int]] = defaultdict(list)
    named: dict[str, list[tuple[Path, int]]] = defaultdict(list)
    for place, source in enumerate(sources):
        paths = [*paths_of(source), *([Path(source.name)] if isinstance(source, Series) else [])]
        for path in map(Path.absolute, paths):
            real[os.path.realpath(path)].append(place)
            for name in {name_key(path.name), without_extension(path.name)}:
                named[name].append((path, place))
    finder = Finder()

    def find(written: str, row: str) -> list[int] | None:
        if not (parts := [name_key(part) for part in written.replace("\\", "/").split("/") if part not in ("", ".")]):
            return None
        found = [os.path.realpath(path) for base in bases if (path := finder.find(base, written))]
        if places := next((real[path] for path in found if path in real), None):
            return places
        if any(map(os.path.isfile, found)):
            return []
        folders = parts[:-1]
        ends = {
            path: place
            for path, place in named.get(parts[-1], ())
            if [*map(name_key, path.parent.parts[len(path.parent.parts) - len(folders) :])] == folders
        }
        if len({*ends.values()}) > 1 and len(ends) > 1:
            raise WhyscanError(f"{row}: {written} could be any of {some(ends, 3)}. Write its folder too.")
        return real[os.path.realpath(next(iter(ends)))] if ends else None

    return find
