"""An answerer and a set of questions to an evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whyscan.answer.experience import Experience
from whyscan.answer.questions import Questions
from whyscan.api.answer_model import AnswerModel
from whyscan.api.auditing import NothingReadableError, audit_images
from whyscan.api.surveying import Surveyed, images_of
from whyscan.arrays import Array
from whyscan.data.records import TRAIN, Case, Dataset
from whyscan.errors import WhyscanError
from whyscan.evaluate.answers import Answered, AnswerEvaluation, right_answers
from whyscan.images.reading import Reading
from whyscan.settings import Runtime

REWORDING = 0.6  # the cosine from which two questions about one image count as the same


def evaluate_answers(
    model: AnswerModel,
    dataset: Dataset,
    split: str | None,
    runtime: Runtime,
    reading: Reading | None = None,
    *,
    training: Surveyed | None = None,
) -> AnswerEvaluation:
    """By default on the test split, else on the validation split, else on all that there is.

    `training` is the whole training split's images, where the caller has surveyed them already.
    """
    if not dataset.has_questions:
        raise WhyscanError(
            f"The model answers questions, and {dataset.place} has none. Give a table of image, question and answer."
        )
    cases, known = dataset.split(split or dataset.splits[-1]), model.head.experience
    reading, (images, image_of) = reading or model.description.reading, images_of(cases)
    scored = Surveyed.of(images, reading, cache=runtime.cache)
    if not scored.cases:
        raise NothingReadableError(cases[0].split, scored.unreadable)
    if training is None and cases[0].split != TRAIN and TRAIN in dataset.splits:
        training = Surveyed.of(images_of(dataset.split(TRAIN))[0], reading, cache=runtime.cache)
    found = audit_images(set(known.digests), scored, training or scored, cache=runtime.cache)
    rows, vectors = answered(model, cases, runtime, reading)
    reworded = _reworded(known, vectors, [found.originals.get(image, set()) for image in image_of])
    leaked = found.audit.copy_of.keys() | found.audit.same_patient
    rows = [
        replace(row, seen_image=image in leaked, seen_question=seen)
        for row, image, seen in zip(rows, image_of, reworded, strict=True)
    ]
    return AnswerEvaluation(
        split=cases[0].split,
        rows=rows,
        groups=found.groups[image_of],
        grouped_by=dataset.grouped_by(images),
        calibrated=model.head.temperatures is not None,
        reading=reading,
        gaps=found.audit.gaps,
        unreadable=scored.unreadable,
    )


def answered(
    model: AnswerModel, cases: Sequence[Case], runtime: Runtime, reading: Reading | None = None
) -> tuple[list[Answered], Array]:
    """Each question's reply beside the blind one, and each question's vector."""
    texts, known = [case.question for case in cases], model.head.experience
    replies = model.replies([case.source for case in cases], texts, runtime, reading, support=False)
    alone = Questions.encode(np.zeros(1), [0] * len(cases), texts, model.text)
    rows = [
        Answered(case, reply, None if reply.error else blind, right_answers(case, known.numbers))
        for case, reply, blind in zip(cases, replies, model.head.blind(alone), strict=True)
    ]
    return rows, alone.sentences.vectors[alone.sentence]


def _reworded(known: Experience, vectors: Array, originals: Sequence[set[str]]) -> list[bool]:
    asked = defaultdict(list)
    for image, sentence in zip(known.image, known.sentence, strict=True):
        asked[known.digests[image]].append(sentence)
    return [
        any((known.vectors[asked[digest]] @ vector).max() >= REWORDING for digest in digests)
        for vector, digests in zip(vectors, originals, strict=True)
    ]
