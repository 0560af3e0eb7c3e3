"""Names for the array types that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Weights: TypeAlias = dict[str, Array]


def unit(vectors: Array) -> Array:
    """Scale each vector along the last axis to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
