"""Labelled images to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from whyscan.api.annotating import tick_matrix, traced
from whyscan.api.model import Model, pack
from whyscan.api.recipe import VIEW_BUDGETS, Recipe
from whyscan.api.references import learn_reference
from whyscan.api.surveying import Surveyed
from whyscan.classify.description import Description, Training
from whyscan.classify.head import Head
from whyscan.classify.method import FEWEST_TO_VALIDATE, Task
from whyscan.classify.registry import method_name
from whyscan.data.records import class_numbers
from whyscan.data.ticks import Ticked
from whyscan.encoders.backbone import Backbone, BackboneUsed
from whyscan.encoders.image_encoder import open_encoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import WhyscanError, count
from whyscan.evaluate.leaks import conflicting_copies
from whyscan.images.views import View
from whyscan.knowledge.detectors import name_directions
from whyscan.learn.conformal import FEWEST_FOR_OK
from whyscan.learn.examples import Examples
from whyscan.progress import log
from whyscan.settings import Runtime

MOST_CLASSES = 1000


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
    concepts, informants = recipe.knowledge(method, listed, cases)
    backbone = Backbone.open(str(recipe.backbone))
    task = Task(
        tuple(classes), TextEncoder(backbone), backbone.facts.logit_scale, concepts, recipe.modality, recipe.seed
    )
    if concepts:
        task = replace(task, by_name=name_directions(concepts, recipe.modality, informants.seeker(task)))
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
            "The probabilities are not calibrated, so every verdict is unsure, and a rare class may seldom be named. "
            "That takes %d images in each class that are not of one patient, nor copies of one another.",
            FEWEST_TO_VALIDATE,
        )
    elif not head.calibration.rules_out:
        log.warning("Every verdict will be unsure. To be ok takes %d patients' images in each class.", FEWEST_FOR_OK)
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
    reference = learn_reference(encoder, examples.features, images, examples.labels, task.seed, cache=runtime.cache)
    weights = pack(head, reference, digests, examples.labels)
    return Fitted(Model(description, weights, method, backbone, informants), task, examples)
