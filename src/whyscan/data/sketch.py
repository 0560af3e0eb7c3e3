"""A picture's sketch: what stays the same when it is saved again, resized, flipped, turned, brightened or made noisy.

The picture is shrunk to 64 pixels, reduced to edges of equal local contrast, and sampled on rings about its centre.
Turning it then only shifts each ring, and flipping it reverses them.
"""

import numpy as np
from PIL import Image

from whyscan.arrays import Array

SIDE, RINGS, ANGLES = 64, 20, 96
WHOLE, MIDDLE, SUBJECT = 0, -2, -1  # the places of a picture's sketches. A square one's middle is all of it
WAVES = 40  # around a ring. Finer ones hold little but noise


def _blur(deviation: float) -> Array:
    weights = np.exp(-0.5 * ((np.arange(SIDE)[:, None] - np.arange(SIDE)) / deviation) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_FINE, _COARSE, _LOCAL = _blur(0.7), _blur(2), _blur(4)
_RADII = np.linspace(2, 28, RINGS)[:, None]  # short of the corners and the rim, which turning fills with black
_POINTS = (SIDE - 1) / 2 * (1 + 1j) + _RADII * np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)
(_DOWN, _ROW), (_ALONG, _COLUMN) = ((part % 1, part.astype(int)) for part in (_POINTS.imag, _POINTS.real))
# For so many short rings, one matrix product is several times as fast as an FFT. Real and imaginary parts alternate.
_FOURIER = np.ascontiguousarray(np.fft.rfft(np.eye(ANGLES))[:, :WAVES], np.complex64).view(np.float32)


def sketch(picture: Image.Image) -> Array:
    """(2 or 3, RINGS, ANGLES), in int8.

    One is of the whole picture, squashed to a square, for copies of another shape. One is of what it shows, for copies
    on a larger black canvas. If it is not square, one is of its middle, because squashing bends a turned copy.
    """
    grey = picture.convert("L")
    if (shrink := min(grey.size) / (3 * SIDE)) > 1:
        grey = grey.resize((round(grey.width / shrink), round(grey.height / shrink)), Image.Resampling.BOX)
    (width, height), side = grey.size, min(grey.size)
    boxes = [(0.0, 0.0, float(width), float(height))]
    if max(width, height) > 1.02 * side:
        boxes.append(((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2))
    parts = [grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box) for box in boxes]
    return np.stack([_rings(np.asarray(part, np.float32)) for part in (*parts, _subject(grey))])


def _subject(grey: Image.Image) -> Image.Image:
    """A square about the centre of brightness, as wide as the brightness is spread. Added black changes neither."""
    pixels = np.asarray(grey, np.float32) + np.float32(1e-3)
    centre, variance = [], 0.0
    for profile in (pixels.sum(axis=0), pixels.sum(axis=1)):
        places, shares = np.arange(len(profile)) + 0.5, profile / profile.sum()
        centre.append(shares @ places)
        variance += shares @ (places - centre[-1]) ** 2
    (x, y), reach = centre, 1.15 * variance**0.5
    box = (x - reach, y - reach, x + reach, y + reach)
    part = grey.transform((2 * SIDE, 2 * SIDE), Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
    return part.resize((SIDE, SIDE), Image.Resampling.BILINEAR)


def spectra(sketches: Array) -> Array:
    """(sketches, RINGS, WAVES): the waves around each ring, scaled so that a sketch's likeness to itself is 1."""
    parts = (sketches.reshape(-1, ANGLES).astype(np.float32) @ _FOURIER).reshape(len(sketches), RINGS, 2 * WAVES)
    parts /= np.maximum(np.sqrt(np.einsum("srw,srw->s", parts, parts)), 1e-6)[:, None, None]
    return parts.view(np.complex64)


def likeness(these: Array, those: Array) -> Array:
    """The correlation of each pair of `spectra`, at the best angle, flipped or not."""
    crossed = np.stack([(these * other).sum(axis=-2) for other in (those, those.conj())])
    return np.fft.irfft(crossed, 2 * ANGLES).max(axis=(0, -1)) * ANGLES


def outlines(waves: Array) -> Array:
    """(sketches, 240), from `spectra`. No turn or flip changes it, so a copy is among the nearest."""
    strengths = np.abs(waves[..., 1:25]).reshape(len(waves), RINGS // 2, 2, -1)
    return np.sqrt(strengths.mean(axis=2)).reshape(len(waves), -1)


def _rings(pixels: Array) -> Array:
    edges = _FINE @ pixels @ _FINE.T - _COARSE @ pixels @ _COARSE.T
    contrast = _LOCAL @ edges**2 @ _LOCAL.T
    edges /= np.sqrt(contrast + 0.3 * contrast.mean() + 1e-2)  # the floor keeps a black background's noise small
    above = edges[_ROW, _COLUMN] * (1 - _ALONG) + edges[_ROW, _COLUMN + 1] * _ALONG
    below = edges[_ROW + 1, _COLUMN] * (1 - _ALONG) + edges[_ROW + 1, _COLUMN + 1] * _ALONG
    rings = above * (1 - _DOWN) + below * _DOWN
    rings = (rings - rings.mean(axis=1, keepdims=True)) * np.sqrt(_RADII / _RADII.max())  # by the area of each
    return (rings * 40).round().clip(-127, 127).astype(np.int8)
