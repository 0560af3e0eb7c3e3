"""A model's answers for labelled images, with all that a reader needs to judge the score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyscan.arrays import Array
from whyscan.data.records import Case
from whyscan.errors import UnreadableImageError, count
from whyscan.evaluate.scores import Scores, score

CROSS_VALIDATED = "cross-validated"


@dataclass(frozen=True)
class Evaluation:
    split: str
    """A split's name, or CROSS_VALIDATED."""
    classes: tuple[str, ...]
    cases: Sequence[Case]
    labels: Array
    probabilities: Array
    """(cases, classes), with a row of NaN for each of `unreadable`."""
    groups: Array
    trained_on: Array
    """For each case, whether the model was trained on that very image."""
    calibrated: bool
    unreadable: Sequence[UnreadableImageError] = ()

    @property
    def scores(self) -> Scores:
        return score(self.classes, self.labels, self.probabilities, self.groups)

    @property
    def clean_scores(self) -> Scores | None:
        """Without the images that training saw. None if it saw none of them, or all."""
        clean = ~self.trained_on
        if clean.all() or not clean.any():
            return None
        return score(self.classes, self.labels[clean], self.probabilities[clean], self.groups[clean])

    @property
    def title(self) -> str:
        images = count(len(self.cases), "image")
        if self.split == CROSS_VALIDATED:
            return f"Cross-validated on {images}"
        if self.trained_on.all():
            return f"On {images} that the model was trained on"
        return f"On {images}" + {"test": " of the test split", "val": " of the validation split"}.get(self.split, "")

    @property
    def grouped_by(self) -> str:
        known = sum(case.patient is not None for case in self.cases)
        if known == len(self.cases):
            return "patient"
        return f"patient, which is unknown for {len(self.cases) - known:,}" if known else "image; patients are unknown"

    @property
    def notes(self) -> list[str]:
        """What weakens the score. No note names a file or a patient."""
        notes = []
        if self.trained_on.all():
            notes.append("These are training images, so this score says nothing about new ones.")
        elif self.trained_on.any():
            notes.append(f"The model was trained on {self.trained_on.sum():,} of these images, which flatters it.")
        if self.unreadable:
            notes.append(f"{count(len(self.unreadable), 'image')} could not be read, and counted as wrong.")
        if absent := len(self.classes) - len(np.unique(self.labels)):
            notes.append(f"These images lack {absent} of the model's {len(self.classes)} classes.")
        if not self.calibrated:
            notes.append("The probabilities are not calibrated: a class had too few training images.")
        return notes

    def as_json(self) -> dict[str, Any]:
        clean = self.clean_scores
        return self.scores.model_dump() | {
            "split": self.split,
            "grouped_by": self.grouped_by,
            "trained_on": int(self.trained_on.sum()),
            "clean": clean and clean.model_dump(),
            "unreadable": [{"path": error.name, "error": error.cause} for error in self.unreadable],
            "notes": self.notes,
        }
