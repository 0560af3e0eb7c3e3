"""A table with a row for each image."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from whyscan.data.files import Listing, list_scans
from whyscan.data.label_rows import IMAGE_COLUMNS, Row, label_rows
from whyscan.data.paths import Finder
from whyscan.data.records import Case, Dataset, Layout, LeftOut, name_key, paths_of
from whyscan.data.table import Table
from whyscan.errors import WhyscanError
from whyscan.fence import reachable
from whyscan.images.series import Series, gather

SERIES_COLUMN = "series_key"
NO_ROW = "no row names it"

Lister = Callable[[Path, bool], Listing]


def read_listed(table: Table, folder: Path, layout: Layout, series: str | None) -> Dataset:
    """Paths start at `folder`. A file is one case, and so is each scan in a folder."""
    rows = label_rows(table, table.choose("image", "--image-column", layout.image_column, IMAGE_COLUMNS), layout)
    keys = next(map(table.values, table.named([SERIES_COLUMN])), [""] * len(rows))
    left_out = [LeftOut(f"row {row.number}", "it names no image") for row in rows if not row.key]
    if len(left_out) == len(rows):
        raise WhyscanError(f"The image column of {table.file} is empty. Fill it, or choose one with --image-column.")
    finder = Finder()
    base = finder.base(table.file, folder, [row.key for row in rows if row.key])
    listing: Lister = cache(lambda place, deep: list_scans(place, series, without_masks=True, deep=deep))
    cases: list[Case] = []
    first: dict[tuple[Path | Series, str | None], Row] = {}
    named: set[Path] = set()
    for row, key in zip(rows, keys, strict=True):
        if not row.key:
            continue
        named.add(path := finder.find(base, row.key) or base / row.key)  # a missing file is reported when it is read
        sources, dropped = ([], [LeftOut(path, row.gap)]) if row.gap else _sources(path, key, series, listing)
        left_out += dropped
        for source in sources:
            earlier = first.setdefault((source, row.split), row)
            if name_key(earlier.label) != name_key(row.label):
                raise WhyscanError(
                    f"Rows {earlier.number} and {row.number} of {table.file} give {row.key} the labels "
                    f"{earlier.label} and {row.label}. An image has one label: keep one row."
                )
            if earlier is row:
                cases.append(row.case(source))
            else:
                left_out.append(LeftOut(f"row {row.number}", "it repeats an earlier row"))
    return Dataset(table.file, cases, [*left_out, *_without_a_row(named, listing)], [table.file])


def _sources(path: Path, key: str, series: str | None, listing: Lister) -> tuple[list[Path | Series], list[LeftOut]]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        # A row may name a localizer on purpose, but `--series` holds for all.
        other = [LeftOut(*item) for item in gather([path], series).left_out] if series else []
        return [] if other else [path], other
    found = listing(path, not key)
    sources = [scan.source for scan in found.scans if not key or getattr(scan.source, "key", None) == key]
    missing = [] if sources else [LeftOut(path, "a folder without the scan that its row is about")]
    return sources, missing if key else [*found.left_out, *missing]


def _without_a_row(named: set[Path], listing: Lister) -> Iterator[LeftOut]:
    """The images beside those that rows name, and the folders beside theirs. A table's own folder may hold anything."""
    folders = {path for path in named if os.path.isdir(path)}  # noqa: PTH112
    above = {parent for path in named for parent in path.parents}
    for parent in sorted({path.parent for path in named - folders} - folders):
        for scan in listing(parent, False).scans if os.path.isdir(parent) else ():  # noqa: PTH112
            if named.isdisjoint(paths_of(scan.source)):
                yield LeftOut(scan.source, NO_ROW)
    for parent, times in sorted(Counter(path.parent for path in folders).items()):
        if times > 1 and reachable(parent):  # a single folder's neighbours are its study's other series
            others = (path for path in sorted(parent.iterdir()) if path not in folders and path not in above)
            yield from (LeftOut(path, NO_ROW) for path in others if path.is_dir())
