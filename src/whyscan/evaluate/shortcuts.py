"""How far the labels follow from how the images were taken, without a look at them."""

import warnings
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from whyscan.arrays import Array
from whyscan.evaluate.scores import Accuracies
from whyscan.images.stack import Acquisition
from whyscan.learn.folds import group_folds
from whyscan.learn.metrics import interval

FOLDS = 5
FEWEST_GROUPS = 10
CLEARLY = 0.15  # of the majority class's mistakes must go, and the whole interval must lie above its score


class Shortcut(Accuracies, frozen=True):
    beats_majority: bool
    facts: tuple[str, ...] = ()
    """Those that beat the majority by themselves."""

    @property
    def warning(self) -> str | None:
        if not self.beats_majority:
            return None
        return (
            f"How the images were taken ({', '.join(self.facts) or 'several facts together'}) gives their labels away. "
            f"By itself it scores {self.accuracy:.1%}, against {self.majority_accuracy:.1%} for the majority class; "
            f"balanced, {self.balanced_accuracy:.1%} against {self.chance_balanced_accuracy:.1%}. "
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
        "file format": _codes([image.kind for image in images]),
        "image size": np.array([(image.width, image.height, image.width / image.height) for image in images]),
    }
    varying = {name: values for name, values in facts.items() if np.ptp(values, axis=0).any()}
    folds = list(group_folds(numbers, groups, FOLDS, seed=0))
    majority = np.bincount(numbers).max() / len(numbers)

    members = [numbers == label for label in range(numbers.max() + 1)]

    def scored(columns: list[Array]) -> Shortcut:
        # A rare class's scanner shows only when all classes weigh the same, as they do in training.
        right, evenly = (_guesses(columns, numbers, folds, weights) == numbers for weights in (None, "balanced"))
        low, high = interval(right, groups)
        balanced, chance = float(np.mean([evenly[rows].mean() for rows in members])), 1 / len(members)
        clear = _clearly(right.mean(), low, majority) or (
            balanced > chance
            and _clearly(balanced, fmean(interval(evenly[rows], groups[rows])[0] for rows in members), chance)
        )
        return Shortcut(
            n=len(right),
            accuracy=right.mean(),
            accuracy_interval=(low, high),
            majority_accuracy=majority,
            balanced_accuracy=balanced,
            chance_balanced_accuracy=chance,
            beats_majority=clear,
        )

    found = scored(list(varying.values()))
    telling = [name for name in varying if found.beats_majority and scored([varying[name]]).beats_majority]
    return found.model_copy(update={"facts": tuple(telling)})


def _clearly(score: float, at_least: float, trivial: float) -> bool:
    return bool(at_least > trivial and score - trivial >= CLEARLY * (1 - trivial))


def _codes(values: Sequence[str]) -> Array:
    return np.unique(values, return_inverse=True)[1][:, None]


def _guesses(columns: list[Array], labels: Array, folds: list[tuple[Array, Array]], weights: str | None) -> Array:
    if not columns:
        return np.full_like(labels, np.bincount(labels).argmax())
    from sklearn.tree import DecisionTreeClassifier  # slow to import, and not needed if all images are taken alike

    facts, guesses = np.hstack(columns), np.empty_like(labels)
    tree = DecisionTreeClassifier(
        min_samples_leaf=max(2, round(len(labels) ** 0.5 / 4)), class_weight=weights, random_state=0
    )
    for kept, out in folds:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # many classes of few images are fine
            guesses[out] = tree.fit(facts[kept], labels[kept]).predict(facts[out])
    return guesses
