"""Training a head, and calibrating it on questions about patients that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from whyscan.answer.description import Temperatures
from whyscan.answer.head import MOST_RANKED, Head, Ranking
from whyscan.answer.method import AnswerMethod, Task
from whyscan.answer.questions import Questions
from whyscan.arrays import Array
from whyscan.data.wording import answer_key
from whyscan.learn.calibration import fit_top_temperature, probabilities
from whyscan.learn.folds import group_folds
from whyscan.progress import log

FOLDS, FINE_TUNING_FOLDS = 5, 10
ENOUGH_HELD_OUT = 500  # questions
FEWEST_GROUPS = 5
HOPELESS = 0.05  # is added to a probability, so that the questions that no variant gets near have little say
FEWEST_TO_SPARE = 300  # questions. A model that is fitted once never learns from those that are held out


@dataclass(frozen=True)
class Tried:
    """A training question, answered by a head that has seen nothing of its group."""

    row: int
    truth: str
    head: Head
    """Without its weights."""
    ranking: Ranking
    blind: str

    @property
    def place(self) -> int | None:
        """Of the true answer in the ranking."""
        number = self.head.experience.numbers.get(answer_key(self.truth))
        name = None if number is None else self.head.experience.answers[number]
        return self.ranking.answers.index(name) if name in self.ranking.answers else None


def train_head(
    method: AnswerMethod, task: Task, questions: Questions, answers: Sequence[str], groups: Array
) -> tuple[Head, list[Tried]]:
    """Also returns the held-out questions. None had a say in the settings that it was tried with."""
    variants, head = method.variants(), None
    tried: list[list[Tried]] = [[] for _ in variants]
    for kept, out in _splits(method, groups, task.seed):
        log.info("Training without %d of %d questions, to calibrate on them.", out.sum(), len(out))
        head = Head.fit(method, task, questions[kept], [answers[row] for row in np.flatnonzero(kept).tolist()])
        rows, blind = np.flatnonzero(out).tolist(), head.blind(questions[out])
        for variant, own in zip(variants, tried, strict=True):
            rankings, light = (
                replace(head, method=variant).rank(questions[out]),
                replace(head, method=variant, weights={}),
            )
            own += [
                Tried(row, answers[row], light, ranking, guess)
                for row, ranking, guess in zip(rows, rankings, blind, strict=True)
            ]
        if method.folds is None and len(tried[0]) >= ENOUGH_HELD_OUT:
            break
    best, temperatures = _choose(variants, tried)
    if head is None or not method.fine_tunes:
        log.info("Training on all %d questions.", len(answers))
        head = Head.fit(variants[best], task, questions, answers)
    return replace(head, temperatures=temperatures), _crossed(variants, tried, groups)


def _crossed(variants: Sequence[AnswerMethod], tried: list[list[Tried]], groups: Array) -> list[Tried]:
    """Each half of the groups, with the settings that the other half would choose."""
    half = np.unique(groups[[one.row for one in tried[0]]], return_inverse=True)[1] % 2
    found = []
    for side in (0, 1):
        best, temperatures = _choose(variants, [list(compress(own, half != side)) for own in tried])
        found += [
            replace(one, head=replace(one.head, temperatures=temperatures))
            for one in compress(tried[best], half == side)
        ]
    return sorted(found, key=lambda one: one.row)


def _choose(variants: Sequence[AnswerMethod], tried: list[list[Tried]]) -> tuple[int, Temperatures | None]:
    """The variant under which the true answers are most probable, and its temperatures."""
    if not tried[0]:
        return 0, None
    found = []
    for variant, own in zip(variants, tried, strict=True):
        closed, other = (
            _calibrate(variant, [one for one in own if one.ranking.familiar and one.ranking.closed == c])
            for c in (True, False)
        )
        found.append((closed[1] + other[1], Temperatures(closed=closed[0], open=other[0])))
    best = int(np.argmax([fit for fit, _ in found]))
    return best, found[best][1]


def _calibrate(method: AnswerMethod, tried: list[Tried]) -> tuple[float, float]:
    """The temperature, and the sum of the true answers' log-probabilities."""
    scores, places = np.full((len(tried), MOST_RANKED + 1), -np.inf), [one.place for one in tried]
    for row, one in zip(scores, tried, strict=True):
        row[: len(one.ranking.scores)] = one.ranking.scores
    temperature = fit_top_temperature(scores, np.array([place == 0 for place in places], bool), method.temperature)
    chances = [
        0 if place is None else row[place]
        for row, place in zip(probabilities(scores, temperature), places, strict=True)
    ]
    return temperature, float(np.log(np.add(chances, HOPELESS)).sum())


def _splits(method: AnswerMethod, groups: Array, seed: int) -> list[tuple[Array, Array]]:
    if len(np.unique(groups)) < FEWEST_GROUPS or method.folds == 0:
        return []
    if method.fine_tunes and method.folds is None and len(groups) < FEWEST_TO_SPARE:
        return []
    folds = group_folds(np.zeros(len(groups), int), groups, FINE_TUNING_FOLDS if method.fine_tunes else FOLDS, seed)
    # The first fold gets the largest group, which may be most of the data.
    return list(islice(reversed(list(folds)), 1 if method.fine_tunes else method.folds))
