"""What an answerer's `model.json` says."""

from typing import Any, Literal

from pydantic import Field

from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.preprocess import Preprocessing
from whyscan.images.reading import Reading
from whyscan.model_folder import HeldOutScore, Part


class Pair(Part, frozen=True):
    closed: float = Field(gt=0)
    open: float = Field(gt=0)


class Temperatures(Part, frozen=True):
    """By the reply's status."""

    ok: Pair
    unsure: Pair
    topics: dict[str, float] = Field(default_factory=dict)
    """For the questions that have shown that they need their own."""
    thresholds: dict[str, float] = Field(default_factory=dict)
    """For each answer's key, the probability below which it is ruled out."""
    images: int = 0
    """How many were held out."""


class GraphUsed(Part, frozen=True):
    source: str
    nodes: int
    edges: int


class Training(Part, frozen=True):
    questions: int
    images: int
    groups: int
    engine: str
    seed: int


class HeldOut(HeldOutScore, frozen=True):
    blind_accuracy: float


class AnswerDescription(Part, frozen=True):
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
