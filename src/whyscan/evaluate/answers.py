"""An answerer's replies to questions with known answers, scored beside a model that never sees the image."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from whyscan.answer.forms import form_of
from whyscan.answer.reply import Reply
from whyscan.arrays import Array
from whyscan.data.records import Case
from whyscan.data.wording import answer_key
from whyscan.errors import UnreadableImageError, count
from whyscan.evaluate.reliance import Reliance
from whyscan.images.reading import Reading
from whyscan.learn.metrics import confidence_error, interval

HELD_OUT = "held-out"


class Part(BaseModel, frozen=True):
    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    blind_accuracy: float


def is_closed(case: Case) -> bool:
    if case.asked and case.asked.closed is not None:
        return case.asked.closed
    return answer_key(case.label) in ("yes", "no") or bool(form_of(case.question).options)


def right_answers(case: Case, known: Collection[str]) -> set[str]:
    """Their keys. An answer that training never saw counts as wrong, even as a lucky pick among options."""
    return {
        key for key in map(answer_key, (case.label, *(case.asked.also_right if case.asked else ()))) if key in known
    }


@dataclass(frozen=True)
class Answered:
    """One question, with all that its score needs."""

    case: Case
    reply: Reply
    blind: str | None
    accepted: set[str]
    seen_image: bool = False
    """Training had this image, a copy of it, or its patient."""
    seen_question: bool = False
    """Training had this question or a rewording, about this image or a copy."""

    def is_right(self, answer: str | None) -> bool:
        return answer is not None and answer_key(answer) in self.accepted


@dataclass(frozen=True)
class AnswerEvaluation:
    split: str
    """A split's name, or HELD_OUT."""
    rows: Sequence[Answered]
    groups: Array
    grouped_by: str
    calibrated: bool
    reading: Reading
    gaps: Sequence[str] = ()
    """Leaks that could not be looked for."""
    unreadable: Sequence[UnreadableImageError] = ()

    @cached_property
    def right(self) -> Array:
        return np.array([row.is_right(row.reply.answer) for row in self.rows])

    @cached_property
    def cases(self) -> list[Case]:
        return [row.case for row in self.rows]

    @cached_property
    def reliance(self) -> Reliance:
        replies = [row.reply for row in self.rows]
        confidence = np.array([reply.probability for reply in replies], float)
        return Reliance(confidence, self.right, np.array([reply.status for reply in replies]), self.groups)

    @cached_property
    def hardest(self) -> list[int]:
        return self.reliance.hardest()

    @cached_property
    def overall(self) -> Part:
        return self._part(np.ones(len(self.rows), bool))

    @cached_property
    def parts(self) -> dict[str, Part | None]:
        """None for a part without questions."""
        closed = np.array([is_closed(row.case) for row in self.rows])
        masks = {
            "open": ~closed,
            "closed": closed,
            "new_images": np.array([not row.seen_image for row in self.rows]),
            "new_questions": np.array([not row.seen_question for row in self.rows]),
        }
        return {name: self._part(mask) if mask.any() else None for name, mask in masks.items()}

    @cached_property
    def categories(self) -> dict[str, Part]:
        """The largest first."""
        names = np.array([row.case.asked and row.case.asked.category for row in self.rows], object)
        return {name: self._part(names == name) for name, _ in Counter(filter(None, names)).most_common()}

    @cached_property
    def ece(self) -> float | None:
        """Of the replies that show an answer."""
        ok = np.array([row.reply.status in ("ok", "unsure") for row in self.rows])
        given = np.array([row.reply.probability or 0 for row in self.rows])
        return confidence_error(given[ok], self.right[ok]) if ok.any() else None

    @cached_property
    def counts(self) -> dict[str, int]:
        return {
            "unsure": sum(row.reply.status == "unsure" for row in self.rows),
            "unfamiliar": sum(row.reply.status == "unfamiliar" for row in self.rows),
            "unseen_answers": sum(not row.accepted for row in self.rows),
            "seen_images": sum(row.seen_image for row in self.rows),
            "seen_questions": sum(row.seen_question for row in self.rows),
        }

    @property
    def title(self) -> str:
        which = {"test": " of the test split", "val": " of the validation split", HELD_OUT: " held out from training"}
        return f"On {count(len(self.rows), 'question')}{which.get(self.split, '')}"

    @property
    def notes(self) -> list[str]:
        """What weakens the score. No note names a file, a patient or a question."""
        counts, notes, n = self.counts, [], len(self.rows)
        if counts["seen_images"]:
            notes.append(
                f"Leak: {counts['seen_images']:,} of {n:,} questions are about a training image, a copy of one or a "
                f"training patient. For {counts['seen_questions']:,}, training has the question too, or a rewording."
                + " So this score says nothing about new images."
                * (counts["seen_images"] == n)
            )
        if self.overall.accuracy <= self.overall.blind_accuracy:
            notes.append("The blind model does as well: nothing here shows that the images help.")
        notes += self.gaps
        if counts["unseen_answers"]:
            notes.append(
                f"Training never saw the answer to {count(counts['unseen_answers'], 'question')}: counted as wrong."
            )
        if counts["unsure"] or counts["unfamiliar"]:
            notes.append("Where a reply is unsure or unfamiliar, its best guess is what is scored.")
        if self.unreadable:
            notes.append(f"{count(len(self.unreadable), 'image')} could not be read. Their questions count as wrong.")
        if not self.calibrated:
            notes.append("The probabilities are not calibrated: no questions were held out in training.")
        return notes

    def as_json(self) -> dict[str, Any]:
        parts = {name: part and part.model_dump() for name, part in self.parts.items()}
        return self.overall.model_dump() | {
            **{kind: part and part.accuracy for kind, part in self.parts.items() if kind in ("open", "closed")},
            "ece": self.ece,
            "by_status": {status: own.model_dump() for status, own in self.reliance.by_status().items()},
            "parts": parts,
            "categories": {name: part.model_dump() for name, part in self.categories.items()},
            **self.counts,
            "split": self.split,
            "grouped_by": self.grouped_by,
            "unreadable": [error.as_json() for error in self.unreadable],
            "notes": self.notes,
        }

    @cached_property
    def _blind_right(self) -> Array:
        return np.array([row.is_right(row.blind) for row in self.rows])

    def _part(self, mask: Array) -> Part:
        return Part(
            n=mask.sum(),
            accuracy=self.right[mask].mean(),
            accuracy_interval=interval(self.right[mask], self.groups[mask]),
            blind_accuracy=self._blind_right[mask].mean(),
        )
