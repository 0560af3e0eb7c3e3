"""ImageCLEF's VQA-Med 2019: lines separated by `|`, in a folder for each split."""

import re
from collections.abc import Iterator
from pathlib import Path

from whyscan.data.paths import Finder
from whyscan.data.questions import Unanswered
from whyscan.data.records import TEST, TRAIN, VAL, Asked, Case, Dataset, LeftOut
from whyscan.data.sheets import read_text
from whyscan.data.wording import question_problem
from whyscan.errors import WhyscanError, some

FILES = {TRAIN: "All_QA_Pairs_train.txt", VAL: "All_QA_Pairs_val.txt", TEST: "*Test_Questions_w_Ref_Answers.txt"}
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def read_vqa_med(place: Path) -> Dataset | None:
    """`place` is the whole set, one split's folder, or its file. None if it is none of these."""
    files = {}
    for split, pattern in FILES.items():
        if place.is_dir():
            found = [*place.glob(pattern), *sorted(place.glob(f"*VQA*/{pattern}"))]
        else:
            found = [place] if place.match(pattern) else []
        if len(found) > 1:
            raise WhyscanError(f"{place} has several {split} files: {some(found)}. Keep one.")
        if found:
            files[split] = found[0]
    if not files:
        return None
    items = [item for split, file in files.items() for item in _read_split(file, split)]
    cases, left_out = [i for i in items if isinstance(i, Case)], [i for i in items if isinstance(i, LeftOut)]
    return Dataset(place, cases, left_out, list(files.values()))


def read_vqa_med_questions(file: Path) -> list[Unanswered] | None:
    """Of the test file that has no answers. None for another file."""
    if not file.match("*Test_Questions.txt"):
        return None
    lines = [cells for _, cells in _lines(file, 2)]
    return [Unanswered(source, cells[1]) for source, cells in zip(_images(file, lines), lines, strict=True)]


def _images(file: Path, lines: list[list[str]]) -> list[Path]:
    if not lines:
        raise WhyscanError(f"{file} is empty. Copy it again.")
    finder = Finder()
    base = finder.base(file, file.parent, [cells[0] for cells in lines])
    return [finder.find(base, cells[0]) or base / cells[0] for cells in lines]


def _read_split(file: Path, split: str) -> Iterator[Case | LeftOut]:
    categories = {
        (cells[0], cells[1]): listed.stem.split("_")[1].lower()
        for listed in sorted(file.parent.glob("QAPairsByCategory/C?_*.txt"))
        for _, cells in _lines(listed, 3)
    }
    lines = dict(_lines(file, 4 if split == TEST else 3))
    sources = _images(file, list(lines.values()))
    for (number, (image, *category, question, answer)), source in zip(lines.items(), sources, strict=True):
        right = [part.strip() for part in (answer.split("#") if split == TEST else [answer]) if part.strip()]
        if gap := question_problem(question) or ("" if right and image else "its image or its answer is empty"):
            yield LeftOut(f"line {number} of {file.name}", gap)
            continue
        also = (*right[1:], *(_BRACKETS.sub(" ", part) for part in right if _BRACKETS.search(part)))
        asked = Asked(question, category[0] if category else categories.get((image, question)), None, also)
        yield Case(source, right[0], split, asked=asked)


def _lines(file: Path, cells: int) -> Iterator[tuple[int, list[str]]]:
    """Not as CSV: answers hold quotation marks that mean nothing."""
    for number, line in enumerate(read_text(file).splitlines(), 1):
        found = [cell.strip() for cell in line.split("|", cells - 1)]
        if any(found) and len(found) < cells:
            raise WhyscanError(f"Line {number} of {file} does not have {cells} parts separated by |. Mend it.")
        if any(found):
            yield number, found
