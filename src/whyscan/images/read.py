"""The one reader behind every command."""

import hashlib
import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from whyscan.arrays import Array
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.pixels import MAX_PIXELS, PictureError, from_array, from_pillow

Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array

# Part of every cache key. Raise it when any file would give another picture than before.
READER_VERSION = 1

# Pillow knows more formats, but some of them start other programs.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")
SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm"}

# Pillow warns from 89 megapixels; `check_size` holds the limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Content:
    """An input, fetched once and not yet decoded, so that its digest and its picture belong together."""

    name: str
    digest: str
    held: bytes | Image.Image

    def picture(self) -> Image.Image:
        """In grey (mode L) or colour (RGB)."""
        if isinstance(self.held, Image.Image):
            return self.held
        try:
            return from_pillow(Image.open(io.BytesIO(self.held), formats=FORMATS))
        except Exception as error:  # decoders raise all kinds for damaged files
            raise UnreadableImageError(self.name, _cause(error, self.held)) from error


def read_image(source: Source) -> Image.Image:
    """Read a path, a file's bytes, a PIL image or an array as the RGB picture that a viewer would show."""
    return fetch(source).picture().convert("RGB")


def fetch(source: Source) -> Content:
    """Take in an input, and name it by its content."""
    if isinstance(source, bytes):
        return Content("the bytes given", hashlib.sha256(source).hexdigest(), source)
    if isinstance(source, str | os.PathLike):
        try:
            data = Path(source).read_bytes()
        except OSError as error:
            raise UnreadableImageError(os.fspath(source), f"it cannot be opened: {error.strerror}") from error
        return Content(os.fspath(source), hashlib.sha256(data).hexdigest(), data)
    if not isinstance(source, Image.Image | np.ndarray):
        raise WhyscanError(f"An image is a path, bytes, a PIL image or an array, not {type(source).__name__}.")
    try:
        picture = from_pillow(source) if isinstance(source, Image.Image) else from_array(source)
    except (PictureError, OSError) as error:
        raise UnreadableImageError("the image given", str(error)) from error
    digest = hashlib.sha256(f"{picture.mode}{picture.size}".encode() + picture.tobytes())
    return Content("the image given", digest.hexdigest(), picture)


def is_image(path: Path) -> bool:
    """Whether a file is meant as an image, by its name or else by its content. It may still be damaged."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except UnidentifiedImageError:
        return False
    except Exception:  # it begins like an image, or cannot be opened: reading it will say which
        return True
    return True


def _cause(error: Exception, data: bytes) -> str:
    if isinstance(error, PictureError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return f"it is above the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it, or cut it into tiles"
    if not data:
        return "the file is empty. Copy or export it again"
    if data.lstrip()[:1] == b"<":
        return "it is a web page, not an image; perhaps a download failed. Fetch it again"
    if isinstance(error, UnidentifiedImageError):
        return "it is not in an image format that whyscan reads. Save it as PNG, JPEG or TIFF"
    return f"it is damaged or cut short ({error}). Copy or export it again"
