"""Joining what people have ticked to cases, and to the concepts that a model seeks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whyscan.arrays import Array
from whyscan.classify.description import Description
from whyscan.data.annotations import Annotations, with_ticks
from whyscan.data.records import Case, Dataset, one_form
from whyscan.data.table import column_key
from whyscan.data.ticks import Ticked, as_category, as_scores, as_ticks, is_record_keeping
from whyscan.errors import WhyscanError, some
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.knowledge.concepts import MOST_CONCEPTS, Concept
from whyscan.knowledge.detectors import Detector


def annotate(
    cases: Sequence[Case], file: str | os.PathLike[str] | None, reading: Reading, folder: Path | None = None
) -> tuple[list[Case], list[Ticked]]:
    """The cases with the ticks and the patients of `--annotations`, and that file's concepts."""
    if file is None:
        return list(cases), []
    annotations = Annotations.read(Path(file))
    columns = annotations.concepts()
    found = zip(cases, annotations.rows_of([case.source for case in cases], folder, reading), strict=True)
    return [
        with_ticks(case, annotations.ticks(columns, rows), annotations.patient(rows)) for case, rows in found
    ], columns


def images_folder(dataset: Dataset) -> Path:
    return dataset.place if dataset.place.is_dir() else dataset.place.parent


def with_ticked(listed: Sequence[Concept], cases: Sequence[Case]) -> tuple[Concept, ...]:
    """The concepts that are listed, and then those that only the cases' ticks name."""
    concepts = {column_key(concept.name): concept for concept in listed}
    ticked = dict.fromkeys(name for case in cases for name in case.concepts)
    new = {
        column_key(name): name for name in ticked if column_key(name) not in concepts and not is_record_keeping(name)
    }
    if len(listed) + len(new) > MOST_CONCEPTS:
        raise WhyscanError(f"There are {len(listed) + len(new):,} concepts, and the limit is {MOST_CONCEPTS:,}.")
    return (*listed, *(Concept(name=name) for name in new.values()))


def tick_matrix(concepts: Sequence[Concept], ticks: Sequence[Mapping[str, bool]]) -> Array:
    """(images, concepts): 1, 0 or NaN. Names match as columns' names do."""
    places = {column_key(concept.name): place for place, concept in enumerate(concepts)}
    matrix = np.full((len(ticks), len(concepts)), np.nan)
    for row, own in zip(matrix, ticks, strict=True):
        for name, tick in own.items():
            if column_key(name) in places:
                row[places[column_key(name)]] = tick
    return matrix


def traced(
    concepts: Sequence[Concept], detectors: Sequence[Detector], columns: Sequence[Ticked]
) -> tuple[Detector, ...]:
    """With each one's column. Agreeing with another model's scores verifies nothing."""
    by_key = {column_key(column.name): column for column in columns}
    found = (by_key.get(column_key(concept.name), Ticked("", [])) for concept in concepts)
    return tuple(
        detector.model_copy(update={"column": column.column, "doubt": "scores" if column.scores else detector.doubt})
        for detector, column in zip(detectors, found, strict=True)
    )


def ticks_for(
    model: Description, file: Path, sources: Sequence[Source], reading: Reading, folder: Path | None = None
) -> list[dict[str, bool]]:
    """Of new images, for the concepts that a model has. Columns are read as they were in training."""
    annotations, columns = Annotations.read(file), []
    pairs = list(zip(model.concepts, model.detectors, strict=True))
    for concept, detector in pairs:
        own, shared = annotations.table.named([concept.name]), annotations.table.named([detector.column or ""])
        for column in (own or shared)[:1]:
            with annotations.reading(column) as cells:
                if not own:
                    known = [other.name for other, its in pairs if its.column == detector.column]
                    values = as_category(concept.name, one_form(detector.column or ""), cells, known)
                else:
                    values = (as_scores(cells) if detector.doubt == "scores" else None) or as_ticks(concept.name, cells)
            columns.append(Ticked(concept.name, values))
    if not columns:
        names = some(concept.name for concept in model.concepts) or "none"
        raise WhyscanError(f"{file} has no column for any of the model's concepts ({names}). Leave it out.")
    return [annotations.ticks(columns, rows) for rows in annotations.rows_of(sources, folder, reading)]


def annotated_dataset(model: Description, file: Path | None, dataset: Dataset, reading: Reading) -> Dataset:
    if file is None:
        return dataset
    ticks = ticks_for(model, file, [case.source for case in dataset.cases], reading, images_folder(dataset))
    return replace(dataset, cases=list(map(with_ticks, dataset.cases, ticks, strict=True)))
