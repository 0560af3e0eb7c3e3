"""Recognising how a data set is laid out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whyscan.data import coop, sheets
from whyscan.data.files import no_scans
from whyscan.data.folders import read_folders
from whyscan.data.label_rows import (
    ANSWER_COLUMNS,
    GROUPS_OUTSIDE,
    IMAGE_COLUMNS,
    LABEL_COLUMNS,
    QUESTION_COLUMNS,
    open_labels,
)
from whyscan.data.listed import read_listed
from whyscan.data.matched import read_matched
from whyscan.data.patients import classes_are_patients, named_like_patients, with_patients
from whyscan.data.question_sets import read_question_file, read_question_set
from whyscan.data.questions import holds_questions
from whyscan.data.records import Case, Dataset, Layout, NoLabelsError, name_key, one_spelling, paths_of
from whyscan.data.table import Table
from whyscan.data.vqa_med import read_vqa_med
from whyscan.errors import WhyscanError, some
from whyscan.images.read import is_image
from whyscan.progress import log

FROM_A_SHEET = "give a sheet of labels with --labels TABLE --match COLUMN=PatientID (or COLUMN=folder)"


def read_dataset(
    place: Path, layout: Layout | None = None, series: str | None = None, classes: Sequence[str] = ()
) -> Dataset:
    """`classes` are those of a model, where the data is to be scored by one."""
    layout = layout or Layout()
    dataset = _read(place, layout, series)
    cases = dataset.cases
    if layout.group == "folder" and dataset.tables:
        cases = [replace(case, patient=case.patient or str(paths_of(case.source)[0].parent)) for case in cases]
    cases = cases if dataset.has_questions else one_spelling(cases)
    cases = with_patients(cases, layout.group if layout.group in GROUPS_OUTSIDE[1:] else "PatientID")
    if layout.group and cases and not any(case.patient for case in cases):
        raise WhyscanError(f"--group {layout.group} is empty or the same for all images in {place}. Choose another.")
    if not cases and not dataset.unlabelled and not dataset.tables:
        raise no_scans(place, dataset.left_out)
    if not cases:
        reasons = some(dict.fromkeys(item.reason for item in reversed(dataset.left_out)), 3)
        message = f"No image in {place} has a label ({reasons}). Put each class in a folder, or {FROM_A_SHEET}."
        raise NoLabelsError(message, dataset)
    if not (dataset.has_questions or {*map(name_key, classes)}.issuperset(name_key(case.label) for case in cases)):
        _refuse_patients_as_classes(dataset, cases)
    return replace(dataset, cases=cases, grouping=layout.group or dataset.grouping)


def _refuse_patients_as_classes(dataset: Dataset, cases: Sequence[Case]) -> None:
    labels = list(dict.fromkeys(case.label for case in cases))
    if dataset.tables:  # its author has said that these are labels, so it takes more to doubt it
        refused = len(labels) >= 10 and classes_are_patients(cases)
        way_out = "Choose the labels with --label-column"
    else:
        refused = classes_are_patients(cases) or named_like_patients(cases)
        way_out = (
            f"For patients' folders, {FROM_A_SHEET}. "
            "If they really are classes, list the images and their labels in a table"
        )
    if not refused:
        return
    raise NoLabelsError(
        f"Each class in {dataset.place} seems to be one patient ({some(labels, 3)}), so a model would learn who it "
        f"is, and not what they have. {way_out}.",
        replace(dataset, cases=[], unlabelled=[*(case.source for case in cases), *dataset.unlabelled]),
    )


def _read(place: Path, layout: Layout, series: str | None) -> Dataset:
    if not place.exists():
        raise WhyscanError(f"{place} does not exist. Give a folder of class folders, or a table of labels.")
    if layout.match and not layout.labels:
        raise WhyscanError("--match says how a sheet's rows find their images. Give the sheet with --labels.")
    if layout.labels:
        if not place.is_dir():
            raise WhyscanError(f"With --labels, DATA is the folder of images, and {place} is a file. Give the folder.")
        table = open_labels(layout.labels, layout)
        if not (layout.match or layout.image_column or table.named(IMAGE_COLUMNS)):
            raise WhyscanError(
                f"Say how the rows of {table.file} find their images: --match COLUMN=KEY, where KEY is one of "
                f"{some(GROUPS_OUTSIDE)}; or --image-column COLUMN. Its columns are: {some(table.header, 40)}."
            )
        return _read_table(table, place, layout, series)
    if vqa_med := read_vqa_med(place):
        return _untabled(vqa_med, layout)
    if place.is_dir():
        return read_question_set(place, layout) or _read_folder(place, layout, series)
    if place.suffix.lower() == ".json" and not sheets.read_text(place).lstrip().startswith("["):
        return _untabled(coop.read_coop(place), layout)
    if is_image(place):
        raise WhyscanError(f"{place} is a single image. Give a folder of class folders, or a table of labels.")
    return _read_table(open_labels(place, layout), place.parent, layout, series)


def _read_table(table: Table, folder: Path, layout: Layout, series: str | None) -> Dataset:
    if not holds_questions(table, layout):
        for answers in table.named(ANSWER_COLUMNS) if table.named(QUESTION_COLUMNS) and not layout.label_column else ():
            log.warning(
                "The labels of %s are used. For its questions, give --label-column %s.",
                table.file,
                table.header[answers],
            )
        return (read_matched if layout.match else read_listed)(table, folder, layout, series)
    if layout.match:
        raise WhyscanError(f"{table.file} holds questions, which --match cannot place. Give each row its image's path.")
    dataset = read_question_file(table, folder, layout)
    if not dataset.cases:
        reasons = some(dict.fromkeys(item.reason for item in dataset.left_out))
        raise WhyscanError(f"{table.file} has no question with an answer ({reasons}). Fill in its rows.")
    return dataset


def _read_folder(place: Path, layout: Layout, series: str | None) -> Dataset:
    split_files = sorted(place.glob(coop.PATTERN))
    if len(split_files) > 1:
        raise WhyscanError(f"{place} holds several split files: {some(split_files)}. Give the one to use.")
    if split_files:
        return _untabled(coop.read_coop(split_files[0]), layout)
    dataset = read_folders(place, series, layout.group)
    tables = _label_tables(place, layout)
    asked = layout.image_column or layout.label_column or layout.sheet
    if tables and (asked or len({name_key(case.label) for case in dataset.cases}) < 2):
        if len(tables) > 1:
            raise WhyscanError(f"{place} holds several tables: {some(t.file for t in tables)}. Give the one to use.")
        log.info("The labels come from %s.", tables[0].file)
        return _read_table(tables[0], place, layout, series)
    for table in tables:
        log.warning("The classes are the folders' names. To use the labels in %s, give that file instead.", table.file)
    return _untabled(dataset, layout)


def _label_tables(folder: Path, layout: Layout) -> list[Table]:
    """The tables at the top of a folder that name images and labels. whyscan's own predictions are no labels."""
    found = []
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in sheets.SUFFIXES and file.is_file() and not file.name.startswith((".", "~$")):
            with suppress(WhyscanError):
                table = open_labels(file, layout)
                images = table.named([layout.image_column] if layout.image_column else IMAGE_COLUMNS)
                labels = table.named([layout.label_column] if layout.label_column else LABEL_COLUMNS)
                labelled = labels or holds_questions(table, layout)
                found += [table] if images and labelled and not table.named(["probability"]) else []
    return found


def _untabled(dataset: Dataset, layout: Layout) -> Dataset:
    """An option that has no effect must not look as if it had."""
    if layout.image_column or layout.label_column or layout.sheet:
        raise WhyscanError(f"{dataset.place} holds no table with those columns. Give the table, or --labels TABLE.")
    if layout.group not in (None, *GROUPS_OUTSIDE):
        raise WhyscanError(f"Without a table, --group is one of: {some(GROUPS_OUTSIDE)}. It is not {layout.group}.")
    return dataset
