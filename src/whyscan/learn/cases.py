"""Kernel ridge regression over the training cases, and the choice of its settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whyscan.arrays import Array
from whyscan.learn.calibration import calibrate
from whyscan.learn.examples import Examples, balanced
from whyscan.learn.kernel import Layers, Space, squared_distances
from whyscan.learn.ridge import Solution, kernel_ridge, linear_ridge
from whyscan.progress import track

MOST_EXACT = 6000  # rows. Beyond that only landmarks get a coefficient (Nystrom), so that the cost grows linearly
LANDMARKS = 4000
FEWEST_TO_CHOOSE = 200  # groups. With fewer, choosing is noisier than taking the first settings
MOST_TO_CHOOSE = 2400  # rows


@dataclass(frozen=True)
class Settings:
    layers: Layers
    sharpness: float
    """The kernel is `exp(-sharpness * squared distance)`."""
    penalty: float


class Cases:
    """The training rows in one space, with the distances that all settings share."""

    def __init__(self, examples: Examples, layers: Layers, seed: int) -> None:
        self.weights = balanced(examples.for_rows(examples.labels))
        self.groups = examples.for_rows(examples.groups)
        self.space = Space.fit(examples.features, layers)
        points = self.space.place(examples.features)
        self.exact = len(points) <= MOST_EXACT
        self.rows = np.arange(len(points))
        if not self.exact:
            shares = self.weights / self.weights.sum()
            self.rows = np.sort(np.random.default_rng(seed).choice(self.rows, LANDMARKS, replace=False, p=shares))
        self.points = points[self.rows].astype(np.float16)  # as the model folder will hold them
        points[self.rows] = self.points
        self.distances = squared_distances(points, points if self.exact else points[self.rows])

    def solve(self, targets: Array, settings: Settings) -> Solution:
        """A coefficient for each of `points` and each column of `targets`."""
        kernel = np.exp(-settings.sharpness * self.distances)
        if self.exact:
            return kernel_ridge(kernel, targets, self.weights, self.groups, settings.penalty)
        penalty = settings.penalty * (kernel[self.rows] + 1e-2 * np.eye(len(self.rows)))  # copies make it singular
        return linear_ridge(kernel, targets, self.weights, self.groups, penalty)


def class_targets(labels: Array, classes: int) -> Array:
    """One-hot and centred, so that an image far from all cases favours no class."""
    return np.eye(classes)[labels] - 1 / classes


def choose_settings(
    examples: Examples, layers: Sequence[Layers], shapes: Sequence[tuple[float, float]], seed: int
) -> Settings:
    """By leave-one-group-out scores. A shape is a sharpness and a penalty.

    Crops have a say in the layers, which favours those that survive reframing. The shape depends on how densely the
    cases lie, so it is chosen on as many different images as fit.
    """
    best = Settings(layers[0], *shapes[0])
    if len(np.unique(examples.groups)) >= FEWEST_TO_CHOOSE:
        best = _best(examples, [Settings(part, *shapes[0]) for part in layers], seed)
        whole = Examples(examples.whole, examples.labels, examples.groups)
        best = _best(whole, [Settings(best.layers, *shape) for shape in shapes], seed)
    return best


def _best(examples: Examples, candidates: list[Settings], seed: int) -> Settings:
    if len(candidates) == 1:
        return candidates[0]
    part = examples[next(examples.folds(math.ceil(len(examples.features) / MOST_TO_CHOOSE), seed))[1]]
    labels = part.for_rows(part.labels)
    targets = class_targets(labels, int(examples.labels.max()) + 1)
    cases = lru_cache(1)(lambda layers: Cases(part, layers, seed))
    losses = [
        calibrate(cases(settings.layers).solve(targets, settings).held_out, labels).loss
        for settings in track(candidates, "Choosing the kernel")
    ]
    return candidates[int(np.argmin(losses))]
