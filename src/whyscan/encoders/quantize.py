"""The arithmetic that takes a linear layer to 8-bit integers without changing its answers."""

from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array

# Without VNNI, x86 adds two products of a weight and an 8-bit input in 16 bits. 2 * 255 * 64 still fits,
# so one engine gives the same answers on every processor.
LARGEST_WEIGHT = 64
SMOOTHING = 0.6


@dataclass(frozen=True)
class Inputs:
    """Each input channel of a layer, as seen on the tuning images."""

    mean: Array
    reach: Array
    """The largest distance from the mean."""


@dataclass(frozen=True)
class Linear:
    """`x @ weight.T + bias`."""

    weight: Array
    bias: Array

    def smoothing(self, inputs: Inputs) -> Array:
        """SmoothQuant (Xiao et al., 2023): a scale for each input channel that moves its outliers into the weights."""
        largest = np.maximum(np.abs(self.weight).max(axis=0), 1e-5)
        scale = np.maximum(inputs.reach, 1e-3) ** SMOOTHING / largest ** (1 - SMOOTHING)
        return scale / np.median(scale)

    def expecting(self, shift: Array, scale: Array) -> Linear:
        """The same function, for inputs that arrive as `(x - shift) / scale`."""
        return Linear(self.weight * scale, self.bias + self.weight @ shift)

    def yielding(self, shift: Array, scale: Array) -> Linear:
        """The layer whose outputs are `(y - shift) / scale`."""
        return Linear(self.weight / scale[:, None], (self.bias - shift) / scale)

    def unbiased(self, mean: Array) -> Linear:
        """With a bias that makes up for the rounding of the weights, for inputs that are not centred."""
        integers, step = self.rounded()
        return Linear(self.weight, self.bias + self.weight @ mean - (mean @ integers) * step)

    def rounded(self) -> tuple[Array, Array]:
        """Integer weights (inputs, outputs), and the step of each output channel."""
        step = np.maximum(np.abs(self.weight).max(axis=1), 1e-12) / LARGEST_WEIGHT
        return np.round(self.weight / step[:, None]).T.astype(np.int8), step
