"""A data set to a model and its held-out scores: the work of `whyscan train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from whyscan.api.annotating import annotate, images_folder
from whyscan.api.auditing import NothingReadableError
from whyscan.api.fitting import Fitted, check_classes, fit
from whyscan.api.model import Model
from whyscan.api.recipe import Recipe
from whyscan.api.scoring import evaluate
from whyscan.api.surveying import Surveyed
from whyscan.classify.description import HeldOut
from whyscan.data.records import TEST, TRAIN, VAL, Dataset, class_numbers
from whyscan.data.sampling import sample
from whyscan.data.ticks import Ticked
from whyscan.errors import UnreadableImageError, WhyscanError, count, some
from whyscan.evaluate.answers import AnswerEvaluation
from whyscan.evaluate.cross_validation import FOLDS, judgements, out_of_fold
from whyscan.evaluate.evaluation import CROSS_VALIDATED, Audit, Evaluation
from whyscan.progress import log
from whyscan.settings import Runtime


@dataclass(frozen=True)
class Selection:
    """Which of the training images to use."""

    shots: int | None = None
    fraction: float | None = None
    skip_unreadable: bool = False

    @property
    def takes_all(self) -> bool:
        return self.shots is None and self.fraction is None

    def check_readable(self, errors: list[UnreadableImageError]) -> None:
        if errors and not self.skip_unreadable:
            listed = "".join(f"\n  {error}" for error in errors)
            raise WhyscanError(
                f"{count(len(errors), 'training image')} cannot be read:{listed}\n"
                "Mend or remove them, or train without them with --skip-unreadable."
            )


@dataclass(frozen=True)
class Outcome:
    model: Model
    evaluations: list[Evaluation]
    """The one that says most about new images comes last."""
    unreadable: list[UnreadableImageError]

    @property
    def summary(self) -> str:
        said = self.model.description
        return f"{count(len(said.classes), 'class')}, from {count(sum(said.training.images), 'image')}"

    def save(self, folder: Path, *, force: bool = False) -> None:
        self.model.save(folder, force=force)


def train(
    dataset: Dataset, recipe: Recipe, selection: Selection, runtime: Runtime, *, score_test: bool = False
) -> Outcome:
    """Learns from the training split alone. The test split is scored only on request, so that nobody tunes on it."""
    dataset, classes, columns = ready_to_train(dataset, recipe)
    cases = sample(dataset.split(TRAIN), selection.shots, selection.fraction, recipe.seed)
    images = Surveyed.of(cases, recipe.reading, cache=runtime.cache, text=TEST not in dataset.splits, ray=runtime.ray)
    unreadable = [*dataset.unreadable, *images.unreadable]
    selection.check_readable(unreadable)
    check_each_class_is_read(classes, images)
    fitted = fit(recipe, classes, images, runtime, columns, again=FOLDS * (TEST not in dataset.splits))
    model = fitted.model

    training = images if selection.takes_all else None
    evaluations, lost_in_scoring = score_splits(
        dataset, selection, score_test, lambda split: evaluate(model, dataset, split, runtime, training=training)
    )
    unreadable += lost_in_scoring
    if TEST not in dataset.splits:
        evaluations += _cross_validate(fitted, images, dataset)
    model.description = model.description.model_copy(update={"held_out": tuple(map(_summary, evaluations))})
    return Outcome(model, evaluations, unreadable)


def ready_to_train(dataset: Dataset, recipe: Recipe) -> tuple[Dataset, list[str], list[Ticked]]:
    """The data with its ticks, its classes, and the columns that the ticks came from. No image is decoded yet."""
    annotated, columns = annotate(dataset.cases, recipe.annotations, recipe.reading, images_folder(dataset))
    dataset = replace(dataset, cases=annotated)
    classes = sorted({case.label for case in dataset.split(TRAIN)})
    check_classes(classes, dataset.place)
    class_numbers((case.label for case in dataset.cases), classes, dataset.place)
    recipe.prepare(classes)
    return dataset, classes, columns


def check_each_class_is_read(classes: Sequence[str], images: Surveyed) -> None:
    if lost := sorted(set(classes) - {case.label for case in images.cases}):
        raise WhyscanError(
            f"No training image of the class {some(lost)} can be read. The first bad file: {images.unreadable[0]}."
        )


def score_splits[E: (Evaluation, AnswerEvaluation)](
    dataset: Dataset, selection: Selection, score_test: bool, score: Callable[[str], E]
) -> tuple[list[E], list[UnreadableImageError]]:
    """The validation split, unless only a sample of the labels may be used, and on request the test split."""
    evaluations: list[E] = []
    unreadable: list[UnreadableImageError] = []
    for split in filter({VAL: selection.takes_all, TEST: score_test}.get, dataset.splits):
        try:
            evaluations.append(score(split))
            unreadable += evaluations[-1].unreadable
        except NothingReadableError as error:  # that must not cost the model
            unreadable += error.unreadable
    return evaluations, unreadable


def _cross_validate(fitted: Fitted, images: Surveyed, dataset: Dataset) -> list[Evaluation]:
    head, examples = fitted.model.head, fitted.examples
    found = out_of_fold(head.method, fitted.task, examples)
    if found is None:
        log.warning("There is no cross-validated score: a class has too few images of different patients.")
        return []
    with_text = [index for index, image in enumerate(images.seen) if image.has_text]
    evaluation = Evaluation(
        split=CROSS_VALIDATED,
        classes=head.task.classes,
        cases=images.cases,
        labels=examples.labels,
        judgements=judgements(found),
        judged=found,
        reading=fitted.model.description.reading,
        slices=[image.slice for image in images.seen],
        groups=examples.groups,
        grouped_by=dataset.grouped_by(images.cases),
        audit=Audit(with_text=with_text, shortcut=images.shortcut()),
    )
    return [evaluation]


def _summary(evaluation: Evaluation) -> HeldOut:
    scores = evaluation.scores
    return HeldOut(
        title=evaluation.title,
        grouped_by=evaluation.grouped_by,
        accuracy=scores.accuracy,
        accuracy_interval=scores.accuracy_interval,
        majority_accuracy=scores.majority_accuracy,
        notes=tuple(evaluation.notes),
    )
