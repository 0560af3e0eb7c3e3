"""Scores, each beside its trivial baseline."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from whyscan.arrays import Array
from whyscan.learn.metrics import auroc, auroc_interval, calibration_error, interval, mean_auroc

type Interval = tuple[float, float]


class Accuracies(BaseModel, frozen=True):
    """Shares from 0 to 1, each beside its trivial baseline."""

    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    majority_accuracy: float
    """Of always naming the class that is most common among these images."""
    balanced_accuracy: float
    chance_balanced_accuracy: float


class ClassScores(BaseModel, frozen=True):
    """Of one class against the rest. Each is None without the images that it needs."""

    name: str
    n: int
    sensitivity: float | None
    sensitivity_interval: Interval | None
    specificity: float | None
    specificity_interval: Interval | None
    auroc: float | None
    auroc_interval: Interval | None


class Scores(Accuracies, frozen=True):
    """An unreadable image counts as wrong; `auroc` and `ece` cover the others."""

    balanced_accuracy_interval: Interval | None
    auroc: float | None
    auroc_interval: Interval | None
    by_class: tuple[ClassScores, ...]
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
    by_class = [
        _of_a_class(name, labels == label, read & (predicted == label), probabilities[:, label], groups)
        for label, name in enumerate(classes)
    ]
    recalls = [(own.sensitivity, own.sensitivity_interval) for own in by_class]
    shared = np.unique([labels, groups], axis=1).shape[1] > len(np.unique(groups))  # a patient is in several classes
    return Scores(
        balanced_accuracy_interval=_mean_interval(recalls, len(classes) if shared else 1),
        auroc_interval=_mean_interval(
            [(own.auroc, own.auroc_interval) for own in by_class], len(classes) if shared else 2
        ),
        by_class=tuple(by_class),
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
        counts=tuple(counts.tolist()),
        confusion=tuple(map(tuple, confusion.tolist())),
    )


def _of_a_class(name: str, member: Array, named: Array, scores: Array, groups: Array) -> ClassScores:
    read = ~np.isnan(scores)
    right, area = read & (member == named), auroc(member[read], scores[read])
    sensitivity, specificity = (
        (right[side].mean(), interval(right[side], groups[side])) if side.any() else (None, None)
        for side in (member, ~member)
    )
    sizes = (len(np.unique(groups[read & side])) for side in (member, ~member))
    return ClassScores(
        name=name,
        n=member.sum(),
        sensitivity=sensitivity[0],
        sensitivity_interval=sensitivity[1],
        specificity=specificity[0],
        specificity_interval=specificity[1],
        auroc=area,
        auroc_interval=None if area is None else auroc_interval(area, *sizes),
    )


def _mean_interval(figures: Sequence[tuple[float | None, Interval | None]], together: int) -> Interval | None:
    """Zou and Donner's MOVER, where a case bears on so many figures `together`. With all, it is the bounds' mean."""
    if not len(known := np.array([(value, *bounds) for value, bounds in figures if bounds])):
        return None
    gaps = np.abs(known[:, 1:] - known[:, :1])
    below, above = np.minimum(np.linalg.norm(gaps, axis=0) * together**0.5, gaps.sum(axis=0)) / len(known)
    return max(0, known[:, 0].mean() - below), min(1, known[:, 0].mean() + above)
