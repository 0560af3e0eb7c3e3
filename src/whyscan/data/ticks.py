"""What the cells of one column say about concepts: ticks, categories, or an outside model's scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from whyscan.data.label_rows import TICKS
from whyscan.data.records import name_key, one_form

MOST_CATEGORIES = 12
MOST_WORDS = 4  # in a category
MARKS = (
    TICKS
    | dict.fromkeys(("x", "+", "\u2713", "\u2714", "\u2611", "t", "positive", "pos", "ja", "oui", "si", "sí"), True)
    | dict.fromkeys(("f", "none", "negative", "neg", "not present", "normal", "nein", "non", "\u2610"), False)
    | {"wahr": True, "falsch": False, "vrai": True, "faux": False}  # as Excel writes TRUE and FALSE in other languages
)
UNKNOWN = {"", "?", "-", "na", "n/a", "nan", "<na>", "null", "unknown", "unsure", "uncertain", "unclear", "maybe"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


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


def read_column(name: str, cells: Sequence[str]) -> list[Ticked]:
    """No concept at all for a column of something else, such as notes or ages."""
    keys = _keys(cells)
    others = [key for key in dict.fromkeys(keys) if key is not None and key not in MARKS]
    if not others:
        return [Ticked(name, as_ticks(cells))] if any(keys) else []
    fractions = sum(bool((_number(key) or 0) % 1) for key in others)
    if fractions and sum(_number(key) is not None for key in others) > len(others) / 2:
        return [Ticked(name, values, scores=True)] if (values := as_scores(cells)) else []
    marks = [key for key in keys if key in MARKS]
    grades = all(key.isdecimal() for key in (*others, *marks))
    if (len(marks) > len(others) and not grades and any(map(MARKS.get, marks))) or others == ["-1"]:
        as_ticks(cells)  # a slip among ticks
    filled = sum(key is not None for key in keys)
    wordy = max(len(key.split()) for key in others) > MOST_WORDS
    if len(others) > min(MOST_CATEGORIES, filled / 2) or wordy or (grades and "0" not in marks):
        return []
    spellings = {key: cell for key, cell in zip(keys, cells, strict=True) if key and MARKS.get(key, True)}
    return [
        Ticked(category(name, cell), [None if other is None else other == key for other in keys], name)
        for key, cell in sorted(spellings.items())
    ]


def category(column: str, cell: str) -> str:
    """ "irregular streaks", and "edema 2"."""
    return one_form(f"{column} {cell}" if cell.isdecimal() else f"{cell.lower()} {column}")


def as_ticks(cells: Sequence[str]) -> list[bool | None]:
    keys = _keys(cells)
    for place, key in enumerate(keys):
        if key is not None and key not in MARKS:
            doubt = "That is absent in some sheets and unsure in others. " * (key == "-1")
            raise UnclearCellError(place, f"{doubt}Write yes or no, or leave it blank")
    return [None if key is None else MARKS[key] for key in keys]


def as_scores(cells: Sequence[str]) -> list[bool | None] | None:
    """Probabilities are cut at 0.5, and logits or margins at 0. None for any other numbers."""
    keys = _keys(cells)
    numbers = [None if key is None else _number(key) for key in keys]
    for place, (key, number) in enumerate(zip(keys, numbers, strict=True)):
        if key is not None and number is None:
            raise UnclearCellError(place, "Write a number, or leave it blank")
    known = [number for number in numbers if number is not None]
    cut = 0.5 if all(0 <= number <= 1 for number in known) else 0 if min(known) < 0 else None
    return None if cut is None else [None if number in (None, cut) else (number or 0) > cut for number in numbers]


def as_category(concept: str, column: str, cells: Sequence[str], known: Sequence[str]) -> list[bool | None]:
    """For one of the concepts, `known`, that a model has learnt from this column."""
    values: list[bool | None] = []
    for place, (key, cell) in enumerate(zip(_keys(cells), cells, strict=True)):
        named = name_key(category(column, cell))
        if key is not None and MARKS.get(key, True) and named not in map(name_key, known):
            raise UnclearCellError(place, f"The model knows {', '.join(known)}. Write one of those, or absent")
        values.append(None if key is None else named == name_key(concept))
    return values


def _keys(cells: Sequence[str]) -> list[str | None]:
    """None for unknown. Beside a plus, a minus is a tick."""
    keys = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", name_key(cell).replace("\u2212", "-")) for cell in cells]
    minus = "no" if "+" in keys else None
    return [minus if key == "-" else None if key in UNKNOWN else key for key in keys]


def _number(key: str) -> float | None:
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None
