"""What annotations of the scored images show: how well the detectors do, and what knowing the findings would add."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from whyscan.arrays import Array
from whyscan.learn.metrics import auroc


class ConceptScore(BaseModel, frozen=True):
    name: str
    n: int
    accuracy: float
    majority_accuracy: float
    auroc: float | None


class Annotated(BaseModel, frozen=True):
    n: int
    """The images with a tick."""
    accuracy: float
    """Of the classes, on all images, with the ticks in the detectors' place."""
    concepts: list[ConceptScore]


def score_annotated(names: Sequence[str], ticks: Array, detected: Array, right: Array) -> Annotated | None:
    """`ticks` and `detected` are (images, concepts), with NaN where unknown. None without a tick."""
    known = ~np.isnan(ticks + detected)
    if not known.any():
        return None
    scores = []
    for column in np.flatnonzero(known.any(axis=0)).tolist():
        present, found = ticks[known[:, column], column] == 1, detected[known[:, column], column]
        scores.append(
            ConceptScore(
                name=names[column],
                n=len(present),
                accuracy=np.mean((found > 0.5) == present),
                majority_accuracy=max(present.mean(), 1 - present.mean()),
                auroc=auroc(present, found),
            )
        )
    return Annotated(n=int(known.any(axis=1).sum()), accuracy=right.mean(), concepts=scores)
