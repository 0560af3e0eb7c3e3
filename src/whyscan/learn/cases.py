"""Kernel ridge regression over the training cases, and the choice of its settings."""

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
FEWEST_TO_CHOOSE = 200  # groups. With fewer, choosing is noisy: only the second layers may oust the first, and by far
MOST_TO_CHOOSE = 2400  # rows


@dataclass(frozen=True)
class Settings:
    layers: Layers
    sharpness: float
    """The kernel is `exp(-sharpness * squared distance)`."""
    penalty: float


class Cases:
    """The training rows as `points`, which it takes over, with the distances that all settings share."""

    def __init__(self, examples: Examples, points: Array, seed: int) -> None:
        self.weights = balanced(examples.for_rows(examples.labels))
        self.groups = examples.for_rows(examples.groups)
        self.exact = len(points) <= MOST_EXACT
        self.rows = np.arange(len(points))
        if not self.exact:
            shares = self.weights / self.weights.sum()
            self.rows = np.sort(np.random.default_rng(seed).choice(self.rows, LANDMARKS, replace=False, p=shares))
        self.points = points[self.rows].astype(np.float16)  # as the model folder will hold them
        points[self.rows] = self.points
        self.distances = squared_distances(points, points if self.exact else points[self.rows])

    def solve(self, targets: Array, sharpness: float, penalty: float) -> Solution:
        """A coefficient for each of `points` and each column of `targets`."""
        kernel = np.exp(-sharpness * self.distances)
        if self.exact:
            return kernel_ridge(kernel, targets, self.weights, self.groups, penalty)
        penalties = penalty * (kernel[self.rows] + 1e-2 * np.eye(len(self.rows)))  # copies make it singular
        return linear_ridge(kernel, targets, self.weights, self.groups, penalties)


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
    groups = len(np.unique(examples.groups))
    if groups < FEWEST_TO_CHOOSE:
        return _best(examples, [Settings(part, *shapes[0]) for part in layers[:2]], seed, groups**-0.5)
    best = _best(examples, [Settings(part, *shapes[0]) for part in layers], seed)
    whole = Examples(examples.whole, examples.labels, examples.groups)
    return _best(whole, [Settings(best.layers, *shape) for shape in shapes], seed)


def _best(examples: Examples, candidates: list[Settings], seed: int, lead: float = 0) -> Settings:
    """The first one stays unless another's loss is lower by the share `lead`."""
    if len(candidates) == 1:
        return candidates[0]
    part = examples.at_most(MOST_TO_CHOOSE, seed)
    labels = part.for_rows(part.labels)
    targets = class_targets(labels, int(examples.labels.max()) + 1)
    cases = lru_cache(1)(lambda layers: Cases(part, Space.fit(part.features, layers).place(part.features), seed))
    losses = [
        calibrate(cases(settings.layers).solve(targets, settings.sharpness, settings.penalty).held_out, labels).loss
        for settings in track(candidates, "Choosing the kernel")
    ]
    return candidates[int(np.argmin([(1 - lead) * losses[0], *losses[1:]]))]
