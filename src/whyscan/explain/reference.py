"""What a heat map compares an image with: the usual patches of each class. It is learnt in training."""

from collections.abc import Sequence

import numpy as np

from whyscan.arrays import Array, Weights, unit
from whyscan.encoders.features import Features, standardized
from whyscan.learn.kernel import Space, joined, squared_distances

KINDS = 32  # of patch, in a class
FEWEST_IN_A_KIND = 4  # patches, so that none is kept as it is
SOFTNESS = 0.15  # of the match between a patch and the kinds
PLAIN_SHARE = 0.4  # of the class's mean patch, without which a lesion that both classes can show would vanish
MOST_ROWS, RANK, PENALTY = 1000, 128, 1.0
MOST_IMAGES, MOST_OF_A_CLASS, FEWEST_OF_A_CLASS = 32, 8, 2


def choose_images(digests: Sequence[str], labels: Array) -> list[list[int]]:
    """Some of each class or, where classes are too many, one list for all.

    Those with the lowest hashes, so that another sample or fold finds most of them in the cache.
    """
    order, each = np.argsort(digests), min(MOST_OF_A_CLASS, MOST_IMAGES // (labels.max() + 1))
    if each < FEWEST_OF_A_CLASS or not labels.any():
        return [order[:MOST_IMAGES].tolist()]
    return [order[labels[order] == label][:each].tolist() for label in range(labels.max() + 1)]


def fit_reference(features: Features, patches: Sequence[Sequence[Array]], seed: int) -> Weights:
    """`patches` has a (layers, patches, width) array for each image that `choose_images` chose."""
    features = features[np.random.default_rng(seed).permutation(len(features))[:MOST_ROWS]]
    weights = {"centre": joined(features).mean(axis=0), **_tracing(features, len(patches[0][0]))}
    if features.regions is not None:
        weights["regions"] = features.regions.mean(axis=0)
    for number, own in enumerate(patches):
        weights[f"kinds{number}"] = _kinds(np.concatenate([tamed(image) for image in own], axis=1), seed)
    return weights


def usual_patches(reference: Weights, patches: Array, label: int) -> Array:
    """For each of an image's (layers, patches, width), what such a patch is like in that class."""
    kinds = reference.get(f"kinds{label}", reference["kinds0"]).astype(np.float32)
    distances = squared_distances(_shape(patches), _shape(kinds))
    shares = np.exp((distances.min(axis=1, keepdims=True) - distances) / SOFTNESS)
    shares *= (1 - PLAIN_SHARE) / shares.sum(axis=1, keepdims=True)
    return (shares + PLAIN_SHARE / kinds.shape[1]) @ kinds


def rarity(reference: Weights, patches: Array) -> Array:
    """For each patch, its distance from the nearest kind in any class, with a mean of about 1."""
    kinds = np.concatenate([own for name, own in reference.items() if name.startswith("kinds")], axis=1)
    distances = squared_distances(_shape(patches), _shape(kinds.astype(np.float32))).min(axis=1).clip(min=1e-9)
    return np.sqrt(distances / distances.mean())


def tamed(patches: Array) -> Array:
    """The encoder keeps notes on the whole picture in a few blank patches, at many times the length of the rest."""
    lengths = np.linalg.norm(patches, axis=2, keepdims=True) + 1e-12
    return patches * np.minimum(1, np.quantile(lengths, 0.9, axis=1, keepdims=True) / lengths).astype(np.float32)


def _kinds(patches: Array, seed: int) -> Array:
    """(layers, kinds, width): the mean of each cluster."""
    from sklearn.cluster import KMeans

    shapes = _shape(patches)
    kinds = min(KINDS, max(1, len(np.unique(shapes[:, :8].round(4), axis=0)) // (2 * FEWEST_IN_A_KIND)))
    members = KMeans(kinds, n_init=1, max_iter=15, random_state=seed).fit_predict(shapes)
    sizes = np.bincount(members)
    common = np.flatnonzero(sizes >= min(FEWEST_IN_A_KIND, int(sizes.max())))
    return np.stack([patches[:, members == kind].mean(axis=1) for kind in common], axis=1).astype(np.float16)


def _shape(patches: Array) -> Array:
    """(patches, layers * width), by which they are matched."""
    return np.concatenate(list(unit(standardized(patches) + 1e-9)), axis=1)


def _tracing(features: Features, layers: int) -> Weights:
    """`step @ into @ out` is how the upper layers move with the lower ones, by ridge regression over the images.

    In the upper layers every token speaks of the whole picture, so their part in a score is traced back like this.
    """
    space, lower = Space.fit(features, "all"), layers * features.layers.shape[2]
    below, above = np.hsplit(space.place(features), [lower])
    strengths, rows = (part[..., -RANK:] for part in np.linalg.eigh(below @ below.T))
    into = space.scale[:lower, None] * (below.T @ rows) / (strengths.clip(min=0) + PENALTY)
    return {"into": into.astype(np.float32), "out": (rows.T @ above / space.scale[lower:]).astype(np.float32)}
