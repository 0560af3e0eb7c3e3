"""Whether an image is like those of training: as near to them as they are to other patients' images."""

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.encoders.features import Features
from whyscan.learn.folds import turns
from whyscan.learn.kernel import Layers, Space, squared_distances

MOST_KEPT, MOST_MEASURED = 512, 4096  # images
NEIGHBOURS = 3
USUAL = 0.98  # of training images
MARGIN = 1.1  # and more for few groups, which show little of how images vary
SPARSER = 1.2  # times the limit, among a part of the images


def fit_familiarity(features: Features, groups: Array, seed: int, layers: Layers = "means") -> Weights:
    """From a row for each training image."""
    order = np.random.default_rng(seed).permutation(len(groups))
    # One image of each group comes before the second of any, so that no patient crowds out the others.
    chosen = order[np.argsort(turns(groups[order]), kind="stable")][:MOST_MEASURED]
    groups = groups[chosen] if np.ptp(groups) else np.arange(len(chosen))
    space = Space.fit(features[chosen], layers)
    points = space.place(features[chosen])
    kept = points[:MOST_KEPT].astype(np.float16)
    distances = squared_distances(points, kept.astype(np.float32))
    distances[groups[:, None] == groups[:MOST_KEPT]] = np.inf
    neighbours = int(np.isfinite(distances).sum(axis=1).min().clip(1, NEIGHBOURS))
    usual = np.quantile(np.nan_to_num(_nearest(distances, neighbours), posinf=0), USUAL)
    limit = max(usual, 1e-3) * (MARGIN + len(np.unique(groups)) ** -0.5)
    return vars(space) | {
        "points": kept,
        "images": chosen[:MOST_KEPT],
        "neighbours": np.array(neighbours),
        "limit": np.array(limit),
    }


def is_familiar(weights: Weights, features: Features) -> Array:
    """For each row."""
    return is_near(weights, distances_to_kept(weights, features))


def distances_to_kept(weights: Weights, features: Features) -> Array:
    """(rows, kept images), squared. In float64, so that the batch has no say."""
    points = Space(weights["mean"], weights["scale"]).place(features).astype(float)
    return squared_distances(points, np.asarray(weights["points"], float))


def is_near(weights: Weights, distances: Array) -> Array:
    return _nearest(distances, int(weights["neighbours"])) <= weights["limit"]


def is_near_one_of(weights: Weights, distances: Array, images: Array) -> bool:
    """For one row, and some training images' numbers. True if too few of those were kept to say."""
    own = distances[np.isin(weights["images"], images)]
    return bool(len(own) < NEIGHBOURS or own.min() <= SPARSER * weights["limit"])


def _nearest(distances: Array, neighbours: int) -> Array:
    return np.partition(distances, neighbours - 1, axis=1)[:, :neighbours].mean(axis=1)
