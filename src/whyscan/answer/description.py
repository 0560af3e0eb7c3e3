"""What an answerer's `model.json` says."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.preprocess import Preprocessing
from whyscan.images.reading import Reading


class _Part(BaseModel, frozen=True, allow_inf_nan=False):
    pass


class Pair(_Part, frozen=True):
    closed: float = Field(gt=0)
    open: float = Field(gt=0)


class Temperatures(_Part, frozen=True):
    """By the reply's status."""

    ok: Pair
    unsure: Pair
    topics: dict[str, float] = {}
    """For the questions that have shown that they need their own."""


class GraphUsed(_Part, frozen=True):
    source: str
    nodes: int
    edges: int


class Training(_Part, frozen=True):
    questions: int
    images: int
    groups: int
    engine: str
    seed: int


class HeldOut(_Part, frozen=True):
    """A score that was measured when the model was trained."""

    title: str
    grouped_by: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    blind_accuracy: float
    notes: tuple[str, ...]


class AnswerDescription(_Part, frozen=True):
    task: Literal["questions"] = "questions"
    backbone: BackboneUsed
    preprocessing: Preprocessing
    reading: Reading
    method: str
    preset: str
    options: dict[str, Any]
    answers: tuple[str, ...] = Field(min_length=1)
    graph: GraphUsed
    calibration: Temperatures | None
    training: Training
    held_out: tuple[HeldOut, ...] = ()
