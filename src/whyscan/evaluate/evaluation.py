"""A model's answers for labelled images, with all that a reader needs to judge the score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from whyscan.arrays import Array
from whyscan.classify.head import Judgement
from whyscan.data.records import Case
from whyscan.errors import UnreadableImageError, count
from whyscan.evaluate.concepts import Annotated
from whyscan.evaluate.interventions import Judged
from whyscan.evaluate.reliance import Reliance
from whyscan.evaluate.scores import Scores, score
from whyscan.evaluate.shortcuts import Shortcut
from whyscan.images.read import Slice
from whyscan.images.reading import Reading

CROSS_VALIDATED = "cross-validated"
MOST_UNFAMILIAR = 0.2  # of the images, before that is taken for a shift


@dataclass(frozen=True)
class Audit:
    """What may flatter a score. Numbers are places among the cases that were scored."""

    trained_on: frozenset[int] = frozenset()
    """The very files that the model was trained on."""
    copy_of: dict[int, str | None] = field(default_factory=dict)
    """Those and their copies, each with the training image's path where that is known."""
    same_patient: frozenset[int] = frozenset()
    uncompared: int = 0
    """Training images that are known by their hash alone, so that only their exact copies are found."""
    patients_uncompared: bool = False
    """These images have patients, but the training images' are not at hand."""
    with_text: Sequence[int] = ()
    shortcut: Shortcut | None = None

    @property
    def gaps(self) -> list[str]:
        """Leaks that could not be looked for."""
        copies = (
            f"Only exact copies of {count(self.uncompared, 'training image')} could be looked for: they are "
            "neither in this data set nor in the cache."
        )
        patients = (
            "These patients could not be compared with those of training, whom a model does not name. "
            "To check that, give a data set that has the training split too."
        )
        return [copies] * bool(self.uncompared) + [patients] * self.patients_uncompared


@dataclass(frozen=True)
class Evaluation:
    split: str
    """A split's name, or CROSS_VALIDATED."""
    classes: tuple[str, ...]
    cases: Sequence[Case]
    labels: Array
    judgements: Sequence[Judgement | None]
    """None for each of `unreadable`."""
    judged: Sequence[Judged]
    reading: Reading
    slices: Sequence[Slice | None]
    groups: Array
    grouped_by: str
    audit: Audit
    unreadable: Sequence[UnreadableImageError] = ()
    annotated: Annotated | None = None
    """What these images' ticks show. No other score uses them."""

    @cached_property
    def probabilities(self) -> Array:
        """(cases, classes), with a row of NaN for each of `unreadable`."""
        return np.array([one.probabilities if one else np.full(len(self.classes), np.nan) for one in self.judgements])

    @cached_property
    def reliance(self) -> Reliance:
        statuses = np.array([one.status if one else "unreadable" for one in self.judgements])
        right = (self.probabilities.argmax(axis=1) == self.labels) & (statuses != "unreadable")
        return Reliance(self.probabilities.max(axis=1), right, statuses, self.groups)

    @cached_property
    def hardest(self) -> list[int]:
        return self.reliance.hardest()

    @cached_property
    def scores(self) -> Scores:
        return score(self.classes, self.labels, self.probabilities, self.groups)

    @cached_property
    def leaked(self) -> Array:
        return np.isin(np.arange(len(self.cases)), [*self.audit.copy_of, *self.audit.same_patient])

    @cached_property
    def clean_scores(self) -> Scores | None:
        """Without the leaked images. None if that is none of them, or all."""
        clean = ~self.leaked
        if clean.all() or not clean.any():
            return None
        return score(self.classes, self.labels[clean], self.probabilities[clean], self.groups[clean])

    @property
    def title(self) -> str:
        images = count(len(self.cases), "image")
        if self.split == CROSS_VALIDATED:
            return f"Cross-validated on {images}"
        if self._all_trained_on:
            return f"On {images} that the model was trained on"
        return f"On {images}" + {"test": " of the test split", "val": " of the validation split"}.get(self.split, "")

    @property
    def notes(self) -> list[str]:
        """What weakens the score. No note names a file or a patient."""
        audit, notes = self.audit, self._leak_notes()
        notes += audit.gaps
        if audit.shortcut and audit.shortcut.warning:
            notes.append(audit.shortcut.warning)
        if audit.with_text:
            notes.append(
                f"Burnt-in text is likely in {count(len(audit.with_text), 'image')}. It can name a patient, or give a "
                "label away. `whyscan check` lists them."
            )
        if self.unreadable:
            notes.append(f"{count(len(self.unreadable), 'image')} could not be read, and counted as wrong.")
        if (strange := self.reliance.by_status()["unfamiliar"]).share > MOST_UNFAMILIAR:
            notes.append(
                f"Unfamiliar: {strange.n:,} of these images are unlike those of training, so the probabilities and "
                "`ok` may not hold for the others either."
            )
        if absent := len(self.classes) - len(np.unique(self.labels)):
            notes.append(f"These images lack {absent} of the model's {len(self.classes)} classes.")
        if any(part.head.calibration is None for part in self.judged):
            notes.append("The probabilities behind these scores are not calibrated: a class had too few images.")
        return notes

    def as_json(self) -> dict[str, Any]:
        audit, clean = self.audit, self.clean_scores

        def name(index: int) -> str:
            return str(self.cases[index].source)

        return self.scores.model_dump() | {
            "by_status": {status: own.model_dump() for status, own in self.reliance.by_status().items()},
            "split": self.split,
            "grouped_by": self.grouped_by,
            "trained_on": len(audit.trained_on),
            "leaks": [{"path": name(index), "copy_of": of} for index, of in sorted(audit.copy_of.items())],
            "shared_patients": [{"path": name(index)} for index in sorted(audit.same_patient)],
            "clean": clean and clean.model_dump(),
            "shortcut": audit.shortcut and audit.shortcut.model_dump(),
            "burnt_in_text": [name(index) for index in audit.with_text],
            "unreadable": [error.as_json() for error in self.unreadable],
            "annotated": self.annotated and self.annotated.model_dump(),
            "notes": self.notes,
        }

    @property
    def _all_trained_on(self) -> bool:
        return len(self.audit.trained_on) == len(self.cases) - len(self.unreadable)

    def _leak_notes(self) -> list[str]:
        if self._all_trained_on:
            return ["These are training images, so this score says nothing about new ones."]
        kinds = (
            (self.audit.copy_of, "a training image, or a copy of one"),
            (self.audit.same_patient, "of a patient who is also in training"),
        )
        notes = [
            f"Leak: {len(found):,} of {len(self.cases):,} images: each is {kind}." for found, kind in kinds if found
        ]
        if self.leaked.all():
            notes.append("No image is new to the model, so this score says nothing about new ones.")
        return notes
