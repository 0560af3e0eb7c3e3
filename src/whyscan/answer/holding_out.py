"""Training a head, and calibrating it on questions about patients that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from whyscan.answer.calibration import Tried, calibrate
from whyscan.answer.description import Temperatures
from whyscan.answer.head import Head
from whyscan.answer.method import AnswerMethod, Task
from whyscan.answer.questions import Questions
from whyscan.arrays import Array
from whyscan.learn.folds import group_folds
from whyscan.progress import log

FOLDS, FINE_TUNING_FOLDS = 5, 10
ENOUGH_HELD_OUT = 500  # questions
FEWEST_GROUPS = 5
FEWEST_TO_SPARE = 300  # questions. A model that is fitted once never learns from those that are held out


def train_head(
    method: AnswerMethod, task: Task, questions: Questions, answers: Sequence[str], groups: Array
) -> tuple[Head, list[Tried]]:
    """Also returns the held-out questions. None had a say in the settings that it was tried with."""
    variants, head = method.variants(), None
    tried: list[list[Tried]] = [[] for _ in variants]
    for kept, out in _splits(method, groups, task.seed):
        log.info("Training without %d of %d questions, to calibrate on them.", out.sum(), len(out))
        head = Head.fit(method, task, questions[kept], [answers[row] for row in np.flatnonzero(kept).tolist()])
        head = head.knowing(questions[kept], groups[kept], task.seed)
        rows, unseen = np.flatnonzero(out).tolist(), questions[out]
        blind = head.blind(unseen)
        for variant, own in zip(variants, tried, strict=True):
            rankings = replace(head, method=variant).rank(unseen)
            light = replace(head, method=variant, weights={}, familiarity={})
            own += [
                Tried(row, int(questions.image[row]), answers[row], light, ranking, guess)
                for row, ranking, guess in zip(rows, rankings, blind, strict=True)
            ]
        if method.folds is None and len(tried[0]) >= ENOUGH_HELD_OUT:
            break
    best, temperatures = _choose(variants, tried)
    if head is None or not method.fine_tunes:
        log.info("Training on all %d questions.", len(answers))
        head = Head.fit(variants[best], task, questions, answers).knowing(questions, groups, task.seed)
    return replace(head, temperatures=temperatures), _crossed(variants, tried, groups)


def fits_for(method: AnswerMethod, questions: int) -> int:
    """How many `train_head` makes, at most."""
    folds = min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / questions)) if method.folds is None else method.folds
    return 1 if method.fine_tunes else 1 + folds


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
    found = list(map(calibrate, variants, tried, strict=True))
    best = int(np.argmax([fit for _, fit in found]))
    return best, found[best][0]


def _splits(method: AnswerMethod, groups: Array, seed: int) -> list[tuple[Array, Array]]:
    if len(np.unique(groups)) < FEWEST_GROUPS or method.folds == 0:
        return []
    if method.fine_tunes and method.folds is None and len(groups) < FEWEST_TO_SPARE:
        return []
    folds = group_folds(np.zeros(len(groups), int), groups, FINE_TUNING_FOLDS if method.fine_tunes else FOLDS, seed)
    # The first fold gets the largest group, which may be most of the data.
    return list(islice(reversed(list(folds)), 1 if method.fine_tunes else method.folds))
