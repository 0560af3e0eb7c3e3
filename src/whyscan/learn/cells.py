"""Many rows parted into cells of like rows, so that a kernel for each cell costs no more than the rows grow."""

import numpy as np

from whyscan.arrays import Array, Weights

LEAST_SHARE = 0.1  # of a cell's rows on each side of its cut, which keeps the tree shallow
SAMPLE = 4000


def cut(points: Array, most: int) -> tuple[list[Array], Weights]:
    """Each cell's rows, and the tree of planes that `cells_of` follows. A child under 0 is the cell `~child`."""
    cells: list[Array] = []
    planes: list[Array] = []
    children: list[list[int]] = []

    def grow(rows: Array) -> int:
        if len(rows) <= most:
            cells.append(rows)
            return ~(len(cells) - 1)
        direction = _direction(points[rows[:: len(rows) // SAMPLE + 1]])
        along = points[rows] @ direction
        order = np.argsort(along, kind="stable")
        first = _best_cut(along[order])
        planes.append(np.append(direction, -along[order[first - 1 : first + 1]].mean()))
        children.append([])
        node = len(planes) - 1
        children[node] += [grow(np.sort(side)) for side in np.split(rows[order], [first])]
        return node

    grow(np.arange(len(points)))
    return cells, {
        "planes": np.array(planes, np.float32).reshape(-1, points.shape[1] + 1),
        "children": np.array(children, np.int32).reshape(-1, 2),
    }


def cells_of(points: Array, tree: Weights) -> Array:
    planes, children = tree["planes"], tree["children"]
    nodes = np.full(len(points), 0 if len(planes) else ~0)
    while (going := nodes >= 0).any():
        plane = planes[nodes[going]]
        beyond = np.einsum("ij,ij->i", points[going], plane[:, :-1]) + plane[:, -1] > 0
        nodes[going] = children[nodes[going], beyond.astype(int)]
    return ~nodes


def _direction(points: Array) -> Array:
    """The first principal axis, by power iteration."""
    centred = points - points.mean(axis=0)
    direction = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(20):
        direction = centred.T @ (centred @ direction)
        direction /= max(float(np.linalg.norm(direction)), 1e-12)
    return direction


def _best_cut(values: Array) -> int:
    """How many of these sorted values go to the first side, by Otsu's rule: it cuts between clusters, not through."""
    sizes = np.arange(1, len(values))
    apart = np.cumsum(values - values.mean(), dtype=np.float64)[:-1] ** 2 / (sizes * sizes[::-1])
    return int(sizes[np.where(np.minimum(sizes, sizes[::-1]) >= LEAST_SHARE * len(values), apart, -1).argmax()])
