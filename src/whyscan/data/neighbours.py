"""Each vector's nearest others, at a cost that grows about linearly."""

import numpy as np

from whyscan.arrays import Array

ALL_PAIRS = 6000  # vectors. Beyond that, each is compared only within a few cells
CELL = 1500
CELLS_OF_EACH = 3
BLOCK = 1024


def nearest(vectors: Array, most: int) -> Array:
    """(pairs, 2) row numbers, the lower first: each vector with its `most` nearest by inner product."""
    found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for members in _cells(vectors):
        part, taken = vectors[members], min(most, len(members) - 1)
        for start in range(0, len(members) if taken > 0 else 0, BLOCK):
            nearness = part[start : start + BLOCK] @ part.T
            rows = np.arange(len(nearness))
            nearness[rows, start + rows] = -np.inf
            for _ in range(taken):  # for a handful, faster than argpartition
                best = nearness.argmax(axis=1)
                found.append((members[start + rows], members[best], nearness[rows, best]))
                nearness[rows, best] = -np.inf
    own, other, nearness = map(np.concatenate, zip(*found, strict=True))
    # Each of a vector's cells has named its nearest. Keep the nearest of them all.
    once = np.unique(own * len(vectors) + other, return_index=True)[1]
    order = once[np.lexsort((-nearness[once], own[once]))]
    kept = order[np.arange(len(order)) - np.searchsorted(own[order], own[order]) < most]
    return np.unique(np.sort(np.stack([own[kept], other[kept]], axis=1), axis=1), axis=0)


def _cells(vectors: Array) -> list[Array]:
    """Overlapping cells about seeded centres. Two near vectors almost always share one."""
    if len(vectors) <= ALL_PAIRS:
        return [np.arange(len(vectors))]
    centres = np.random.default_rng(0).choice(vectors, CELLS_OF_EACH * len(vectors) // CELL, replace=False)
    own = np.concatenate(
        [
            np.argpartition(-block @ centres.T, CELLS_OF_EACH, axis=1)[:, :CELLS_OF_EACH]
            for block in np.array_split(vectors, len(vectors) // BLOCK)
        ]
    ).ravel()
    members = np.argsort(own, kind="stable") // CELLS_OF_EACH
    return np.split(members, np.cumsum(np.bincount(own))[:-1])
