"""A model and a data set to an evaluation: the work of `whyscan evaluate`."""

from collections.abc import Callable

import numpy as np

from whyscan.api.auditing import NothingReadableError, audit_images
from whyscan.api.model import Answer, Model
from whyscan.api.surveying import Surveyed
from whyscan.arrays import Array
from whyscan.data.records import TRAIN, Dataset, class_numbers
from whyscan.encoders.features import stacked
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.evaluate.concepts import score_annotated
from whyscan.evaluate.evaluation import Evaluation
from whyscan.evaluate.interventions import Judged
from whyscan.images.reading import Reading
from whyscan.settings import Runtime


def evaluate(
    model: Model,
    dataset: Dataset,
    split: str | None,
    runtime: Runtime,
    reading: Reading | None = None,
    *,
    training: Surveyed | None = None,
) -> Evaluation:
    """By default on the test split, else on the validation split, else on all that there is.

    `training` is the whole training split, where the caller has surveyed it already.
    """
    if dataset.has_questions:
        raise WhyscanError(f"The model is a classifier, and {dataset.place} holds questions. Give labelled images.")
    cases, classes = dataset.split(split or dataset.splits[-1]), model.description.classes
    labels = np.array(class_numbers((case.label for case in cases), classes, dataset.place))
    reading = reading or model.description.reading
    scored = Surveyed.of(cases, reading, cache=runtime.cache, text=True, ray=runtime.ray)
    if not scored.cases:
        raise NothingReadableError(cases[0].split, scored.unreadable)
    if training is None and cases[0].split != TRAIN and TRAIN in dataset.splits:
        training = Surveyed.of(dataset.split(TRAIN), reading, cache=runtime.cache)
    found = audit_images(model.training_digests, scored, training or scored, cache=runtime.cache)
    sources, ticks = [case.source for case in cases], [case.concepts for case in cases]
    answers = list(model.answers(sources, runtime, reading, ticks, with_features=True))
    if not (read := {row: one.features for row, one in enumerate(answers) if isinstance(one, Answer) and one.features}):
        raise NothingReadableError(cases[0].split, [one for one in answers if isinstance(one, UnreadableImageError)])
    concepts = [concept.name for concept in model.description.concepts]

    def rows(part: Callable[[Answer], Array], width: int) -> Array:
        return np.array([part(one) if isinstance(one, Answer) else np.full(width, np.nan) for one in answers])

    right = [
        isinstance(one, Answer) and one.judgement.logits.argmax() == label
        for one, label in zip(answers, labels, strict=True)
    ]
    seen = rows(lambda one: one.concepts.ticks, len(concepts)), rows(lambda one: one.concepts.detected, len(concepts))
    return Evaluation(
        split=cases[0].split,
        classes=classes,
        cases=cases,
        labels=labels,
        judgements=[one.unaided if isinstance(one, Answer) else None for one in answers],
        judged=[Judged(model.head, np.array(list(read)), stacked(list(read.values())))],
        reading=reading,
        slices=[answer.slice if isinstance(answer, Answer) else None for answer in answers],
        groups=found.groups,
        grouped_by=dataset.grouped_by(cases),
        audit=found.audit,
        unreadable=[answer for answer in answers if isinstance(answer, UnreadableImageError)],
        annotated=score_annotated(concepts, *seen, np.array(right)),
    )
