"""What each fit is trained and scored on. Every method gets the same."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Integral, Real

import numpy as np

from whyscan.api.answer_training import sample_questions
from whyscan.api.surveying import Surveyed, SurveyedQuestions
from whyscan.api.training import Selection
from whyscan.arrays import Array
from whyscan.data.records import TEST, TRAIN, Case, Dataset, split_named
from whyscan.data.sampling import sample
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.evaluate.comparison import Amount, Result
from whyscan.evaluate.cross_validation import FOLDS
from whyscan.evaluate.evaluation import CROSS_VALIDATED
from whyscan.images.reading import Reading
from whyscan.learn.folds import group_folds

MOST_SEEDS = 100


@dataclass(frozen=True)
class Plan:
    shots: Sequence[int] = ()
    fractions: Sequence[float] = ()
    seeds: int = 3
    split: str | None = None
    limit: int | None = None
    """The most cases to score."""
    skip_unreadable: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.seeds, Integral) and 1 <= self.seeds <= MOST_SEEDS):
            raise WhyscanError(f"--seeds is how many seeds to run, not {self.seeds!r}. Give 1 to {MOST_SEEDS}.")
        if self.limit is not None and not (isinstance(self.limit, Integral) and self.limit >= 1):
            raise WhyscanError(f"--limit is how many cases to score, not {self.limit!r}. Give 1 or more.")
        for name, values, kind in (("shots", self.shots, Integral), ("fractions", self.fractions, Real)):
            if not all(isinstance(value, kind) for value in values):
                raise WhyscanError(f"The {name} are {values!r}. Give a list of numbers.")

    @property
    def amounts(self) -> list[Amount]:
        asked = [Amount(int(shots), None) for shots in self.shots]
        return list(dict.fromkeys(asked + [Amount(None, float(part)) for part in self.fractions])) or [
            Amount(None, 1.0)
        ]


@dataclass(frozen=True, eq=False)
class Trial:
    amount: Amount
    seed: int
    training: Sequence[Case]
    scored: Sequence[Case]


@dataclass(frozen=True)
class Run:
    """One method in one trial, before it starts."""

    key: str | None
    seconds: float
    """An estimate, without the encoding."""
    start: Callable[[], Result]
    settings_tried: int
    views: int = 1
    caveats: Sequence[str] = ()
    through_backbone: bool = False


@dataclass(frozen=True)
class Trials:
    split: str
    each: Sequence[Trial]
    """Where there is no split to score, a seed has one for each fold."""
    unreadable: Sequence[UnreadableImageError] = ()


def plan_trials(dataset: Dataset, plan: Plan, first_seed: int, reading: Reading, *, cache: bool) -> Trials:
    """A sample is the one that `train` draws with the same seed."""
    training, split = dataset.split(TRAIN), plan.split or dataset.splits[-1]
    seeds = range(int(first_seed), int(first_seed) + plan.seeds)
    if split_named(split) != TRAIN:
        scored = dataset.split(split)
        if plan.limit and plan.limit < len(scored):
            scored = [scored[place] for place in sorted(random.Random(0).sample(range(len(scored)), plan.limit))]
        pairs = [(amount, seed) for amount in plan.amounts for seed in seeds]
        return Trials(scored[0].split, [Trial(*pair, _sample(training, *pair), scored) for pair in pairs])
    if plan.limit:
        raise WhyscanError("--limit is for a validation or test split. Cross-validation scores all: leave it out.")
    read = (SurveyedQuestions if dataset.has_questions else Surveyed).of(training, reading, cache=cache)
    unreadable = (read.images if isinstance(read, SurveyedQuestions) else read).unreadable
    Selection(skip_unreadable=plan.skip_unreadable).check_readable(unreadable)
    folds = {seed: _folds(read.cases, read.groups, seed) for seed in seeds}
    try:
        trials = [
            Trial(amount, seed, _sample(kept, amount, seed), out)
            for amount in plan.amounts
            for seed in seeds
            for kept, out in folds[seed]
        ]
    except WhyscanError as error:
        raise WhyscanError(f"{error} Cross-validation holds out a fifth of the images.") from error
    return Trials(CROSS_VALIDATED, trials, unreadable)


def _sample(cases: Sequence[Case], amount: Amount, seed: int) -> list[Case]:
    return sample_questions(cases, Selection(*amount), seed) if cases[0].asked else sample(cases, *amount, seed)


def _folds(cases: Sequence[Case], groups: Array, seed: int) -> list[tuple[list[Case], list[Case]]]:
    labels = np.unique(["" if case.asked else case.label for case in cases], return_inverse=True)[1]
    folds = list(group_folds(labels, groups, FOLDS, seed)) if cases else []
    if not folds or any(len(np.unique(labels[kept])) <= labels.max() for kept, _ in folds):
        raise WhyscanError(
            "There is no split to score on, and too few images of different patients to cross-validate. "
            "Add images, or a test split."
        )
    return [
        (list(compress(cases, kept)), [replace(case, split=TEST) for case in compress(cases, out)])
        for kept, out in folds
    ]
