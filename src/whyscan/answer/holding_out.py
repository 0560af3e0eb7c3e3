"""Training a head, and calibrating it on questions about patients that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from whyscan.answer.description import Temperatures
from whyscan.answer.head import MOST_RANKED, Head, Ranking
from whyscan.answer.method import AnswerMethod, Task
from whyscan.answer.questions import Questions
from whyscan.arrays import Array
from whyscan.data.wording import answer_key
from whyscan.learn.calibration import fit_top_temperature
from whyscan.learn.folds import group_folds
from whyscan.progress import log

FOLDS, FINE_TUNING_FOLDS = 5, 10
ENOUGH_HELD_OUT = 500  # questions
FEWEST_GROUPS = 5
FEWEST_TO_SPARE = 300  # questions. A model that is fitted once never learns from those that are held out


@dataclass(frozen=True)
class Fold:
    rows: Array
    head: Head
    """It has seen no group of these rows. Its weights are dropped."""
    rankings: list[Ranking]


def train_head(
    method: AnswerMethod, task: Task, questions: Questions, answers: Sequence[str], groups: Array
) -> tuple[Head, list[Fold]]:
    """Nothing but the temperatures is chosen on the folds, so their answers give an honest score."""
    folds: list[Fold] = []
    head = None
    for kept, out in _splits(method, groups, task.seed):
        log.info("Training without %d of %d questions, to calibrate on them.", out.sum(), len(out))
        head = Head.fit(method, task, questions[kept], [answers[row] for row in np.flatnonzero(kept).tolist()])
        folds.append(Fold(np.flatnonzero(out), replace(head, weights={}), head.rank(questions[out])))
        if method.folds is None and sum(len(fold.rows) for fold in folds) >= ENOUGH_HELD_OUT:
            break
    if head is None or not method.fine_tunes:
        log.info("Training on all %d questions.", len(answers))
        head = Head.fit(method, task, questions, answers)
    if not folds:
        return head, folds
    held_out = [pair for fold in folds for pair in zip(fold.rankings, fold.rows, strict=True) if pair[0].familiar]
    closed, other = (
        [(ranking, answers[row]) for ranking, row in held_out if ranking.closed == c] for c in (True, False)
    )
    temperatures = Temperatures(closed=_temperature(method, closed), open=_temperature(method, other))
    folds = [replace(fold, head=replace(fold.head, temperatures=temperatures)) for fold in folds]
    return replace(head, temperatures=temperatures), folds


def _splits(method: AnswerMethod, groups: Array, seed: int) -> list[tuple[Array, Array]]:
    if len(np.unique(groups)) < FEWEST_GROUPS or method.folds == 0:
        return []
    if method.fine_tunes and method.folds is None and len(groups) < FEWEST_TO_SPARE:
        return []
    folds = group_folds(np.zeros(len(groups), int), groups, FINE_TUNING_FOLDS if method.fine_tunes else FOLDS, seed)
    # The first fold gets the largest group, which may be most of the data.
    return list(islice(reversed(list(folds)), 1 if method.fine_tunes else method.folds))


def _temperature(method: AnswerMethod, held_out: list[tuple[Ranking, str]]) -> float:
    scores = np.full((len(held_out), MOST_RANKED + 1), -np.inf)
    for row, (ranking, _) in zip(scores, held_out, strict=True):
        row[: len(ranking.scores)] = ranking.scores
    right = np.array([answer_key(ranking.answers[0]) == answer_key(truth) for ranking, truth in held_out], bool)
    return fit_top_temperature(scores, right, method.temperature)
