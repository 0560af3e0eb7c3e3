"""An RBF kernel over the encoder's layers: how alike two images are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.features import Features

Layers: TypeAlias = Literal["all", "middle", "top"]

# Among the five layers that are kept (4, 6, 8, 10 and 12 of 12) and then the pooled vector.
PARTS: dict[Layers, slice] = {"all": slice(None), "middle": slice(3), "top": slice(-2, None)}
CASES_AT_ONCE = 512


@dataclass(frozen=True)
class Space:
    """Features are standardized, and layers weigh the same. Two random images are at a squared distance of 1."""

    mean: Array
    scale: Array
    """0 for the features that are not used."""

    @classmethod
    def fit(cls, features: Features, layers: Layers) -> "Space":
        parts = _parts(features)
        used = range(len(parts))[PARTS[layers]]
        scales = []
        for index, part in enumerate(parts):
            variance = part.var(axis=0)
            spread = np.sqrt(variance + 0.01 * variance.mean() + 1e-10)  # a nearly constant feature is noise
            scales.append((index in used) / (spread * (2 * len(used) * part.shape[1]) ** 0.5))
        return cls(np.concatenate([part.mean(axis=0) for part in parts]), np.concatenate(scales))

    def place(self, features: Features) -> Array:
        points = joined(features)
        points -= self.mean
        points *= self.scale
        return points if self.scale.all() else points.compress(self.scale > 0, axis=1)


def squared_distances(points: Array, others: Array) -> Array:
    distances = points @ others.T
    distances *= -2
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return distances


def kernel_scores(points: Array, cases: Array, alphas: Array, sharpness: float) -> Array:
    """`sum_i alpha_i k(x, x_i)` for each point."""
    scores = np.zeros((len(points), alphas.shape[1]))
    for number, block in enumerate(kernel_blocks(points, cases, sharpness)):
        scores += block @ alphas[number * CASES_AT_ONCE : (number + 1) * CASES_AT_ONCE]
    return scores


def kernel_blocks(points: Array, cases: Array, sharpness: float) -> Iterator[Array]:
    """`k(x, x_i)`, for some cases at a time.

    In float64: the alphas are large and mostly cancel, so float32's rounding, which depends on the batch, would show.
    """
    points = points.astype(np.float64)
    for start in range(0, len(cases), CASES_AT_ONCE):
        yield np.exp(-sharpness * squared_distances(points, cases[start : start + CASES_AT_ONCE].astype(np.float64)))


def joined(features: Features) -> Array:
    """(rows, all layers and then the pooled vector)."""
    return np.concatenate(_parts(features), axis=1)


def _parts(features: Features) -> list[Array]:
    return [*features.layers.swapaxes(0, 1), features.pooled]
