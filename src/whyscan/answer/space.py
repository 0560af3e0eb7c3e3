"""An image as one vector that knows what is where."""

from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.features import Features

# Of a squared distance: the four quarters, their difference from left to right, and the top of the encoder.
SHARES = (0.6, 0.2, 0.2)


@dataclass(frozen=True)
class ImageSpace:
    mean: Array
    spread: Array
    weight: Array
    """Times `standard`, it puts two random images at a squared distance of 1."""

    @classmethod
    def fit(cls, features: Features) -> ImageSpace:
        means, spreads, weights = [], [], []
        for share, pieces in zip(SHARES, _parts(features), strict=True):
            for piece in pieces:
                variance = piece.var(axis=0)
                means.append(piece.mean(axis=0))
                spreads.append(np.sqrt(variance + 0.01 * variance.mean() + 1e-6 * (piece**2).mean() + 1e-12))
                weights.append(np.full(piece.shape[1], (share / (2 * len(pieces) * piece.shape[1])) ** 0.5, np.float32))
        return cls(*map(np.concatenate, (means, spreads, weights)))

    def standard(self, features: Features) -> Array:
        return (
            np.concatenate([piece for part in _parts(features) for piece in part], axis=1) - self.mean
        ) / self.spread

    def place(self, features: Features) -> Array:
        return self.standard(features) * self.weight


def _parts(features: Features) -> tuple[list[Array], ...]:
    quarters, rows = features.coarse(2), len(features)
    sideways = quarters[:, ::2] - quarters[:, 1::2]
    top = [*features.layers.swapaxes(0, 1)[-3:], features.pooled]
    return [quarters.reshape(rows, -1)], [sideways.reshape(rows, -1)], top
