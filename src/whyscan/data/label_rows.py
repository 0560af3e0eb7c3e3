"""What each row of a label table says: a label, and perhaps a split, a patient and concepts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from whyscan.data.records import TEST, TRAIN, Case, Layout, name_key, split_named
from whyscan.data.table import Table, read_table
from whyscan.data.ticks import plain_ticks, ticks_at
from whyscan.errors import WhyscanError
from whyscan.images.read import Source

IMAGE_COLUMNS = (
    *("image", "image path", "image file", "image filename", "image name", "image id", "image index"),
    *("file", "file name", "file path", "path", "img", "img path", "img name"),
)
LABEL_COLUMNS = (
    *("label", "labels", "class", "class name", "class label", "category", "target"),
    *("diagnosis", "dx", "finding", "finding labels"),
)
PATIENT_COLUMNS = ("patient", "patient id", "subject", "subject id", "participant", "participant id", "mrn")
SPLIT_COLUMNS = ("split", "set", "subset", "partition")
QUESTION_COLUMNS = ("question", "questions", "question text")
ANSWER_COLUMNS = ("answer", "answers", "answer text")
USUAL_COLUMNS = (*IMAGE_COLUMNS, *LABEL_COLUMNS, *PATIENT_COLUMNS, *QUESTION_COLUMNS, *ANSWER_COLUMNS, "split")
PHRASE_COLUMNS = ("phrase_type", "QID_para")  # VQA-RAD's whole table marks its test questions here
# What `--group` can name besides a column.
GROUPS_OUTSIDE = ("folder", "PatientID", "AccessionNumber", "StudyInstanceUID")


@dataclass(frozen=True)
class Row:
    number: int
    key: str
    """What ties it to its images: a path, or an identifier."""
    label: str
    split: str | None
    """None if the cell is empty."""
    patient: str | None
    concepts: Mapping[str, bool]

    @property
    def gap(self) -> str | None:
        """Why its images cannot be used."""
        return "its label is empty" if not self.label else None if self.split else "its split is empty"

    def case(self, source: Source) -> Case:
        return Case(source, self.label, self.split or TRAIN, self.patient, self.concepts)


def open_labels(file: Path, layout: Layout) -> Table:
    given = [layout.image_column, layout.label_column, layout.group, (layout.match or "").rpartition("=")[0]]
    return read_table(file, layout.sheet, [*USUAL_COLUMNS, *filter(None, given)])


def label_rows(table: Table, key: int, layout: Layout) -> list[Row]:
    label = table.choose("label", "--label-column", layout.label_column, LABEL_COLUMNS)
    if label == key:
        raise WhyscanError(f"{table.file}: the column {table.header[key]} cannot be the label too. Choose another.")
    _refuse_several_labels(table, label)
    split, patient = split_column(table, label), patient_column(table, layout.group)
    others = [column for column, name in enumerate(table.header) if name and column not in (key, label, split, patient)]
    ticks = [found for column in others for found in plain_ticks(table.header[column], table.values(column))]
    rows = zip(table.rows, *splits_and_patients(table, key, split, patient), strict=True)
    return [
        Row(number, cells[key], cells[label], own_split, whose, ticks_at(ticks, place))
        for place, ((number, cells), own_split, whose) in enumerate(rows)
    ]


def splits_and_patients(
    table: Table, key: int, split: int | None, patient: int | None
) -> tuple[list[str | None], list[str | None]]:
    """For each row. None stands for an empty cell."""
    splits = _splits_in_paths(table.values(key)) if split is None else map(split_named, table.values(split))
    for column in table.named(PHRASE_COLUMNS) if split is None else ():
        splits = [TEST if value.startswith("test") else TRAIN for value in table.values(column)]
    return list(splits), [None if patient is None else cells[patient] or None for _, cells in table.rows]


def _splits_in_paths(paths: list[str]) -> Iterable[str | None]:
    """Without a column, `train/a.png` and `test/b.png` say it, if every path has such a folder."""
    found = [next(filter(None, map(split_named, re.split(r"[/\\]", path)[-2::-1])), None) for path in paths]
    told = TRAIN in found and all(split or not path for split, path in zip(found, paths, strict=True))
    return found if told else [TRAIN] * len(paths)


def patient_column(table: Table, group: str | None) -> int | None:
    if group in GROUPS_OUTSIDE and not table.named([group]):
        return None
    return table.choose("patient", "--group", group, PATIENT_COLUMNS) if group or table.named(PATIENT_COLUMNS) else None


def split_column(table: Table, label: int) -> int | None:
    """One of any name that holds nothing but splits, or one of a usual name that holds some."""

    def holds_splits(column: int) -> bool:
        values = {split_named(value) for value in set(table.values(column)) if value}
        return bool(values - {None}) if column in usual else TRAIN in values and None not in values

    usual = table.named(SPLIT_COLUMNS)
    found = [column for column in range(len(table.header)) if column != label and holds_splits(column)]
    found = [column for column in found if column in usual] or found
    found = found or [column for column in table.named(["split"]) if any(table.values(column))]
    if len(found) > 1:
        names = " and ".join(table.header[column] for column in found)
        raise WhyscanError(f"{table.file} has splits in the columns {names}. Keep one of them.")
    for number, cells in table.rows if found else ():
        if (value := cells[found[0]]) and not split_named(value):
            raise WhyscanError(f"Row {number} of {table.file} has the split {value}. Write train, val or test.")
    return next(iter(found), None)


def _refuse_several_labels(table: Table, column: int) -> None:
    """A comma can be part of a name ("carcinoma, NOS"), so it counts only between labels that also stand alone."""
    labels = {name_key(label) for label in table.values(column)} - {""}
    for number, cells in table.rows:
        parts = [name_key(part) for part in re.split(r"[,+&/]| and ", cells[column])]
        if re.search(r"\S\s*[;|\n]\s*\S", cells[column]) or (len(parts) > 1 and labels.issuperset(parts)):
            raise WhyscanError(
                f"Row {number} of {table.file} has several labels: {cells[column]!r}. An image has one label. "
                "Choose one, or give each finding a column of yes and no and train on that with --label-column."
            )
