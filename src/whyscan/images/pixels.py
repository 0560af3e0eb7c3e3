"""Pixel values of any depth and colour model to the 8 bits that a screen shows."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from whyscan.arrays import Array

MAX_PIXELS = 150_000_000
DEEP_MODES = {"I", "F", "I;16", "I;16L", "I;16B", "I;16N"}


class PictureError(Exception):
    """Why some content is no picture. `read_image` adds the file's name."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(
            f"it has {width:,} by {height:,} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels. "
            "Shrink it, or cut it into tiles"
        )
    if width * height == 0:
        raise PictureError("it has no pixels")


def finite_range(values: Array) -> tuple[float, float]:
    if values.dtype.kind == "f" and not (values := values[np.isfinite(values)]).size:
        raise PictureError("none of its pixels is a number")
    return float(values.min()), float(values.max())


def stretch(values: Array) -> Array:
    """Scale the range in use to 0..255. What is not a number becomes black."""
    low, high = finite_range(values)
    values = values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)
    with np.errstate(invalid="ignore"):
        scaled = (values - low) * (255 / (high - low) if high > low else 0)
    return np.nan_to_num(scaled, copy=False, nan=0, posinf=255, neginf=0).round().astype(np.uint8)


def from_array(values: Array) -> Image.Image:
    """A (height, width) or (height, width, channels) array. All but 8-bit values are scaled from the range in use."""
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.dtype.kind not in "biuf" or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (2, 3, 4))):
        raise PictureError(
            f"it is an array of {values.dtype} with shape {values.shape}. "
            "Give numbers in the shape (height, width) or (height, width, 3)"
        )
    check_size(values.shape[1], values.shape[0])
    if values.dtype == np.int64 and values.min() >= 0 and values.max() <= 255:
        values = values.astype(np.uint8)  # NumPy's default for whole numbers says nothing about their depth
    if values.dtype != np.uint8 and values.shape[2:] in ((2,), (4,)):
        return from_array(stretch(values[..., :-1]) * (values[..., -1:] / max(float(values[..., -1].max()), 1e-9)))
    return from_pillow(Image.fromarray(values if values.dtype == np.uint8 else stretch(values)))


def picture_digest(picture: Image.Image) -> str:
    return hashlib.sha256(f"{picture.mode}{picture.size}".encode() + picture.tobytes()).hexdigest()


def upright(picture: Image.Image, exif: Mapping[Any, Any]) -> Image.Image:
    """For a picture that was decoded apart from its file's tags."""
    picture.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
    return ImageOps.exif_transpose(picture)


def from_pillow(picture: Image.Image) -> Image.Image:
    """Upright, grey or RGB, and with transparent parts laid over black."""
    check_size(*picture.size)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode in DEEP_MODES:
        return Image.fromarray(stretch(np.asarray(picture)))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    if picture.mode not in ("L", "RGB"):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    picture.info = {}
    return picture
