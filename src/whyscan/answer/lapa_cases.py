"""The default: `w * LaPA's probability + (1 - w) * sum_i alpha_i k(x, x_i)`, over the training questions."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from whyscan.answer.kernel import Cases, Pairs, Support, fit_cases
from whyscan.answer.lapa import Lapa
from whyscan.answer.method import Scorer, Task
from whyscan.answer.questions import Questions
from whyscan.answer.space import ImageSpace
from whyscan.arrays import Array, Weights, part, under

MOST_SUPPORT = 3
HEAD_WEIGHTS = (0.2, 0.0, 0.4)


class LapaCases(Lapa, frozen=True):
    head_weight: float | None = Field(None, ge=0, lt=1)
    """`w`. By default it is chosen on held-out questions. At 0 no network is trained."""
    penalty: float = Field(0.003, ge=1e-4)

    temperature: ClassVar[float] = 0.25
    unsupported: ClassVar[float] = 0.0

    def fit(self, task: Task, questions: Questions, labels: Array, answers: Sequence[str]) -> Weights:
        space = ImageSpace.fit(questions.features)
        points = space.place(questions.features)
        cases = fit_cases(
            questions.sentences.vectors, points, questions.sentence, questions.image, labels, self.penalty
        )
        head = super().fit(task, questions, labels, answers) if self.head_weight != 0 else under("space", vars(space))
        return head | under("cases", cases)

    def scorer(self, weights: Weights, device: str) -> CaseScorer:
        return CaseScorer(weights, super().scorer(weights, device) if self.head_weight else None, self.head_weight or 0)

    def multiplications(self, questions: int) -> float:
        return super().multiplications(questions) * (self.head_weight != 0) + questions * min(questions, 6000) * 5000

    def variants(self) -> Sequence[Self]:
        wanted = HEAD_WEIGHTS if self.head_weight is None else [self.head_weight]
        return [self.model_copy(update={"head_weight": weight}) for weight in wanted]


class CaseScorer(Scorer):
    def __init__(self, weights: Weights, head: Scorer | None, head_weight: float) -> None:
        self.space, self.cases = ImageSpace(**part("space", weights)), Cases(part("cases", weights))
        self.head, self.head_weight = head, head_weight

    def __call__(self, questions: Questions) -> Array:
        scores = (1 - self.head_weight) * self.cases.scores(self._pairs(questions))
        if self.head:
            scores += self.head_weight * (1 + np.tanh(self.head(questions) / 2)) / 2  # the sigmoid
        return scores

    def support(self, questions: Questions, answers: Array) -> list[list[Support]]:
        return [
            [Support(case.row, case.likeness, case.contribution * (1 - self.head_weight)) for case in cases]
            for cases in self.cases.support(self._pairs(questions), answers, MOST_SUPPORT)
        ]

    def case_parts(self, asked: Questions, contrast: Array) -> tuple[Array, Array, Array]:
        return self.cases.parts(self._pairs(asked), (1 - self.head_weight) * contrast)

    def attended(self, asked: Questions) -> Array | None:
        return self.head.attended(asked) if self.head else None

    def _pairs(self, questions: Questions) -> Pairs:
        points = self.space.place(questions.features)
        return self.cases.place(questions.sentences.vectors, points, questions.sentence, questions.image)
