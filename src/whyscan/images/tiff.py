"""TIFF, whose deep and signed kinds Pillow misreads or refuses."""

import io
import logging
import math
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps

from whyscan.images.pixels import PictureError, check_size, from_array, from_pillow, upright
from whyscan.images.reading import Window
from whyscan.images.stack import Acquisition, Stack

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # damage is reported as an error


class Tiff(Stack):
    def __init__(self, data: bytes) -> None:
        self.data = data
        file: Any = tifffile.TiffFile(io.BytesIO(data))
        pages: list[Any] = list(file.pages)
        check_size(pages[0].imagewidth, pages[0].imagelength)
        link = file.pages.next_page_offset  # where the last page that was found says where the next one is
        more = any(data[link : link + file.tiff.offsetsize])
        if more or any(np.max(np.add(page.dataoffsets, page.databytecounts)) > len(data) for page in pages):
            raise EOFError("its pixels end early")
        # Pages of another size are thumbnails, or the levels of a pyramid.
        self.pages = [page for page in pages if page.shape == pages[0].shape]
        self.frames = len(self.pages)
        series = file.series[0]
        beyond = {
            axis: size for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "YXS" and size > 1
        }
        if "C" in beyond or len(beyond) > 1 or math.prod(beyond.values()) > self.frames:
            raise PictureError(
                f"it is a stack with the axes {series.axes}. Save one channel, with a page for each slice"
            )
        self.has_alpha = bool(set(pages[0].extrasamples) & {1, 2})
        if pages[0].photometric.name.startswith("MINIS") and pages[0].samplesperpixel > 1 + self.has_alpha:
            raise PictureError(f"it has {pages[0].samplesperpixel} channels. Save one channel, or three as RGB")

    def picture(self, frame: int, window: Window | None, at_least: int | None) -> Image.Image:
        page = self.pages[frame]
        if page.dtype in (np.uint8, np.bool_) or page.photometric.name not in ("MINISBLACK", "MINISWHITE", "RGB"):
            file = Image.open(io.BytesIO(self.data), formats=["TIFF"])
            file.seek(page.index)
            return from_pillow(file)
        if page.axes not in ("YX", "YXS", "SYX") or page.samplesperpixel > 4:
            raise PictureError(f"its pages have the shape {page.shape}. Save one channel, or three as RGB")
        values = page.asarray(maxworkers=1)
        values = np.moveaxis(values, 0, 2) if page.axes == "SYX" else values
        picture = from_array(values if self.has_alpha or values.ndim == 2 else values[..., :3])
        orientation = {ExifTags.Base.Orientation: page.tags.valueof("Orientation", 1)}
        return upright(ImageOps.invert(picture) if page.photometric.name == "MINISWHITE" else picture, orientation)

    def acquisition(self, frame: int) -> Acquisition:
        page = self.pages[frame]
        camera = " ".join(str(page.tags.valueof(name, "")) for name in ("Make", "Model"))
        return Acquisition("TIFF", page.imagewidth, page.imagelength, maker=camera.strip())
