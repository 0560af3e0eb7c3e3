"""What one pass through the encoder yields."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyscan.arrays import Array

GRID = 4  # regions along each side of a picture
LOWER_LAYERS = 3  # of those that are kept

type Gather = Callable[[Any, str], Array]
"""What to keep of (images, lower layers, patches, width) tokens, which lie on the device that is named."""


@dataclass(frozen=True)
class Features:
    """One row for each image, or for each view of an image. NaN stands for layers that a model never reads."""

    pooled: Array
    """(rows, size): the backbone's embedding, of unit length and comparable with text features."""
    layers: Array
    """(rows, layers, width): the mean patch token after each of the backbone's chosen blocks."""
    regions: Array | None = None
    """(rows, GRID * GRID, width), for questions: a middle block's mean token in each region, row by row."""
    concepts: Array | None = None
    """(rows, concepts): whether each of the task's concepts is present."""
    domain: Array | None = None
    """(rows, its size): the concept model's embedding of the whole picture."""
    caption: Array | None = None
    """(rows, size): the text feature of the whole picture's caption."""
    pixels: Array | None = None
    """(rows, 3, side, side), in bytes, for a method that changes the image tower."""
    textures: Array | None = None
    """(rows, 3, length), for classes: how the patch tokens of each lower block vary together."""

    def __len__(self) -> int:
        return len(self.pooled)

    def __getitem__(self, rows: Array | slice) -> Features:
        return Features(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    @classmethod
    def unpack(cls, rows: Array, size: int, width: int) -> Features:
        """Split rows as engines return them: the pooled vector, then each layer."""
        rows = np.atleast_2d(rows)
        return cls(rows[:, :size], rows[:, size:].reshape(len(rows), (rows.shape[1] - size) // width, width))

    def coarse(self, grid: int) -> Array:
        """(rows, grid * grid, width): the regions, merged."""
        assert self.regions is not None
        return region_shares(GRID**2, grid) @ self.regions


def packed(pooled: Array | None, means: Array, size: int, length: int) -> Array:
    """What `Features.unpack` takes. The (rows, length) means may end early, and then there is no pooled vector."""
    rows = np.full((len(means), size + length), np.nan, np.float32)
    rows[:, size : size + means.shape[1]] = means
    if pooled is not None:
        rows[:, :size] = pooled
    return rows


def all_patches(patches: Array, device: str) -> Array:
    """A `Gather` that keeps everything."""
    return patches


def stacked(parts: Sequence[Features]) -> Features:
    names = [name for name, values in vars(parts[0]).items() if values is not None]
    return Features(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def region_index(layers: int) -> int:
    """Which of the kept layers gives the regions: half way up, where tokens say most about what is where."""
    return layers // 4


def standardized(patches: Array) -> Array:
    """Each token by itself, since a few are a hundred times the rest. It takes PyTorch's tensors too."""
    centred = patches - patches.mean(axis=-1, keepdims=True)
    return centred / ((centred * centred).mean(axis=-1, keepdims=True) + 1e-5) ** 0.5


def region_shares(tokens: int, grid: int = GRID) -> Array:
    """(regions, tokens). A token that lies across two regions counts for each by its area."""
    side = math.isqrt(tokens)
    shares = np.eye(grid, dtype=np.float32).repeat(side, axis=1).reshape(grid, side, grid).sum(axis=2) / side
    return np.kron(shares, shares)
