"""A large JPEG 2000 radiograph, decoded at a half, a quarter or less of its side. That is many times faster."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import get_j2k_parameters

from whyscan.arrays import Array


def reduced(tags: Any, frames: int, frame: int, at_least: int) -> Array | None:
    """The stored values, smoothed and thinned. None where only a full decoding is sure to be right."""
    halvings = (min(tags.Rows, tags.Columns) // at_least).bit_length() - 1
    # Pillow rounds the smaller size, where the format rounds it up, and fails if the two differ.
    while halvings > 1 and any(0 < side % 2**halvings < 2 ** (halvings - 1) for side in (tags.Rows, tags.Columns)):
        halvings -= 1
    if halvings < 1 or tags.file_meta.TransferSyntaxUID not in (uid.JPEG2000, uid.JPEG2000Lossless):
        return None
    data = get_frame(tags.PixelData, frame, number_of_frames=frames)
    coded = get_j2k_parameters(data)
    if coded.get("is_signed", True) or tags.PixelRepresentation or coded["precision"] != tags.BitsStored:
        return None
    with suppress(OSError, ValueError):  # it has too few levels, or is damaged, which the full decoding will say
        file: Any = Image.open(io.BytesIO(data), formats=["JPEG2000"])
        if file.size == (tags.Columns, tags.Rows) and file.mode in ("L", "I;16"):
            file.reduce = halvings
            file.load()
            values = np.asarray(file)
            return values >> (8 * values.itemsize - int(coded["precision"]))  # Pillow fills the type's range
    return None
