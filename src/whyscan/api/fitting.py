"""Labelled images to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from whyscan.api.annotating import traced
from whyscan.api.lessons import Lesson, Workshop
from whyscan.api.model import Model, pack
from whyscan.api.recipe import Recipe
from whyscan.api.references import learn_reference
from whyscan.api.surveying import Surveyed
from whyscan.classify.description import Description, Training
from whyscan.classify.head import Head
from whyscan.classify.method import FEWEST_TO_VALIDATE, FOLDS, Task
from whyscan.classify.registry import method_name
from whyscan.data.ticks import Ticked
from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.summaries import Textures
from whyscan.errors import WhyscanError, count
from whyscan.evaluate.leaks import conflicting_copies
from whyscan.learn.conformal import FEWEST_FOR_OK
from whyscan.learn.cost import Passes, duration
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
    recipe: Recipe,
    classes: Sequence[str],
    images: Surveyed,
    runtime: Runtime,
    columns: Sequence[Ticked] = (),
    *,
    again: int = 0,
) -> Fitted:
    """The readable `images` hold each of `classes`. `columns` are where their ticks came from.

    `again` is how many more times the caller will train, for the word on how long it takes.
    """
    cases = images.cases
    if conflicts := conflicting_copies(images.copies, [case.label for case in cases]):
        log.warning(
            "Copies of %s have conflicting labels. `whyscan check` lists them.", count(len(conflicts), "training image")
        )
    recipe.prepare(classes)  # to refuse a mistake before the backbone is fetched
    lesson = Lesson.of(recipe, classes, images, Workshop(recipe.backbone, runtime))
    method, task, informants, backbone = lesson.method, lesson.task, lesson.informants, lesson.workshop.backbone
    _say_if_slow(lesson, 1 + again)
    captioner = informants.captioner_used(runtime) if informants.captions else None
    examples, concepts, encoder = lesson.examples(), task.concepts, lesson.encoder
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
        reading=lesson.reading,
        method=method_name(type(method)),
        options=method.model_dump(mode="json"),
        classes=task.classes,
        modality=recipe.modality,
        concepts=tuple(concept.model_copy(update={"passages": ()}) for concept in concepts),  # a corpus can be private
        detectors=traced(concepts, head.detectors, columns),
        concept_model=informants.domain.used if informants.concept_model else None,
        captioner=captioner,
        calibration=head.calibration,
        reads_upper_layers=head.reads_upper_layers,
        training=Training(
            images=tuple(sizes[name] for name in classes),
            groups=len(np.unique(examples.groups)),
            ticked_patients_known=all(case.whose for case in cases if case.concepts),
            views=examples.views,
            engine=encoder.choice.key,
            seed=int(recipe.seed),
            preset=recipe.preset,
            chosen=head.chosen,
        ),
    )
    reference = learn_reference(encoder, examples.features, images, examples.labels, task.seed, cache=runtime.cache)
    assert isinstance(encoder.summary, Textures)
    weights = pack(head, reference, encoder.summary, [image.digest for image in images.seen], examples.labels)
    return Fitted(Model(description, weights, method, backbone, informants), task, examples)


def _say_if_slow(lesson: Lesson, trainings: int) -> None:
    work, facts, device = lesson.method.work(lesson.job), lesson.workshop.backbone.facts, lesson.workshop.device
    if work.learnt == Passes():
        return
    fits, each = trainings * (1 + FOLDS), work.predicted.seconds(facts, device)
    log.info(
        "This method learns through the backbone. With its calibration, that takes up to about %s on this %s.%s",
        duration(fits * work.fit_seconds(facts, device) + trainings * lesson.job.rows * each),
        device.upper(),
        f" It then needs about {duration(each)} more for each new image." * bool(each),
    )
