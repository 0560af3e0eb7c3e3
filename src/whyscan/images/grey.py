"""Measured values to shades of grey, from 0 (black) to 1 (white), by the functions of DICOM PS3.3 C.11.2."""

import numpy as np

from whyscan.arrays import Array
from whyscan.images.pixels import finite_range
from whyscan.images.reading import Window


def windowed(values: Array, window: Window, function: str = "LINEAR") -> Array:
    centre, width = window
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    # LINEAR counts whole values, and so takes one off the width. That would ruin a narrow window on fractions.
    if function != "LINEAR_EXACT" and width >= 2:
        centre, width = centre - 0.5, width - 1
    return np.clip((values - centre) / width + 0.5, 0, 1)


def range_in_use(values: Array) -> Window:
    """For LINEAR_EXACT. A picture of one value is black."""
    low, high = finite_range(values)
    width = high - low or 1
    return Window(low + width / 2, width)


def ct_range(units: Array) -> Window:
    """Nothing is darker than air: lower values fill the corners outside the field of view."""
    return range_in_use(np.maximum(units.astype(np.float64), -1024))


def to_bytes(shades: Array) -> Array:
    return np.nan_to_num(shades * 255, nan=0).round().astype(np.uint8)
