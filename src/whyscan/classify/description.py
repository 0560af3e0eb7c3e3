"""What a classifier's `model.json` says."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.preprocess import Preprocessing
from whyscan.images.reading import Reading
from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.detectors import Detector
from whyscan.learn.conformal import FEWEST_FOR_OK, coverage
from whyscan.model_folder import HeldOutScore, Part


class Calibration(Part, frozen=True):
    temperature: float = Field(gt=0)
    offsets: tuple[float, ...]
    thresholds: tuple[float, ...]
    """For each class, the probability below which it is ruled out."""
    coverage: float
    """How often the true class is not ruled out, for the class with the fewest groups."""

    @property
    def rules_out(self) -> bool:
        return self.coverage >= coverage(FEWEST_FOR_OK)


class Training(Part, frozen=True):
    images: tuple[int, ...]
    """For each class."""
    groups: int
    ticked_patients_known: bool = True
    views: int
    engine: str
    seed: int
    preset: str
    chosen: dict[str, float | str]


class HeldOut(HeldOutScore, frozen=True):
    majority_accuracy: float


class CaptionerUsed(Part, frozen=True):
    name: str
    revision: str | None
    served: bool
    """Whether it was behind a URL, which a model never holds."""

    @field_validator("name")
    @classmethod
    def _is_no_url(cls, name: str) -> str:
        if "://" in name:
            raise ValueError("a model may not name a server")
        return name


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
    detectors: tuple[Detector, ...] = ()
    concept_model: BackboneUsed | None = None
    captioner: CaptionerUsed | None = None
    calibration: Calibration | None
    reads_upper_layers: bool = True
    training: Training
    held_out: tuple[HeldOut, ...] = ()

    @model_validator(mode="after")
    def _each_concept_has_a_detector(self) -> Self:
        if len(self.concepts) != len(self.detectors):
            raise ValueError("its concepts have no detectors")
        return self
