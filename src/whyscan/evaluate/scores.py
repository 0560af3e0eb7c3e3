"""Scores, each beside its trivial baseline."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from whyscan.arrays import Array
from whyscan.learn.metrics import calibration_error, interval, mean_auroc


class Accuracies(BaseModel, frozen=True):
    """Shares from 0 to 1, each beside its trivial baseline."""

    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    majority_accuracy: float
    """Of always naming the class that is most common among these images."""
    balanced_accuracy: float
    chance_balanced_accuracy: float


class Scores(Accuracies, frozen=True):
    """An unreadable image counts as wrong; `auroc` and `ece` cover the others."""

    auroc: float | None
    ece: float | None
    groups: int
    classes: tuple[str, ...]
    counts: tuple[int, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, and a column for each predicted one."""


def score(classes: Sequence[str], labels: Array, probabilities: Array, groups: Array) -> Scores:
    """`probabilities` is (images, classes), with a row of NaN for an image that could not be read."""
    read = ~np.isnan(probabilities[:, 0])
    predicted = probabilities.argmax(axis=1)
    right = read & (predicted == labels)
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (labels[read], predicted[read]), 1)
    counts = np.bincount(labels, minlength=len(classes))
    return Scores(
        n=len(labels),
        accuracy=right.mean(),
        accuracy_interval=interval(right, groups),
        majority_accuracy=counts.max() / len(labels),
        balanced_accuracy=(confusion.diagonal()[counts > 0] / counts[counts > 0]).mean(),
        chance_balanced_accuracy=1 / np.count_nonzero(counts),
        auroc=mean_auroc(labels[read], probabilities[read]),
        ece=calibration_error(labels[read], probabilities[read]) if read.any() else None,
        groups=len(np.unique(groups)),
        classes=tuple(classes),
        counts=counts.tolist(),
        confusion=tuple(map(tuple, confusion.tolist())),
    )
