"""A table with a row for each image."""

import os
from pathlib import Path

from whyscan.data.files import list_scans
from whyscan.data.label_rows import IMAGE_COLUMNS, Row, label_rows
from whyscan.data.paths import Finder
from whyscan.data.records import Case, Dataset, Layout, LeftOut, name_key
from whyscan.data.table import Table
from whyscan.errors import WhyscanError
from whyscan.images.series import Series

SERIES_COLUMN = "series_uid"


def read_listed(table: Table, folder: Path, layout: Layout, series: str | None) -> Dataset:
    """Paths start at `folder`. A file is one case, and so is each scan in a folder."""
    rows = label_rows(table, table.choose("image", "--image-column", layout.image_column, IMAGE_COLUMNS), layout)
    uids = next(map(table.values, table.named([SERIES_COLUMN])), [""] * len(rows))
    left_out = [LeftOut(f"row {row.number}", "it names no image") for row in rows if not row.key]
    if len(left_out) == len(rows):
        raise WhyscanError(f"The image column of {table.file} is empty. Fill it, or choose one with --image-column.")
    finder = Finder()
    base = finder.base(table.file, folder, [row.key for row in rows if row.key])
    cases: list[Case] = []
    first: dict[tuple[Path | Series, str | None], Row] = {}
    for row, uid in zip(rows, uids, strict=True):
        path = row.key and (finder.find(base, row.key) or base / row.key)  # a missing file is reported when it is read
        if path and row.gap:
            left_out.append(LeftOut(path, row.gap))
        elif path:
            for source in _sources(path, uid, series, left_out):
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
    return Dataset(table.file, cases, left_out, [table.file])


def _sources(path: Path, uid: str, series: str | None, left_out: list[LeftOut]) -> list[Path | Series]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return [path]
    listing = list_scans(path, series, deep=not uid)
    sources = [s.source for s in listing.scans if not uid or (isinstance(s.source, Series) and s.source.uid == uid)]
    left_out += [] if uid else listing.left_out
    if not sources:
        left_out.append(LeftOut(path, "a folder without the scan that its row is about"))
    return sources
