"""What a classifier's `model.json` says."""

from typing import Any, Literal

from pydantic import Field

from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.preprocess import Preprocessing
from whyscan.images.reading import Reading
from whyscan.knowledge.concepts import Concept
from whyscan.model_folder import HeldOutScore, Part


class Calibration(Part, frozen=True):
    temperature: float = Field(gt=0)
    offsets: tuple[float, ...]


class Training(Part, frozen=True):
    images: tuple[int, ...]
    """For each class."""
    groups: int
    views: int
    engine: str
    seed: int
    preset: str
    chosen: dict[str, float | str]


class HeldOut(HeldOutScore, frozen=True):
    majority_accuracy: float


class Description(Part, frozen=True):
    task: Literal["classification"] = "classification"
    backbone: BackboneUsed
    preprocessing: Preprocessing
    reading: Reading
    method: str
    options: dict[str, Any]
    classes: tuple[str, ...] = Field(min_length=2)
    labels: tuple[bool | int | float, ...] | None = None
    """What Python's `predict` returns for each class, where `fit` was not given text."""
    modality: str | None
    concepts: tuple[Concept, ...]
    calibration: Calibration | None
    training: Training
    held_out: tuple[HeldOut, ...] = ()
