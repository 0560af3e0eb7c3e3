"""A table with a row for each question about an image."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from whyscan.data.label_rows import (
    ANSWER_COLUMNS,
    IMAGE_COLUMNS,
    LABEL_COLUMNS,
    QUESTION_COLUMNS,
    patient_column,
    split_column,
    splits_and_patients,
)
from whyscan.data.paths import Finder
from whyscan.data.records import TRAIN, Asked, Case, Dataset, Layout, LeftOut, name_key
from whyscan.data.table import Table
from whyscan.data.wording import MOST_LETTERS, question_problem
from whyscan.errors import WhyscanError

MOST_QUESTIONS = 200_000
CATEGORY_COLUMNS = ("category", "question type", "content type", "q type")
TYPE_COLUMNS = ("answer type", "a type")


@dataclass(frozen=True)
class Unanswered:
    """A row to predict."""

    source: Path | None
    question: str


def holds_questions(table: Table, layout: Layout) -> bool:
    """It has answers and no other label, or --label-column picks the answers, or it asks several things of an image."""
    questions, answers = table.named(QUESTION_COLUMNS), table.named(ANSWER_COLUMNS)
    if not questions:
        return False
    if answers and layout.label_column:
        return not set(answers).isdisjoint(table.named([layout.label_column]))
    if answers and set(table.named(LABEL_COLUMNS)) <= set(table.named(CATEGORY_COLUMNS)):
        return True
    asked = defaultdict(set)
    for column in table.named([layout.image_column] if layout.image_column else IMAGE_COLUMNS)[:1]:
        for image, question in zip(table.values(column), table.values(questions[0]), strict=True):
            asked[image].add(question)
    return any(len(different) > 1 for image, different in asked.items() if image)


def read_questions(table: Table, folder: Path, layout: Layout) -> Dataset:
    """Paths start at `folder`."""
    table, left_out = _in_english(table)
    image, question = _columns(table, layout)
    usual = ANSWER_COLUMNS if table.named(ANSWER_COLUMNS) else LABEL_COLUMNS
    answer = table.choose("answer", "--label-column", layout.label_column, usual)
    if answer in (image, question):
        raise WhyscanError(f"{table.file}: the column {table.header[answer]} cannot be the answer too. Choose another.")
    if table.file.suffix.lower().startswith(".json") and table.header[answer] == "answers":
        raise WhyscanError(f"{table.file} has a list of answers for each question. Give one, and call it `answer`.")
    splits, patients = splits_and_patients(
        table, image, split_column(table, answer), patient_column(table, layout.group)
    )
    categories, types = (_optional(table, names, answer) for names in (CATEGORY_COLUMNS, TYPE_COLUMNS))
    cases = []
    rows = zip(table.rows, _sources(table, image, folder), splits, patients, categories, types, strict=True)
    for (number, cells), source, split, patient, category, kind in rows:
        gap = _gap(cells[question], cells[answer], split) if source else "it names no image"
        if gap or not source:
            left_out.append(LeftOut(f"row {number} of {table.file.name}", gap or ""))
            continue
        asked = Asked(cells[question], category or None, {"closed": True, "open": False}.get(kind.lower()))
        cases.append(Case(source, cells[answer], split or TRAIN, patient, asked=asked))
    return Dataset(table.file, cases, left_out, [table.file])


def read_unanswered(table: Table, layout: Layout) -> tuple[list[Unanswered], list[LeftOut]]:
    table, left_out = _in_english(table)
    image, question = _columns(table, layout)
    return list(
        map(Unanswered, _sources(table, image, table.file.parent), table.values(question), strict=True)
    ), left_out


def check_number(questions: int, place: object) -> None:
    if questions > MOST_QUESTIONS:
        raise WhyscanError(f"{place} has {questions:,} questions, and the limit is {MOST_QUESTIONS:,}. Use a part.")


def _columns(table: Table, layout: Layout) -> tuple[int, int]:
    check_number(len(table.rows), table.file)
    if len(found := table.named(QUESTION_COLUMNS)) != 1:
        raise WhyscanError(f"{table.file} needs one column of questions, and has {len(found)}. Call it `question`.")
    return table.choose("image", "--image-column", layout.image_column, IMAGE_COLUMNS), found[0]


def _gap(question: str, answer: str, split: str | None) -> str | None:
    if len(answer) > MOST_LETTERS:
        return f"its answer is above the limit of {MOST_LETTERS} characters"
    return question_problem(question) or (
        "its answer is empty" if not answer else None if split else "its split is empty"
    )


def _sources(table: Table, column: int, folder: Path) -> list[Path | None]:
    """An address, as in VQA-RAD's workbook, stands for the file of that name. Nothing is fetched."""
    written = [re.sub(r"^https?://.*/", "", cell) for cell in table.values(column)]
    if not any(written):
        raise WhyscanError(f"The image column of {table.file} is empty. Fill it, or choose one with --image-column.")
    finder = Finder()
    base = finder.base(table.file, folder, list(dict.fromkeys(filter(None, written))))
    find = cache(lambda path: finder.find(base, path) or base / path)  # a missing file is reported when it is read
    return [find(path) if path else None for path in written]


def _optional(table: Table, names: Sequence[str], answer: int) -> list[str]:
    return next((table.values(column) for column in table.named(names) if column != answer), [""] * len(table.rows))


def _in_english(table: Table) -> tuple[Table, list[LeftOut]]:
    """SLAKE's Chinese training rows hold most of its English test images."""
    for column in table.named(["q_lang"]):
        rows = [(number, cells) for number, cells in table.rows if name_key(cells[column]) in ("en", "")]
        if not rows:
            raise WhyscanError(f"{table.file} has no question whose q_lang is en. whyscan reads English questions.")
        others = {number for number, _ in table.rows} - {number for number, _ in rows}
        left_out = [LeftOut(f"row {number} of {table.file.name}", "not in English") for number in sorted(others)]
        return Table(table.file, table.header, rows), left_out
    return table, []
