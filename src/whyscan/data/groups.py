"""Which images must stay on one side of any split."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from whyscan.arrays import Array


def join(*keys: Sequence[Hashable | None]) -> Array:
    """A group number for each image. Images that share any key, such as a patient or a content hash, share a group."""
    size = len(keys[0])
    links = []
    for column in keys:
        first: dict[Hashable, int] = {}
        links += [(index, index if key is None else first.setdefault(key, index)) for index, key in enumerate(column)]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(size, size))
    return connected_components(graph, directed=False)[1]
