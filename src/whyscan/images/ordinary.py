"""JPEG, PNG and the other formats that Pillow reads."""

import io
import math
import warnings
from typing import BinaryIO

from PIL import ExifTags, Image

from whyscan.images.pixels import PictureError, check_size, from_array, from_pillow, upright
from whyscan.images.reading import Window
from whyscan.images.stack import Acquisition, Stack

# Pillow knows more formats, but some of them start other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "JPEG2000", "PPM", "AVIF")

# Pillow warns from 89 megapixels; `check_size` holds the limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_ordinary(file: BinaryIO) -> Image.Image:
    return Image.open(file, formats=FORMATS)


class Ordinary(Stack):
    def __init__(self, data: bytes) -> None:
        self.data, self.file = data, open_ordinary(io.BytesIO(data))
        self.size = self.file.size
        check_size(*self.size)
        # The other pictures in a phone's JPEG are previews and depth maps. Those of an animation are a clip.
        self.kind = "JPEG" if self.file.format == "MPO" else str(self.file.format)
        self.frames = 1 if self.kind == "JPEG" else getattr(self.file, "n_frames", 1)

    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        if self._is_deep_colour():
            import imagecodecs

            decode = imagecodecs.png_decode if self.kind == "PNG" else imagecodecs.jpeg2k_decode
            return upright(from_array(decode(self.data)), self.file.getexif())
        self.file.seek(frame)
        if at_least and self.kind == "JPEG":
            self.file.draft(None, (at_least, at_least))
        return from_pillow(self.file)

    def full_size(self, picture: Image.Image) -> tuple[int, int]:
        if self.kind != "JPEG":
            return picture.size
        turned = self.file.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (self.size[1], self.size[0]) if turned else self.size

    def acquisition(self, frame: int) -> Acquisition:
        exif = self.file.getexif()
        camera = " ".join(str(exif.get(tag, "")).strip("\0 ") for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
        return Acquisition(self.kind, *self.size, maker=camera.strip())

    def _is_deep_colour(self) -> bool:
        """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit picture nearly black."""
        if self.file.mode not in ("RGB", "RGBA", "LA"):
            return False
        if self.kind == "PPM" and len(self.data) >= 6 * math.prod(self.size) and self.data.startswith(b"P6"):
            raise PictureError("it is a PPM file with 16-bit colour. Save it as PNG or TIFF")
        return self.kind == "JPEG2000" or (self.kind == "PNG" and self.data[24] == 16)


class InMemory(Stack):
    """A picture that a Python caller gave."""

    def __init__(self, picture: Image.Image) -> None:
        self.held = picture

    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        return self.held

    def acquisition(self, frame: int) -> Acquisition:
        return Acquisition("in memory", *self.held.size)
