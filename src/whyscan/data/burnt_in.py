"""Whether a picture is likely to hold a line of burnt-in text, such as a name or a date. It reads no words."""

import numpy as np
from PIL import Image
from scipy import ndimage

from whyscan.arrays import Array

LONGEST_SIDE = 1024
CONTRAST = 60  # grey levels between a stroke and what lies around it
FEWEST_STROKES = 9  # across a line: about seven letters


def has_burnt_in_text(picture: Image.Image) -> bool:
    grey = picture.convert("L")
    pixels = np.asarray(grey.reduce(-(-max(grey.size) // LONGEST_SIDE)))
    stroke = max(2, round(max(pixels.shape) / 170))
    return any(_has_line(shades, stroke) for shades in (pixels, ~pixels))


def _has_line(pixels: Array, stroke: int) -> bool:
    """Text is thin bright strokes, close together, in a level band that stands clear of all other strokes."""
    ground = _spread(_spread(pixels, stroke, np.minimum), stroke, np.maximum)
    strokes = pixels - ground > CONTRAST
    starts = strokes[:, 1:] & ~strokes[:, :-1]
    if np.count_nonzero(starts, axis=1).max(initial=0) < FEWEST_STROKES:
        return False
    bands = _spread(strokes, 2 * stroke, np.maximum, axes=(1,))
    for rows, columns in ndimage.find_objects(ndimage.label(bands)[0]):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if not (5 <= height <= 12 * stroke and width >= 3.5 * height):
            continue
        crossings = np.sort(np.count_nonzero(starts[rows, max(0, columns.start - 1) : columns.stop], axis=1))
        busy = crossings[height // 2]
        if busy >= max(FEWEST_STROKES, 0.7 * width / height) and bands[rows, columns].mean() > 0.55:
            return True
    return False


def _spread(values: Array, reach: int, pick: np.ufunc, axes: tuple[int, ...] = (0, 1)) -> Array:
    """The least or the greatest value within `reach`. It doubles the reach in each step."""
    for axis in axes:
        values, done = values.swapaxes(0, axis), 0
        while done < reach:
            step, wider = min(done + 1, reach - done), values.copy(order="K")
            pick(wider[step:], values[:-step], out=wider[step:])
            pick(wider[:-step], values[step:], out=wider[:-step])
            values, done = wider, done + step
        values = values.swapaxes(0, axis)
    return values
