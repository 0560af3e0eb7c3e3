"""How far the labels follow from how the images were taken, without a look at them."""

import warnings
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from whyscan.arrays import Array
from whyscan.images.stack import Acquisition
from whyscan.learn.folds import group_folds
from whyscan.learn.metrics import interval

FOLDS = 5
FEWEST_GROUPS = 10
CLEARLY = 0.15  # of the majority class's mistakes must go, and the whole interval must lie above its score


class Shortcut(BaseModel, frozen=True):
    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    majority_accuracy: float
    beats_majority: bool
    facts: tuple[str, ...] = ()
    """Those that beat the majority by themselves."""

    @property
    def warning(self) -> str | None:
        if not self.beats_majority:
            return None
        return (
            f"How the images were taken ({', '.join(self.facts) or 'several facts together'}) gives their labels away: "
            f"it scores {self.accuracy:.1%} by itself, against {self.majority_accuracy:.1%} for the majority class. "
            "A model may learn the scanner and not the finding."
        )


def find_shortcut(images: Sequence[Acquisition], labels: Sequence[str], groups: Array) -> Shortcut | None:
    """A decision tree's cross-validated score. None with one class, or too few groups."""
    numbers = np.unique(labels, return_inverse=True)[1]
    if len(np.unique(groups)) < FEWEST_GROUPS or not numbers.any():
        return None
    facts = {
        "modality": _codes([image.modality for image in images]),
        "view": _codes([image.view for image in images]),
        "manufacturer or camera": _codes([image.maker for image in images]),
        "image size": np.array([(image.width, image.height, image.width / image.height) for image in images]),
    }
    varying = {name: values for name, values in facts.items() if np.ptp(values, axis=0).any()}
    folds = list(group_folds(numbers, groups, FOLDS, seed=0))
    majority = np.bincount(numbers).max() / len(numbers)

    def scored(columns: list[Array]) -> Shortcut:
        guesses = _guesses(np.hstack(columns), numbers, folds) if columns else np.bincount(numbers).argmax()
        right = guesses == numbers
        low, high = interval(right, groups)
        clear = bool(low > majority and right.mean() - majority >= CLEARLY * (1 - majority))
        return Shortcut(
            n=len(right),
            accuracy=right.mean(),
            accuracy_interval=(low, high),
            majority_accuracy=majority,
            beats_majority=clear,
        )

    found = scored(list(varying.values()))
    telling = [name for name in varying if found.beats_majority and scored([varying[name]]).beats_majority]
    return found.model_copy(update={"facts": tuple(telling)})


def _codes(values: Sequence[str]) -> Array:
    return np.unique(values, return_inverse=True)[1][:, None]


def _guesses(facts: Array, labels: Array, folds: list[tuple[Array, Array]]) -> Array:
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and not needed if all images are taken alike

    guesses = np.empty_like(labels)
    tree = DecisionTreeClassifier(min_samples_leaf=max(2, round(len(labels) ** 0.5 / 4)), random_state=0)
    for kept, out in folds:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # many classes of few images are fine
            guesses[out] = tree.fit(facts[kept], labels[kept]).predict(facts[out])
    return guesses
