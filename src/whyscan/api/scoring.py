"""A model and a data set to an evaluation: the work of `whyscan evaluate`."""

import numpy as np

from whyscan.api.model import Answer, Model
from whyscan.api.surveying import Surveyed
from whyscan.arrays import Array
from whyscan.data.copies import find_copies
from whyscan.data.groups import join
from whyscan.data.records import TRAIN, Case, Dataset, class_numbers
from whyscan.data.survey import Seen, recall
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.evaluate.evaluation import Audit, Evaluation
from whyscan.evaluate.leaks import find_leaks
from whyscan.evaluate.shortcuts import find_shortcut
from whyscan.images.reading import Reading
from whyscan.settings import Runtime


class NothingReadableError(WhyscanError):
    def __init__(self, split: str, unreadable: list[UnreadableImageError]) -> None:
        super().__init__(f"No {split} image can be read. The first: {unreadable[0]}.")
        self.unreadable = unreadable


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
    cases, classes = dataset.split(split or dataset.splits[-1]), model.description.classes
    labels = np.array(class_numbers((case.label for case in cases), classes, dataset.place))
    reading = reading or model.description.reading
    scored = Surveyed.of(cases, reading, cache=runtime.cache, text=True)
    if not scored.cases:
        raise NothingReadableError(cases[0].split, scored.unreadable)
    if training is None and cases[0].split != TRAIN and TRAIN in dataset.splits:
        training = Surveyed.of(dataset.split(TRAIN), reading, cache=runtime.cache)
    audit, found_groups = _audit(model, scored, training or scored, cache=runtime.cache)
    groups = -1 - np.arange(len(cases))  # an unreadable image is a group of its own
    groups[scored.places] = found_groups
    answers = list(model.answers([case.source for case in cases], runtime, reading))
    blank = np.full(len(classes), np.nan)
    return Evaluation(
        split=cases[0].split,
        classes=classes,
        cases=cases,
        labels=labels,
        probabilities=np.array([answer.probabilities if isinstance(answer, Answer) else blank for answer in answers]),
        slices=[answer.slice if isinstance(answer, Answer) else None for answer in answers],
        groups=groups,
        grouped_by=dataset.grouped_by(cases),
        calibrated=model.head.calibration is not None,
        audit=audit,
        unreadable=[answer for answer in answers if isinstance(answer, UnreadableImageError)],
    )


def _audit(model: Model, scored: Surveyed, training: Surveyed, *, cache: bool) -> tuple[Audit, Array]:
    """Also returns each scored image's group."""
    digests = model.training_digests
    trained, unnamed = _training_images(digests, training, cache=cache)
    named = [*scored.cases, *(case for case, _ in trained)]
    seen, size = [*scored.seen, *(image for _, image in trained), *unnamed], len(scored.cases)
    patients = [case.whose for case in named] + [None] * len(unnamed)
    copies = find_copies(seen, [case.patient for case in named] + [None] * len(unnamed))
    leaks = find_leaks(copies, patients, np.arange(len(seen)) >= size)
    groups = join(patients, copies.family.tolist())

    places = scored.places
    trained_on = frozenset(places[index] for index, image in enumerate(scored.seen) if image.digest in digests)
    found = {places[index]: str(named[of].source) if of < len(named) else None for index, of in leaks.copy_of.items()}
    # A shortcut is learnt in training, so its images count too. Each counts once.
    once = [index for index in range(len(named)) if index < size or named[index].split != named[0].split]
    audit = Audit(
        trained_on=trained_on,
        copy_of=dict.fromkeys(trained_on) | found,
        same_patient=frozenset(places[index] for index in leaks.same_patient),
        uncompared=len(digests - {image.digest for image in seen}),
        with_text=[places[index] for index, image in enumerate(scored.seen) if image.has_text],
        shortcut=find_shortcut([seen[i].acquisition for i in once], [named[i].label for i in once], groups[once]),
    )
    return audit, groups[:size]


def _training_images(digests: set[str], pool: Surveyed, *, cache: bool) -> tuple[list[tuple[Case, Seen]], list[Seen]]:
    """A model holds only their hashes. They are looked for in `pool`, and then in the cache."""
    found = [(case, image) for case, image in zip(pool.cases, pool.seen, strict=True) if image.digest in digests]
    missing = sorted(digests - {image.digest for _, image in found})
    return found, recall(missing) if cache else []
