"""What the cells of one column say about concepts: ticks, categories, or an outside model's scores."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from whyscan.data.records import name_key, one_form

MOST_CATEGORIES = 12
MOST_WORDS = 4  # in a category
GLANCE = 100  # cells
YES, NO, CROSS = "yes", "no", "x"
# With TRUE and FALSE as Excel writes them in German and French.
_YES = "1|yes|y|true|t|present|seen|checked|positive|pos|\\+|[\u2713\u2714\u2611\u2705]|ja|oui|s[ií]|wahr|vrai"
_NO = (
    "0|no|n|false|f|absent|none|normal|unchecked|negative|neg|[\u2610\u2717\u2718\u274c]|nein|non|falsch|faux"
    "|not (present|seen|found|visible)|(no|without) .+|.+ absent"
)
_UNKNOWN = (
    r"|\?+|-|na|n/a|nan|<na>|null|unknown|unsure|uncertain|unclear|maybe|possible|equivocal|indeterminate|missing"
    r"|no (data|image)|(not|cannot|can't) .+"
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
# About the patient or the paperwork. A detector could learn some of these, and they are no findings.
_RECORD_KEEPING = re.compile(
    r"\b(id|index|unnamed|notes?|comments?|remarks?|date|reader|rater|annotator|initials|site|hospital|scanner|age|sex"
    r"|gender|male|female|smoker|consent\w*|done|checked|reviewed|confirmed|included?|excluded?|leaked)\b"
)


class UnclearCellError(ValueError):
    def __init__(self, place: int, way_out: str) -> None:
        self.place, self.way_out = place, way_out


@dataclass(frozen=True)
class Ticked:
    """One concept."""

    name: str
    values: list[bool | None]
    column: str | None = None
    """Of a category."""
    scores: bool = False
    """Whether a model made them, and not a person."""


def ticks_at(concepts: Sequence[Ticked], place: int) -> dict[str, bool]:
    return {concept.name: tick for concept in concepts if (tick := concept.values[place]) is not None}


def is_record_keeping(column: str) -> bool:
    return bool(_RECORD_KEEPING.search(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def read_column(name: str, cells: Sequence[str]) -> list[Ticked]:
    """No concept at all for a column of something else, such as remarks or sizes."""
    keys = _keys(name, cells)
    others = [key for key in dict.fromkeys(keys) if key not in (None, YES, NO, CROSS) and key]
    if not others:
        return [Ticked(name, as_ticks(name, cells))] if any(keys) else []
    numbers = [number for key in others if (number := _number(key)) is not None]
    if any(number % 1 for number in numbers) and len(numbers) > len(others) / 2 and others != ["0.5"]:
        return [Ticked(name, values, scores=True)] if (values := as_scores(cells)) else []
    if len(others) > MOST_CATEGORIES:
        return []
    graded = NO in keys and sorted(numbers) == list(range(2, len(others) + 2))
    if not graded and YES in keys and (keys.count(YES) + keys.count(NO) >= len(others) or len(others) == 1):
        as_ticks(name, cells)  # a slip among ticks, or a code such as 9
    wordy = max(len(key.split()) for key in others) > MOST_WORDS
    if not graded and (numbers or wordy or len(others) > sum(map(bool, keys)) / 2):
        return []
    return [
        Ticked(_category(name, key), [None if other is None else other == key for other in keys], name)
        for key in sorted({key for key in keys if key and key != NO}, key=lambda key: _category(name, key))
    ]


def plain_ticks(name: str, cells: Sequence[str]) -> list[Ticked]:
    """The column as one concept, if it holds nothing but ticks."""
    with suppress(UnclearCellError):
        as_ticks(name, cells[:GLANCE])  # most columns are something else, and reading each cell of them is slow
        return [Ticked(name, values)] if {*(values := as_ticks(name, cells))} - {None} else []
    return []


def as_ticks(name: str, cells: Sequence[str]) -> list[bool | None]:
    keys = _keys(name, cells)
    if CROSS in keys and YES in keys:
        raise UnclearCellError(keys.index(CROSS), "Beside other marks for yes, that could be either. Write yes or no")
    for place, key in enumerate(keys):
        if key not in (None, YES, NO, CROSS):
            raise UnclearCellError(place, "That is not plainly a tick. Write yes or no, or leave it blank if unsure")
    return [None if key is None else key != NO for key in keys]


def as_scores(cells: Sequence[str]) -> list[bool | None] | None:
    """Probabilities are cut at 0.5, and logits or margins at 0. None for any other numbers."""
    numbers = [_number(_plain(cell)) for cell in cells]
    for place, (key, number) in enumerate(zip(_keys("", cells), numbers, strict=True)):
        if key is not None and number is None:
            raise UnclearCellError(place, "Write a number, or leave it blank")
    known = [number for number in numbers if number is not None]
    cut = 0.5 if all(0 <= number <= 1 for number in known) else 0 if min(known) < 0 else None
    return None if cut is None else [None if number in (None, cut) else (number or 0) > cut for number in numbers]


def as_category(concept: str, column: str, cells: Sequence[str], known: Sequence[str]) -> list[bool | None]:
    """For one of the concepts, `known`, that a model has learnt from this column."""
    keys = _keys(column, cells)
    for place, key in enumerate(keys):
        if key and key != NO and name_key(_category(column, key)) not in map(name_key, known):
            raise UnclearCellError(place, f"The model knows {', '.join(known)}. Write one of those, or absent")
    return [None if key is None else name_key(_category(column, key)) == name_key(concept) for key in keys]


def _category(column: str, key: str) -> str:
    """Such as "irregular streaks" and "edema 2"."""
    if key == YES or key.isdecimal():
        return one_form(f"{column} {1 if key == YES else key}")
    return key if name_key(column) in key else one_form(f"{key} {column}")


def _keys(column: str, cells: Sequence[str]) -> list[str | None]:
    """YES, NO, None for unknown, or else the cell's own words. Beside a plus, a minus is a tick."""
    plain = {cell: _plain(cell) for cell in set(cells)}
    plus = "+" in plain.values()
    meant: dict[str, str | None] = {}
    for cell, words in plain.items():
        unknown = re.fullmatch(_UNKNOWN, words)
        if (words == "-" and plus) or (re.fullmatch(_NO, words) and not (unknown and words.startswith("no "))):
            meant[cell] = NO
        else:
            meant[cell] = None if unknown else YES if re.fullmatch(_YES, words) or words == name_key(column) else words
    return [meant[cell] for cell in cells]


def _plain(cell: str) -> str:
    words = name_key(unicodedata.normalize("NFKC", cell)).replace("\u2212", "-").replace("\ufe0f", "")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", words).removesuffix(".")


def _number(key: str) -> float | None:
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None
