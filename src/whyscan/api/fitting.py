"""Labelled images to a model."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.api.annotating import tick_matrix, traced, with_ticked
from whyscan.api.encoding import open_encoder
from whyscan.api.informants import Informants
from whyscan.api.model import Model, pack
from whyscan.api.surveying import Surveyed
from whyscan.classify.description import Description, Training
from whyscan.classify.head import Head
from whyscan.classify.method import FEWEST_TO_VALIDATE, Method, Task
from whyscan.classify.registry import MethodChoice, make_method, method_name
from whyscan.data.records import Case, class_numbers
from whyscan.data.ticks import Ticked
from whyscan.encoders.backbone import Backbone, BackboneUsed
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import WhyscanError, count, some
from whyscan.evaluate.leaks import conflicting_copies
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.images.views import View
from whyscan.knowledge.concepts import Concept, ConceptSource, read_concepts
from whyscan.knowledge.detectors import name_directions
from whyscan.knowledge.modalities import built_in
from whyscan.learn.examples import Examples
from whyscan.learn.options import check_seed
from whyscan.progress import log
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Preset, Runtime

# Rows to encode, which a small set fills with more crops of each image.
VIEW_BUDGETS: dict[Preset, int] = {"default": 512, "thorough": 6000}
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Recipe:
    """All that decides which model comes of some images."""

    method: MethodChoice = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = DEFAULT_BACKBONE
    preset: Preset = "default"
    concepts: ConceptSource = None
    modality: str | None = None
    seed: int = 0
    reading: Reading = AS_SAVED
    annotations: str | os.PathLike[str] | None = None
    concept_model: str | None = None
    captions: str | None = None

    def prepare(self, classes: Sequence[str]) -> tuple[Method, tuple[Concept, ...]]:
        """The method and the concepts. It reads no image, so call it early to refuse a mistake at once."""
        if self.preset == "paper":
            raise WhyscanError("--preset paper is for questions. For KEEP as published, give --method keep.")
        if self.preset not in VIEW_BUDGETS:
            raise WhyscanError(f"There is no preset {self.preset!r}. Choose from: {some(VIEW_BUDGETS)}.")
        check_seed(self.seed)
        return make_method(self.method, self.options), read_concepts(self.concepts, classes)


@dataclass(frozen=True)
class Fitted:
    model: Model
    task: Task
    examples: Examples


def check_classes(classes: Sequence[str], place: object) -> None:
    if len(classes) < 2:
        found = f"only the class {classes[0]}" if classes else "no images"
        hint = " If the labels are in a sheet, give it with --labels." * isinstance(place, Path)
        raise WhyscanError(f"{place} has {found} to train on. A classifier needs images of two classes or more.{hint}")
    if len(classes) > MOST_CLASSES:
        raise WhyscanError(f"{place} has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Merge some.")


def fit(
    recipe: Recipe, classes: Sequence[str], images: Surveyed, runtime: Runtime, columns: Sequence[Ticked] = ()
) -> Fitted:
    """The readable `images` hold each of `classes`. `columns` are where their ticks came from."""
    cases = images.cases
    reading = images.common_reading(recipe.reading)
    if conflicts := conflicting_copies(images.copies, [case.label for case in cases]):
        log.warning(
            "Copies of %s have conflicting labels. `whyscan check` lists them.", count(len(conflicts), "training image")
        )
    method, listed = recipe.prepare(classes)
    concepts, informants = _knowledge(recipe, method, listed, cases)
    backbone = Backbone.open(str(recipe.backbone))
    task = Task(
        tuple(classes), TextEncoder(backbone), backbone.facts.logit_scale, concepts, recipe.modality, recipe.seed
    )
    if concepts:
        seek = (
            informants.domain.prompts
            if informants.concept_model
            else lambda texts: task.logit_scale * task.encode_text(texts)
        )
        task = replace(task, by_name=name_directions(concepts, recipe.modality, seek))
    captioner = informants.captioner_used(runtime) if informants.captions else None
    encoder = open_encoder(backbone, runtime, reading)
    views = [View(number, method.flips) for number in range(method.views_for(len(cases), VIEW_BUDGETS[recipe.preset]))]
    sources, digests = [case.source for case in cases], [image.digest for image in images.seen]
    examples = Examples(
        informants.add_to(encoder.encode(sources, views), sources, task.encode_text, runtime, reading),
        np.array(class_numbers((case.label for case in cases), classes, "The training set")),
        images.groups,
        tick_matrix(concepts, [case.concepts for case in cases]),
    )
    head = Head.train(method, task, examples)
    if captioner and not method.needs_captions(head.weights):
        log.info("The captions did not help on held-out images, so the model does without them.")
        captioner, informants = None, replace(informants, captions=None)
    if head.calibration is None:
        log.warning(
            "The probabilities are not calibrated, and a rare class may seldom be named. That takes %d images in each "
            "class that are not of one patient, nor copies of one another.",
            FEWEST_TO_VALIDATE,
        )
    sizes = Counter(case.label for case in cases)
    description = Description(
        backbone=BackboneUsed.of(backbone),
        preprocessing=backbone.facts.preprocessing,
        reading=reading,
        method=method_name(type(method)),
        options=method.model_dump(mode="json"),
        classes=task.classes,
        modality=recipe.modality,
        concepts=tuple(concept.model_copy(update={"passages": ()}) for concept in concepts),  # a corpus can be private
        detectors=traced(concepts, head.detectors, columns),
        concept_model=informants.domain.used if informants.concept_model else None,
        captioner=captioner,
        calibration=head.calibration,
        training=Training(
            images=tuple(sizes[name] for name in classes),
            groups=len(np.unique(examples.groups)),
            ticked_patients_known=all(case.whose for case in cases if case.concepts),
            views=len(views),
            engine=encoder.choice.key,
            seed=int(recipe.seed),
            preset=recipe.preset,
            chosen=head.chosen,
        ),
    )
    return Fitted(Model(description, pack(head, digests), method, backbone, informants), task, examples)


def _knowledge(
    recipe: Recipe, method: Method, listed: Sequence[Concept], cases: Sequence[Case]
) -> tuple[tuple[Concept, ...], Informants]:
    """The concepts to seek, and whom to ask."""
    if not method.reads_concepts():
        if listed or recipe.annotations or recipe.concept_model or recipe.captions:
            log.warning("This method does not read concepts or captions, so those given are not used.")
        return (), Informants()
    if recipe.annotations and not any(case.concepts for case in cases):
        raise WhyscanError(
            f"{recipe.annotations} ticks none of the images that are trained on, and detectors learn from those alone. "
            "Tick some of them."
        )
    concepts = with_ticked(listed, cases) or built_in(recipe.modality if recipe.concepts is None else None)
    if recipe.concept_model and not concepts:
        raise WhyscanError(
            "--concept-model has no concepts to seek. Give --concepts, --annotations or a known --modality."
        )
    if recipe.captions and not method.needs_captions(None):
        raise WhyscanError("With these options the method cannot use captions. Leave out --captions, or head_weight=0.")
    return concepts, Informants(recipe.concept_model, recipe.captions)
