"""Labelled features, as every method is given them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.features import Features
from whyscan.learn.folds import group_folds


@dataclass(frozen=True)
class Examples:
    features: Features
    """A row for each view: all views of the first image, the whole picture first, then those of the second."""
    labels: Array
    """A class number for each image."""
    groups: Array
    """A number for each image. A patient's images and their copies share one, and stay on one side of a split."""
    ticks: Array | None = None
    """(images, concepts): 1 where a concept is annotated as present, 0 as absent, and otherwise NaN."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, images: Array) -> Examples:
        rows = np.arange(len(self.features)).reshape(len(self), self.views)[images].ravel()
        ticks = None if self.ticks is None else self.ticks[images]
        return Examples(self.features[rows], self.labels[images], self.groups[images], ticks)

    @property
    def views(self) -> int:
        return len(self.features) // len(self.labels)

    @property
    def whole(self) -> Features:
        """A row for each image, without its augmented views."""
        return self.features[:: self.views]

    def for_rows(self, values: Array) -> Array:
        """Repeat each image's value for each of its views."""
        return np.repeat(values, self.views, axis=0)

    @property
    def fewest_groups(self) -> int:
        """The number of groups in the class that has fewest."""
        return int(np.unique(np.unique([self.labels, self.groups], axis=1)[0], return_counts=True)[1].min())

    def folds(self, most: int, seed: int) -> Iterator[tuple[Array, Array]]:
        return group_folds(self.labels, self.groups, most, seed)

    def at_most(self, rows: int, seed: int) -> Examples:
        """About so many rows, in whole groups and with the same shares of the classes."""
        parts = math.ceil(len(self.features) / rows)
        return self if parts == 1 else self[next(self.folds(parts, seed))[1]]


def balanced(labels: Array) -> Array:
    """A weight for each label such that all classes weigh the same, and the mean is 1."""
    _, members, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return (len(labels) / (len(counts) * counts))[members]
