"""The folders of SLAKE and VQA-RAD: a file of questions for each split, beside the images."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whyscan.data.label_rows import open_labels
from whyscan.data.questions import holds_questions, read_questions
from whyscan.data.records import Dataset, Layout, split_named
from whyscan.data.sheets import read_sheets
from whyscan.data.table import HEADER_WITHIN, Table
from whyscan.errors import WhyscanError
from whyscan.fence import inside

GRAPH_FOLDER = "KG"
PUBLISHED_WHOLE = "VQA_RAD Dataset Public.json"
SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".xlsx")


def split_of(file: Path) -> str | None:
    """`train.json`, `validate.json`, `testset.json`."""
    stem = file.stem.lower().removesuffix("set")
    return split_named("val" if stem == "validate" else stem)


def split_files(folder: Path) -> list[Path]:
    """For each split, those in the first format that it has any of."""
    named = [
        file
        for file in sorted(folder.iterdir())
        if split_of(file) and file.suffix.lower() in SUFFIXES and file.is_file()
    ]
    first: dict[str | None, str] = {}
    for file in sorted(named, key=lambda file: SUFFIXES.index(file.suffix.lower())):
        first.setdefault(split_of(file), file.suffix.lower())
    chosen = [file for file in named if first[split_of(file)] == file.suffix.lower()]
    return chosen or [file for file in [folder / PUBLISHED_WHOLE] if file.is_file()]


def read_question_set(folder: Path, layout: Layout) -> Dataset | None:
    """None if the folder has no such files, or they hold something other than questions."""
    named = split_files(folder)
    files = [file for file in named if _mentions_questions(file)]
    tables = [open_labels(file, layout) for file in files]
    if not tables or not all(holds_questions(table, layout) for table in tables):
        return None
    for file in named:  # a split of questions that cannot be read must not go missing
        if file.suffix.lower() == ".xlsx" and file not in files:
            read_sheets(file)
    parts = [read_question_file(table, folder, layout) for table in tables]
    cases, left_out = [case for part in parts for case in part.cases], [row for part in parts for row in part.left_out]
    return Dataset(folder, cases, left_out, files, graph=parts[0].graph)


def read_question_file(table: Table, folder: Path, layout: Layout) -> Dataset:
    """A file's name gives its split, unless a column does."""
    dataset = read_questions(table, folder, layout)
    if (split := split_of(table.file)) and dataset.splits == ["train"]:
        dataset = replace(dataset, cases=[replace(case, split=split) for case in dataset.cases])
    graph = folder / GRAPH_FOLDER
    return replace(dataset, graph=graph if any(graph.glob("en_*.csv")) else None)


def _mentions_questions(file: Path) -> bool:
    """Class folders often lie beside a `train.json` that is no table at all."""
    if file.suffix.lower() == ".xlsx":
        with suppress(WhyscanError):
            tops = (cells for rows in read_sheets(file).values() for _, cells in rows[:HEADER_WITHIN])
            return any("question" in cell.lower() for cells in tops for cell in cells)
        return False
    with inside(file).open("rb") as opened:
        return b"question" in opened.read(100_000).replace(b"\0", b"").lower()
