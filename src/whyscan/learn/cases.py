"""Kernel ridge regression over the training cases, and the choice of its settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.features import Features
from whyscan.learn.calibration import calibrate
from whyscan.learn.examples import Examples, balanced
from whyscan.learn.kernel import Layers, Space, squared_distances
from whyscan.learn.ridge import Solution, in_parts, kernel_ridge, linear_ridge
from whyscan.progress import track

MOST_EXACT = 6000  # rows. Beyond that only landmarks get a coefficient (Nystrom), so that the cost grows linearly
LANDMARKS = 4000
FEWEST_TO_CHOOSE = 200  # groups. With fewer, choosing is noisy: only the second layers may oust the first, and by far
MOST_TO_CHOOSE = 2400  # rows
LEAD = 0.1  # of the loss, which other layers must save to oust the first. Two samples of one set differ by nearly that


@dataclass(frozen=True)
class Settings:
    layers: Layers
    sharpness: float
    """The kernel is `exp(-sharpness * squared distance)`."""
    penalty: float


class Cases:
    """The training rows as the points that `place` makes of them, with the distances that all settings share."""

    def __init__(self, examples: Examples, place: Callable[[Features], Array], seed: int) -> None:
        features = examples.features
        self.weights = balanced(examples.for_rows(examples.labels))
        self.groups = examples.for_rows(examples.groups)
        self.exact = len(features) <= MOST_EXACT
        self.rows = np.arange(len(features))
        if not self.exact:
            shares = self.weights / self.weights.sum()
            self.rows = np.sort(np.random.default_rng(seed).choice(self.rows, LANDMARKS, replace=False, p=shares))
        self.points = place(features[self.rows]).astype(np.float16)  # as the model folder will hold them
        kept = self.points.astype(np.float32)
        self.among = self.distances = squared_distances(kept, kept)
        if not self.exact:
            self.distances = np.empty((len(features), LANDMARKS), np.float32)
            for rows in in_parts(len(features)):
                self.distances[rows] = squared_distances(place(features[rows]), kept)

    def solve(self, targets: Array, sharpness: float, penalty: float) -> Solution:
        """A coefficient for each of `points` and each column of `targets`."""
        among = np.exp(-sharpness * self.among)
        if self.exact:
            return kernel_ridge(among, targets, self.weights, self.groups, penalty)
        kernel = -sharpness * self.distances
        penalties = penalty * (among + 1e-2 * np.eye(len(self.rows)))  # copies make it singular
        return linear_ridge(np.exp(kernel, out=kernel), targets, self.weights, self.groups, penalties)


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
    best = _best(examples, [Settings(part, *shapes[0]) for part in layers], seed, LEAD)
    whole = Examples(examples.whole, examples.labels, examples.groups)
    return _best(whole, [Settings(best.layers, *shape) for shape in shapes], seed)


def _best(examples: Examples, candidates: list[Settings], seed: int, lead: float = 0) -> Settings:
    """The first one stays unless another's loss is lower by the share `lead`."""
    if len(candidates) == 1:
        return candidates[0]
    part = examples.at_most(MOST_TO_CHOOSE, seed)
    labels = part.for_rows(part.labels)
    targets = class_targets(labels, int(examples.labels.max()) + 1)
    cases = lru_cache(1)(lambda layers: Cases(part, Space.fit(part.features, layers).place, seed))
    losses = [
        calibrate(cases(settings.layers).solve(targets, settings.sharpness, settings.penalty).held_out, labels).loss
        for settings in track(candidates, "Choosing the kernel")
    ]
    return candidates[int(np.argmin([(1 - lead) * losses[0], *losses[1:]]))]
