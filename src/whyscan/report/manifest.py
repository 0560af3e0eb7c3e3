"""A data set as a table that a person can edit, and that `train` reads."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from whyscan.data.label_rows import USUAL_COLUMNS
from whyscan.data.listed import SERIES_COLUMN
from whyscan.data.records import Case, paths_of
from whyscan.data.table import column_key
from whyscan.evaluate.findings import Findings
from whyscan.images.read import Source
from whyscan.images.series import Series
from whyscan.report.spreadsheet import write_csv


def write_manifest(output: Path, cases: Sequence[Case], notes: Mapping[str, str]) -> None:
    """`notes` go by each case's name. A case may have an empty label, for a person to fill in."""
    concepts = list(dict.fromkeys(name for case in cases for name in case.concepts))
    columns: dict[str, list[object]] = {
        "image": [path_from(case.source, output.absolute().parent) for case in cases],
        SERIES_COLUMN: [case.source.key if isinstance(case.source, Series) else "" for case in cases],
        "label": [case.label for case in cases],
        "split": [case.split for case in cases],
        "patient": [case.patient for case in cases],
        "note": [notes.get(str(case.source)) for case in cases],
    }
    if not any(columns[SERIES_COLUMN]):
        del columns[SERIES_COLUMN]
    ticks = [[{True: "yes", False: "no", None: ""}[case.concepts.get(name)] for case in cases] for name in concepts]
    write_csv(
        output,
        [*columns, *(f"{name} (concept)" if _is_taken(name) else name for name in concepts)],
        zip(*columns.values(), *ticks, strict=True),
    )


def notes_on(findings: Findings) -> dict[str, str]:
    name, leaks = findings.name, findings.leaks
    said = [
        *((str(item.what), item.reason) for item in findings.dataset.left_out if item.key),
        *((error.name, f"unreadable: {error.cause}") for error in findings.unreadable),
        *((name(index), f"copy of the training image {name(of)}") for index, of in leaks.copy_of.items()),
        *((name(index), "its patient is also in training") for index in leaks.same_patient),
        *((name(index), "a copy has another label") for family in findings.conflicts for index in family),
        *((name(index), "may hold burnt-in text") for index in findings.with_text),
    ]
    notes: dict[str, str] = {}
    for image, note in said:
        notes[image] = f"{notes[image]}; {note}" if image in notes else note
    return notes


def _is_taken(name: str) -> bool:
    """A column of ticks called `target` would compete with `label`."""
    return column_key(name) in map(column_key, (*USUAL_COLUMNS, "note"))


def path_from(source: Source, start: Path) -> str:
    """From the table's folder, so that the two can move together."""
    path = paths_of(source)[0]
    folder = os.path.realpath(path.parent)
    target = Path(folder) if isinstance(source, Series) else Path(folder, path.name)
    try:
        return Path(os.path.relpath(target, os.path.realpath(start))).as_posix()
    except ValueError:  # on another drive
        return str(target)
