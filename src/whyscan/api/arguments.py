"""What Python callers pass as images, labels and patients: lists, arrays and pandas columns."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from whyscan.arrays import Array
from whyscan.data.annotations import Annotations
from whyscan.data.records import name_key
from whyscan.data.table import Table
from whyscan.data.wording import MOST_LETTERS, check_question
from whyscan.errors import WhyscanError
from whyscan.images.read import Source


def as_sources(images: Any) -> list[Source]:
    if isinstance(images, str | bytes | os.PathLike | Image.Image):
        return [images]
    if hasattr(images, "__array__"):
        images = np.asarray(images)
        if images.dtype.kind in "OUS":
            return _column(images, "images")
        if images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4):
            raise WhyscanError(f"An array of shape {images.shape} is not several images. For one, give [image].")
    if not isinstance(images, Iterable) or isinstance(images, set | frozenset | dict):
        raise WhyscanError(f"Give a list of images, not {type(images).__name__}.")
    return list(images)


def as_labels(given: Any, images: int) -> tuple[Array, Array]:
    """The distinct labels in order, and each image's place among them."""
    labels = _column(given, "labels", images)
    if missing := [number for number, label in enumerate(labels) if _is_missing(label)]:
        raise WhyscanError(f"Image {missing[0]} (counting from 0) has no label. Label it, or leave it out.")
    text = all(isinstance(label, str) for label in labels)
    if not text and not all(
        isinstance(label, int | float | np.integer | np.floating | np.bool_) and label % 1 == 0 for label in labels
    ):
        raise WhyscanError("Labels name classes. Give text for all images, or whole numbers for all.")
    spellings: dict[str, str] = {}
    for label in map(str, dict.fromkeys(labels)):
        if (other := spellings.setdefault(name_key(label), label)) != label:
            raise WhyscanError(f"The labels {other!r} and {label!r} differ only in case or spaces. Spell them alike.")
    return np.unique(labels, return_inverse=True)


def as_pairs(pairs: Any) -> tuple[list[Source], list[str]]:
    """The images and the questions of a list of pairs, or of a table with those two columns."""
    rows = np.asarray(pairs).tolist() if hasattr(pairs, "__array__") else pairs
    rows = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, str | set | frozenset | dict) else [None]
    if not all(isinstance(row, tuple | list) and len(row) == 2 for row in rows):
        raise WhyscanError("Give a list of (image, question) pairs, such as list(zip(paths, questions)).")
    texts = [check_question(text, f"In pair {number} (counting from 0), ") for number, (_, text) in enumerate(rows)]
    return [image for image, _ in rows], texts


def as_answers(given: Any, questions: int) -> list[str]:
    answers = _column(given, "answers")
    if len(answers) != questions:
        raise WhyscanError(f"There are {questions:,} questions and {len(answers):,} answers. Give one for each.")
    for number, answer in enumerate(answers):
        if _is_missing(answer) or not isinstance(answer, str | Real | np.bool_) or len(str(answer)) > MOST_LETTERS:
            raise WhyscanError(
                f"Answer {number} (counting from 0) is missing, or is not a few words or a number. Mend it."
            )
    return list(map(str, answers))


def as_patients(given: Any, images: int) -> list[str | None]:
    if given is None:
        return [None] * images
    return [None if _is_missing(patient) else str(patient) for patient in _column(given, "groups", images)]


def as_name(model: str | os.PathLike[str] | None) -> str | None:
    return None if model is None else os.fspath(model)


def as_annotations(given: Any, images: int) -> Annotations:
    """From a data frame with a column for each concept, or a dict for each image."""
    rows = given.to_dict("records") if hasattr(given, "to_dict") else given
    rows = [{} if _is_missing(row) else row for row in rows] if isinstance(rows, list | tuple | np.ndarray) else [None]
    if len(rows) != images or not all(isinstance(row, Mapping) for row in rows):
        raise WhyscanError(
            "`annotations` in `fit` is a dict for each image, such as {'edema': True}, or a data frame with a row for "
            "each. Give a file as Classifier(annotations=FILE)."
        )
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = (["", *("" if _is_missing(row.get(name)) else str(row[name]).strip() for name in names)] for row in rows)
    return Annotations(Table(Path("`annotations`"), ["", *map(str, names)], list(enumerate(cells))), 0)


def _column(values: Any, name: str, length: int | None = None) -> list[Any]:
    array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.size != len(array):
        raise WhyscanError(f"The {name} have the shape {array.shape}. Give a list, or one column.")
    if length is not None and len(array) != length:
        raise WhyscanError(f"There are {length:,} images and {len(array):,} {name}. Give one for each image.")
    return array.ravel().tolist()


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or str(value) in ("nan", "<NA>", "NaT")
