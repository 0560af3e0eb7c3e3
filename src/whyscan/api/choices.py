"""What a user has chosen for a model, before it is known whether the data holds classes or questions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyscan.api.recipe import Recipe
from whyscan.api.training import Outcome, Selection, train
from whyscan.data.records import Dataset
from whyscan.encoders.download import own_files
from whyscan.errors import WhyscanError
from whyscan.images.reading import Reading
from whyscan.knowledge.concepts import ConceptSource
from whyscan.knowledge.graph import graph_files
from whyscan.report.provenance import Provenance
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Preset, Runtime

if TYPE_CHECKING:
    from whyscan.api.answer_fitting import AnswerRecipe
    from whyscan.api.answer_training import AnswerOutcome

FOR_CLASSES, FOR_QUESTIONS = ("concepts", "annotations", "modality", "concept_model", "captions"), ("graph",)


@dataclass(frozen=True)
class Choices:
    method: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str | None = None
    preset: Preset = "default"
    seed: int = 0
    concepts: ConceptSource = None
    annotations: Path | None = None
    modality: str | None = None
    concept_model: str | None = None
    captions: str | None = None
    graph: Path | None = None

    def recipe(self, dataset: Dataset, reading: Reading) -> Recipe | AnswerRecipe:
        held, others = ("questions", FOR_CLASSES) if dataset.has_questions else ("classes", FOR_QUESTIONS)
        for name in filter(vars(self).get, others):
            raise WhyscanError(
                f"--{name.replace('_', '-')} is not for {held}, which {dataset.place} holds. Leave it out."
            )
        own = {name: value for name, value in vars(self).items() if name not in others}
        if dataset.has_questions:
            from whyscan.api.answer_fitting import AnswerRecipe

            return AnswerRecipe(**own, reading=reading)
        own["method"], own["backbone"] = self.method or DEFAULT_METHOD, self.backbone or DEFAULT_BACKBONE
        return Recipe(**own, reading=reading)

    def inputs(self, dataset: Dataset) -> list[Path]:
        """What no output may replace."""
        named = [Path(file) for file in (self.concepts, self.annotations) if isinstance(file, str | os.PathLike)]
        models = self.backbone, self.options.get("text_encoder"), self.concept_model, self.captions
        own = [file for name in models for file in own_files(name)]
        return [*dataset.files, *named, *graph_files(self.graph or dataset.graph), *own]


def train_either(
    dataset: Dataset, recipe: Recipe | AnswerRecipe, selection: Selection, runtime: Runtime, *, score_test: bool
) -> Outcome | AnswerOutcome:
    if isinstance(recipe, Recipe):
        return train(dataset, recipe, selection, runtime, score_test=score_test)
    from whyscan.api.answer_training import train_answerer

    return train_answerer(dataset, recipe, selection, runtime, score_test=score_test)


def origin_of(outcome: Outcome | AnswerOutcome, dataset: Dataset, command: str) -> Provenance:
    """For the report of its last evaluation."""
    skipped = len(outcome.unreadable) - len(dataset.unreadable) - len(outcome.evaluations[-1].unreadable)
    return Provenance(command, dataset, skipped)
