"""What one pass through the encoder yields."""

from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array


@dataclass(frozen=True)
class Features:
    """One row for each image, or for each view of an image."""

    pooled: Array
    """(rows, size): the backbone's embedding, of unit length and comparable with text features."""
    layers: Array
    """(rows, layers, width): the mean patch token after each of the backbone's chosen blocks."""

    def __len__(self) -> int:
        return len(self.pooled)

    def __getitem__(self, rows: Array | slice) -> "Features":
        return Features(self.pooled[rows], self.layers[rows])

    @classmethod
    def unpack(cls, rows: Array, size: int, width: int) -> "Features":
        """Split rows as engines return them and the cache holds them: the pooled vector, then each layer."""
        rows = np.atleast_2d(rows)
        return cls(rows[:, :size], rows[:, size:].reshape(len(rows), (rows.shape[1] - size) // width, width))
