"""A data set to a model and its held-out scores: the work of `whyscan train`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyscan.api.fitting import Fitted, Recipe, check_classes, fit
from whyscan.api.model import Model
from whyscan.api.scoring import evaluate
from whyscan.classify.description import HeldOut
from whyscan.data.records import TEST, TRAIN, VAL, Case, Dataset, class_numbers
from whyscan.data.sampling import sample
from whyscan.data.survey import Seen, survey
from whyscan.errors import UnreadableImageError, WhyscanError, count, some
from whyscan.evaluate.cross_validation import out_of_fold
from whyscan.evaluate.evaluation import CROSS_VALIDATED, Evaluation
from whyscan.progress import log
from whyscan.settings import Runtime


@dataclass(frozen=True)
class Selection:
    """Which of the training images to use."""

    shots: int | None = None
    fraction: float | None = None
    skip_unreadable: bool = False


@dataclass(frozen=True)
class Outcome:
    model: Model
    evaluations: list[Evaluation]
    """The one that says most about new images comes last."""
    skipped: list[UnreadableImageError]


def train(
    dataset: Dataset, recipe: Recipe, selection: Selection, runtime: Runtime, *, score_test: bool = False
) -> Outcome:
    """Learns from the training split alone. The test split is scored only on request, so that nobody tunes on it."""
    cases = dataset.split(TRAIN)
    classes = sorted({case.label for case in cases})
    check_classes(classes, dataset.place)
    class_numbers((case.label for case in dataset.cases), classes, dataset.place)
    recipe.prepare(classes)
    cases = sample(cases, selection.shots, selection.fraction, recipe.seed)
    cases, seen, skipped = readable(cases, runtime, skip=selection.skip_unreadable)
    fitted = fit(recipe, classes, cases, seen, runtime)
    model = fitted.model

    evaluations = []
    if VAL in dataset.splits and selection.shots is None and selection.fraction is None:
        evaluations.append(evaluate(model, dataset, VAL, runtime))
    if TEST not in dataset.splits:
        evaluations += _cross_validate(fitted, cases)
    elif score_test:
        evaluations.append(evaluate(model, dataset, TEST, runtime))
    model.description = model.description.model_copy(update={"held_out": tuple(map(_summary, evaluations))})
    return Outcome(model, evaluations, skipped)


def readable(
    cases: Sequence[Case], runtime: Runtime, *, skip: bool
) -> tuple[list[Case], list[Seen], list[UnreadableImageError]]:
    """The cases that can be read, what was seen of each, and the rest."""
    results = survey([case.source for case in cases], cache=runtime.cache)
    errors = [result for result in results if isinstance(result, UnreadableImageError)]
    if errors and not skip:
        listed = "".join(f"\n  {error}" for error in errors)
        raise WhyscanError(
            f"{count(len(errors), 'training image')} cannot be read:{listed}\n"
            "Mend or remove them, or train without them with --skip-unreadable."
        )
    kept = [case for case, result in zip(cases, results, strict=True) if isinstance(result, Seen)]
    if lost := sorted({case.label for case in cases} - {case.label for case in kept}):
        raise WhyscanError(f"No training image of the class {some(lost)} can be read. The first bad file: {errors[0]}.")
    return kept, [result for result in results if isinstance(result, Seen)], errors


def _cross_validate(fitted: Fitted, cases: Sequence[Case]) -> list[Evaluation]:
    head, examples = fitted.model.head, fitted.examples
    found = out_of_fold(head.method, head.task, examples)
    if found is None:
        log.warning("There is no cross-validated score: a class has too few images of different patients.")
        return []
    probabilities, calibrated = found
    unseen = np.zeros(len(cases), bool)
    classes = head.task.classes
    return [
        Evaluation(CROSS_VALIDATED, classes, cases, examples.labels, probabilities, examples.groups, unseen, calibrated)
    ]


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
