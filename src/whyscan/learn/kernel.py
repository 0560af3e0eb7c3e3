"""An RBF kernel over the encoder's layers: how alike two images are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from whyscan.arrays import Array, back, library, on
from whyscan.encoders.features import LOWER_LAYERS, Features

type Layers = Literal["all", "middle", "top", "means", "middle-means"]

# Among the five layers that are kept (4, 6, 8, 10 and 12 of 12) and then the pooled vector, and whether with textures.
PARTS: dict[Layers, tuple[slice, bool]] = {
    "all": (slice(None), True),
    "middle": (slice(LOWER_LAYERS), True),
    "top": (slice(-2, None), False),
    "means": (slice(None), False),
    "middle-means": (slice(LOWER_LAYERS), False),
}
CASES_AT_ONCE = 512
FEWEST_FOR_A_GPU = 16  # points, to be worth sending it the cases


@dataclass(frozen=True)
class Space:
    """Features are standardized, and layers weigh the same. Two random images are at a squared distance of 1."""

    mean: Array
    scale: Array
    """0 for the features that are not used."""

    @classmethod
    def fit(cls, features: Features, layers: Layers) -> Space:
        parts, means, (chosen, textured) = _parts(features), features.layers.shape[1] + 1, PARTS[layers]
        used = [*range(means)[chosen], *range(means, len(parts) * textured)]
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
        return points if (used := self.scale > 0).all() else points.compress(used, axis=1)


def squared_distances(points: Array, others: Array, device: str = "cpu", lengths: Array | None = None) -> Array:
    """`lengths` are the squared ones of `others`, where they are known."""
    einsum, distances = library(device).einsum, points @ others.T
    distances *= -2
    distances += einsum("ij,ij->i", points, points)[:, None]
    distances += einsum("ij,ij->i", others, others) if lengths is None else lengths
    return distances


def kernel_scores(blocks: Iterator[Array], alphas: Array) -> Array:
    """`sum_i alpha_i k(x, x_i)` for each point, from `kernel_blocks`."""
    starts = range(0, len(alphas), CASES_AT_ONCE)
    return reduce(np.add, (block @ alphas[n : n + CASES_AT_ONCE] for block, n in zip(blocks, starts, strict=True)))


def scores_nearby(points: Array, cases: Array, alphas: Array, sharpness: float, lengths: Array | None = None) -> Array:
    """`kernel_scores` of points that lie close to the first, for the cost of one.

    `k(x, x_i)` is `exp(-s |x|^2) exp(2 s x.x_i) exp(-s |x_i|^2)`. Only its middle factor is taken to first order.
    """
    points = points.astype(float)
    terms = np.hstack(list(kernel_blocks(points[:1], cases, sharpness, lengths=lengths))) * alphas.T
    squares = np.einsum("ij,ij->i", points, points)
    rises = 2 * sharpness * (points - points[0]) @ (terms @ cases).T
    return np.exp(sharpness * (squares[0] - squares))[:, None] * (terms.sum(axis=1) + rises)


def kernel_blocks(
    points: Array, cases: Array, sharpness: float, device: str = "cpu", lengths: Array | None = None
) -> Iterator[Array]:
    """`k(x, x_i)`, for some cases at a time.

    In float64: the alphas are large and mostly cancel, so float32's rounding, which depends on the batch, would show.
    """
    device = "cpu" if device == "mps" or len(points) < FEWEST_FOR_A_GPU else device  # Apple's have no float64
    arrays = library(device)

    def widened(values: Array) -> Array:
        return arrays.asarray(on(device, values), dtype=arrays.float64)

    points = widened(points)
    for start in range(0, len(cases), CASES_AT_ONCE):
        some = slice(start, start + CASES_AT_ONCE)
        known = None if lengths is None else widened(lengths[some])
        distances = squared_distances(points, widened(cases[some]), device, known)
        yield back(arrays.exp(-sharpness * distances))


def joined(features: Features) -> Array:
    """(rows, all layers, the pooled vector and then any textures)."""
    return np.concatenate(_parts(features), axis=1)


def parted(rows: Array, like: Features) -> Features:
    """The inverse of `joined`. All else stays as in `like`."""
    layers, pooled, rest = np.hsplit(rows, np.cumsum([like.layers[0].size, like.pooled.shape[1]]))
    textures = None if like.textures is None else rest.reshape(len(rows), *like.textures.shape[1:])
    return replace(like, layers=layers.reshape(len(rows), *like.layers.shape[1:]), pooled=pooled, textures=textures)


def _parts(features: Features) -> list[Array]:
    textures = [] if features.textures is None else list(features.textures.swapaxes(0, 1))
    return [*features.layers.swapaxes(0, 1), features.pooled, *textures]
