"""Which images must stay on one side of any split."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from whyscan.arrays import Array


def join(*keys: Iterable[Hashable | None]) -> Array:
    """A group number for each image. Images that share any key, such as a patient or a family of copies, share one."""
    columns = [list(column) for column in keys]
    return connect(np.concatenate([links(column) for column in columns]), len(columns[0]))


def links(keys: Iterable[Hashable | None]) -> Array:
    """(links, 2): each image whose key has come before, and the first image with that key."""
    first: dict[Hashable, int] = {}
    pairs = [(index, first.setdefault(key, index)) for index, key in enumerate(keys) if key is not None]
    return np.array([pair for pair in pairs if pair[0] != pair[1]], int).reshape(-1, 2)


def connect(pairs: Array, images: int) -> Array:
    """A number for each image, which it shares with all that a chain of `pairs` leads to."""
    if not len(pairs):
        return np.arange(images)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(images, images))
    return connected_components(graph, directed=False)[1]
