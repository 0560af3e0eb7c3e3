"""whyscan as a scikit-learn estimator."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from whyscan.api.annotating import annotate
from whyscan.api.arguments import as_annotations, as_labels, as_name, as_patients, as_sources
from whyscan.api.explaining import explain
from whyscan.api.explanation import Explanation
from whyscan.api.fitting import check_classes, fit
from whyscan.api.model import Answer, Model
from whyscan.api.recipe import Recipe
from whyscan.api.surveying import Surveyed
from whyscan.arrays import Array
from whyscan.classify.registry import MethodChoice
from whyscan.data.annotations import with_ticks
from whyscan.data.patients import with_patients
from whyscan.data.records import Case
from whyscan.data.ticks import ticks_at
from whyscan.errors import UnreadableImageError
from whyscan.images.read import Source
from whyscan.images.reading import AS_SAVED, WindowChoice
from whyscan.knowledge.concepts import ConceptSource
from whyscan.report.concepts import concept_records
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Device, Precision, Preset, Runtime


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies images, each given as a path, a file's bytes, a PIL image or an array.

    The settings are those of `whyscan train`. `concepts` is a YAML file or a list of names, and `options` holds the
    method's own settings.
    """

    def __init__(
        self,
        method: MethodChoice = DEFAULT_METHOD,
        *,
        backbone: str = DEFAULT_BACKBONE,
        concepts: ConceptSource = None,
        annotations: str | os.PathLike[str] | None = None,
        concept_model: str | os.PathLike[str] | None = None,
        captions: str | os.PathLike[str] | None = None,
        modality: str | None = None,
        preset: Preset = "default",
        options: Mapping[str, Any] | None = None,
        seed: int = 0,
        series: str | None = None,
        slice: int | None = None,
        window: WindowChoice = None,
        device: Device = "auto",
        precision: Precision = "auto",
        cache: bool = True,
        ray: str | None = None,
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.concepts = concepts
        self.annotations = annotations
        self.concept_model = concept_model
        self.captions = captions
        self.modality = modality
        self.preset = preset
        self.options = options
        self.seed = seed
        self.series = series
        self.slice = slice
        self.window = window
        self.device = device
        self.precision = precision
        self.cache = cache
        self.ray = ray

    def fit(self, X: Any, y: Any, groups: Any = None, annotations: Any = None) -> Self:
        """`groups` names each image's patient, who stays on one side of each split. By default, DICOM's PatientID.

        `annotations` has a dict for each image, from a concept's name to True, False or a category.
        """
        sources = as_sources(X)
        labels, numbers = as_labels(y, len(sources))
        classes = [str(label) for label in labels]
        check_classes(classes, "`y`")
        reading = AS_SAVED.but(self.series, self.slice, self.window)
        recipe = Recipe(
            self.method,
            self.options or {},
            self.backbone,
            self.preset,
            self.concepts,
            self.modality,
            self.seed,
            reading,
            self.annotations,
            as_name(self.concept_model),
            as_name(self.captions),
        )
        recipe.prepare(classes)
        rows = zip(sources, numbers, as_patients(groups, len(sources)), strict=True)
        cases = [Case(source, classes[number], patient=patient) for source, number, patient in rows]
        cases, columns = annotate(with_patients(cases) if groups is None else cases, self.annotations, reading)
        if annotations is not None:
            own = as_annotations(annotations, len(cases)).concepts()
            cases, columns = [with_ticks(case, ticks_at(own, row)) for row, case in enumerate(cases)], [*columns, *own]
        images = Surveyed.of(cases, reading, cache=self.cache, ray=self.ray)
        if images.unreadable:
            raise _numbered(images.unreadable[0], min(set(range(len(cases))) - set(images.places)))
        model = fit(recipe, classes, images, self._runtime, columns).model
        if labels.dtype.kind != "U":
            model.description = model.description.model_copy(update={"labels": tuple(labels.tolist())})
        return self._holding(model)

    def predict_proba(self, X: Any) -> Array:
        """(images, classes), in the order of `classes_`. An unreadable image is an error."""
        return np.array([one.judgement.probabilities for one in self._answers(X)]).reshape(-1, len(self.classes_))

    def predict_status(self, X: Any) -> Array:
        """For each image "ok", "unsure" or "unfamiliar". Rely on `predict` only where it is "ok"."""
        return np.array([one.judgement.status for one in self._answers(X)], str)

    def explain(self, image: Source, *, set: Mapping[str, bool] | None = None) -> Explanation:
        """Why it says what it says. In a notebook, the result shows itself. `set` corrects findings."""
        check_is_fitted(self)
        found, given = explain(self.model_, image, self._runtime, given=set), self.classes_.tolist()
        number = self.model_.description.classes.index
        return replace(found, label=given[number(found.label)], against=given[number(found.against)])

    def predict_concepts(self, X: Any) -> list[list[dict[str, Any]]]:
        """For each image, the `concepts` of `whyscan predict --json`. Those that are "unverified" are no findings."""
        return [concept_records(self.model_.description, one.concepts) for one in self._answers(X)]

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a model folder. `force` replaces an older model, and nothing else."""
        check_is_fitted(self)
        self.model_.save(Path(folder), force=force)

    def _answers(self, images: Any) -> Iterator[Answer]:
        check_is_fitted(self)
        for number, answer in enumerate(self.model_.answers(as_sources(images), self._runtime)):
            if isinstance(answer, UnreadableImageError):
                raise _numbered(answer, number)
            yield answer

    @property
    def _runtime(self) -> Runtime:
        return Runtime(self.device, self.precision, self.cache, self.ray)

    def _holding(self, model: Model) -> Self:
        self.model_ = model
        self.classes_: Array = np.array(model.description.labels or model.description.classes)
        return self


def _numbered(error: UnreadableImageError, number: int) -> UnreadableImageError:
    error.add_note(f"It is image {number} of those given, counting from 0.")
    return error
