"""One verdict, and what it is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.look import Sight
from whyscan.explain.heat import Heat
from whyscan.learn.conformal import Reason, Status, status_for

MOST_CASES = 3  # on each side


@dataclass(frozen=True)
class Contribution:
    kind: Literal["concept", "case", "other_cases", "appearance"]
    name: str
    value: float


@dataclass(frozen=True)
class SimilarCase:
    number: int
    """Among the training images, or questions, counted from 1."""
    label: str
    likeness: float
    value: float
    digest: str
    path: str | None = None
    """If the image was trained on with this cache, and is still where it was."""
    question: str | None = None

    @property
    def name(self) -> str:
        return f"case {self.number}"


@dataclass(frozen=True)
class Word:
    word: str
    importance: float


@dataclass(frozen=True)
class Node:
    name: str
    attention: float
    """Times an even share."""


@dataclass(frozen=True)
class Before:
    """The verdict before any finding was corrected."""

    label: str
    probability: float


@dataclass(frozen=True, repr=False, eq=False)
class Account:
    label: Any
    against: Any
    probability: float
    reason: Reason | None
    """Why the status is not `ok`."""
    candidates: Sequence[str]
    """What cannot be ruled out."""
    score: float
    """The calibrated `log(p_label / p_against)`: `base` plus all contributions."""
    base: float
    by_concept: Sequence[Contribution]
    cases: Sequence[SimilarCase]
    by_all_cases: float | None
    """None for a method without cases."""
    words: Sequence[Word]
    heat: Heat
    sight: Sight
    concepts: Sequence[dict[str, Any]] = ()
    finding_heats: Mapping[str, Heat] = field(default_factory=dict)
    question: str | None = None
    nodes: Sequence[Node] = ()
    before: Before | None = None
    trained_on: bool = False

    @property
    def status(self) -> Status:
        return status_for(self.reason)

    @cached_property
    def contributions(self) -> list[Contribution]:
        found = [*self.by_concept, *(Contribution("case", case.name, case.value) for case in self.cases)]
        if self.by_all_cases is not None:
            rest = self.by_all_cases - sum(case.value for case in self.cases)
            found.append(Contribution("other_cases", "all other training cases", rest))
        left = self.score - self.base - sum(one.value for one in found)
        return [*found, Contribution("appearance", "overall appearance", round(left, 9) + 0.0)]

    @cached_property
    def heatmap(self) -> Array:
        """With the height and width of `read_image`'s picture."""
        return self.heat.at(self.sight.size)

    def as_json(self) -> dict[str, Any]:
        plain = (
            "label",
            "against",
            "status",
            "reason",
            "probability",
            "candidates",
            "score",
            "base",
            "concepts",
            "trained_on",
        )
        records = ("contributions", "cases", "words", "nodes")
        slice = self.sight.slice
        return (
            {name: getattr(self, name) for name in plain}
            | {name: [asdict(one) for one in getattr(self, name)] for name in records}
            | ({"before": asdict(self.before)} if self.before else {})
            | ({"slice": slice.number, "slices": slice.of} if slice else {})
        )


def nearest_cases(
    likeness: Array, values: Array, agree: Array, case: Callable[[int], SimilarCase]
) -> list[SimilarCase]:
    """The most alike of those that `agree` with the verdict and raise its score, then of those that do neither."""
    order = np.argsort(-likeness, kind="stable")
    sides = agree & (values > 0), ~agree & (values < 0)
    return [case(index) for side in sides for index in order[side[order]][:MOST_CASES].tolist()]
