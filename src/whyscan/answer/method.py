"""The interface of a method that answers questions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, Field

from whyscan.answer.questions import Questions
from whyscan.arrays import Array, Weights
from whyscan.encoders.features import Features
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.sentences import TextModel
from whyscan.knowledge.graph import Graph

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Scorer(ABC):
    """A method with its weights, ready to answer and to say why. A `contrast` has a weight for each answer."""

    @abstractmethod
    def __call__(self, questions: Questions) -> Array:
        """(rows, answers), on any scale. Each row depends on its own image and question alone."""

    def features(self, questions: Questions) -> Features:
        """A row for each image, by which unfamiliar ones are told."""
        return questions.features

    def case_parts(self, asked: Questions, contrast: Array) -> tuple[Array, Array, Array] | None:
        """For one row: training rows, their likeness and what each adds. None for a method without cases."""
        return None

    def attended(self, asked: Questions) -> Array | None:
        """For one row: each graph node's share of the attention. None if no graph is read."""
        return None

    def patch_parts(self, asked: Questions, contrast: Array) -> Array:
        """For one row and a method that has its own image encoder: what each patch adds, row by row."""
        raise NotImplementedError


@dataclass(frozen=True)
class Task:
    text: TextModel
    graph: Graph
    seed: int
    backbone: Path
    preprocessing: Preprocessing
    device: str
    checkpoints: Path
    """A folder for this very run, which a long fit may keep its progress in."""


class AnswerMethod(BaseModel, ABC, frozen=True, extra="forbid", allow_inf_nan=False):
    """Fields are settings, which `--option NAME=VALUE` reaches. All that it learns is in the arrays of `fit`."""

    text_encoder: str = SENTENCE_ENCODER
    folds: int | None = Field(None, ge=0, le=5)
    """How many folds are held out in turn, for calibration. By default, as many as bring enough questions."""

    temperature: ClassVar[float] = 2.0
    """For its scores, before any calibration."""
    unsupported: ClassVar[float] = -4.0
    """The score of an answer that nothing speaks for, which an option gets that training never gave as an answer."""
    fine_tunes: ClassVar[bool] = False
    """If so, it is given pixels, and takes so long that it is fitted once."""

    @abstractmethod
    def fit(self, task: Task, questions: Questions, labels: Array, answers: Sequence[str]) -> Weights:
        """`labels` has each row's place among `answers`, which are those of these rows, the commonest first."""

    @abstractmethod
    def scorer(self, weights: Weights, device: str) -> Scorer: ...

    @abstractmethod
    def multiplications(self, questions: int) -> float:
        """In one fit, roughly."""

    def variants(self) -> Sequence[Self]:
        """Settings to choose from on held-out questions, the usual ones first. All share this one's weights."""
        return [self]

    @property
    def sentence_encoder(self) -> str:
        """The frozen model that says how alike two questions are."""
        return self.text_encoder
