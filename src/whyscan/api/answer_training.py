"""A set of questions to a model and its held-out scores: the work of `whyscan train`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from whyscan.answer.description import HeldOut
from whyscan.api.answer_fitting import AnswerRecipe, FittedAnswerer, fit_answerer
from whyscan.api.answer_model import AnswerModel, reply_of
from whyscan.api.answer_scoring import evaluate_answers
from whyscan.api.auditing import NothingReadableError
from whyscan.api.surveying import SurveyedQuestions, images_of
from whyscan.api.training import Selection, score_splits
from whyscan.data.records import TRAIN, Case, Dataset
from whyscan.data.sampling import sample
from whyscan.errors import UnreadableImageError, WhyscanError, count
from whyscan.evaluate.answers import HELD_OUT, Answered, AnswerEvaluation, right_answers
from whyscan.settings import Runtime


@dataclass(frozen=True)
class AnswerOutcome:
    fitted: FittedAnswerer
    evaluations: list[AnswerEvaluation]
    """The test split's comes last, or else the validation split's."""
    unreadable: list[UnreadableImageError]

    @property
    def model(self) -> AnswerModel:
        return self.fitted.model

    @property
    def summary(self) -> str:
        answers, training = self.model.description.answers, self.model.description.training
        questions, images = count(training.questions, "question"), count(training.images, "image")
        return f"{count(len(answers), 'answer')}, from {questions} about {images}"

    def save(self, folder: Path, *, force: bool = False) -> None:
        self.model.save(folder, force=force)
        self.fitted.drop_checkpoints()


def train_answerer(
    dataset: Dataset, recipe: AnswerRecipe, selection: Selection, runtime: Runtime, *, score_test: bool = False
) -> AnswerOutcome:
    """Learns from the training split alone. The test split is scored only on request, so that nobody tunes on it."""
    recipe = replace(recipe, graph=recipe.graph or dataset.graph)
    cases = sample_questions(dataset.split(TRAIN), selection, recipe.seed)
    recipe.prepare(cases, dataset.place)
    asked = SurveyedQuestions.of(cases, recipe.reading, cache=runtime.cache)
    unreadable = list(asked.images.unreadable)
    selection.check_readable(unreadable)
    if not asked.cases:
        raise NothingReadableError(TRAIN, unreadable)
    fitted = fit_answerer(recipe, asked, runtime)
    model, training = fitted.model, asked.images if selection.takes_all else None
    scored, lost_in_scoring = score_splits(
        dataset,
        selection,
        score_test,
        lambda split: evaluate_answers(model, dataset, split, runtime, training=training),
    )
    evaluations = [_held_out(fitted, asked, dataset), *scored] if fitted.held_out else scored
    model.description = model.description.model_copy(update={"held_out": tuple(map(_summary, evaluations))})
    return AnswerOutcome(fitted, evaluations, unreadable + lost_in_scoring)


def sample_questions(cases: Sequence[Case], selection: Selection, seed: int) -> list[Case]:
    """A part of the images, each with all its questions."""
    if selection.shots is not None:
        raise WhyscanError("--shots counts images for each class, and questions have no classes. Use --fraction.")
    kept = {image.source for image in sample(images_of(cases)[0], None, selection.fraction, seed)}
    return [case for case in cases if case.source in kept]


def _held_out(fitted: FittedAnswerer, asked: SurveyedQuestions, dataset: Dataset) -> AnswerEvaluation:
    rows = [
        Answered(
            case := asked.cases[tried.row],
            reply_of(tried.head, tried.ranking),
            tried.blind,
            right_answers(case, tried.head.experience.numbers),
        )
        for tried in fitted.held_out
    ]
    groups = asked.groups[[tried.row for tried in fitted.held_out]]
    grouped_by, reading = dataset.grouped_by(asked.images.cases), fitted.model.description.reading
    return AnswerEvaluation(HELD_OUT, rows, groups, grouped_by, calibrated=True, reading=reading)


def _summary(evaluation: AnswerEvaluation) -> HeldOut:
    scores = evaluation.overall.model_dump(exclude={"n"})
    return HeldOut(title=evaluation.title, grouped_by=evaluation.grouped_by, notes=tuple(evaluation.notes), **scores)
