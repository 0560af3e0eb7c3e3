"""A picture to the pixels that a backbone expects, as its own processor would make them."""

from typing import Any, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel

from whyscan.arrays import Array

DECODED_SIDES = 3


class Preprocessing(BaseModel, frozen=True):
    """SigLIP squashes the picture to a square. CLIP resizes the short side to `short_side` and cuts out the centre."""

    side: int
    short_side: int | None
    resample: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]

    @classmethod
    def of(cls, processor: Any, side: int) -> Self:
        """Read the settings of a transformers image processor, so that later runs need not import it."""
        return cls(
            side=side,
            short_side=(processor.size.get("shortest_edge") or side) if processor.do_center_crop else None,
            resample=int(processor.resample),
            mean=processor.image_mean if processor.do_normalize else (0, 0, 0),
            std=processor.image_std if processor.do_normalize else (1, 1, 1),
        )

    @property
    def decoded_side(self) -> int:
        """A large JPEG is decoded at no less than this."""
        return DECODED_SIDES * self.side

    def __call__(self, picture: Image.Image) -> Array:
        """(3, side, side), in float32."""
        return self.normalized(self.resized(picture))

    def resized(self, picture: Image.Image) -> Array:
        """(3, side, side), in bytes."""
        small = picture.resize((self.side, self.side), Image.Resampling(self.resample), self.box(*picture.size))
        return np.asarray(small.convert("RGB")).transpose(2, 0, 1)

    def normalized(self, pixels: Array) -> Array:
        values = np.ascontiguousarray(pixels).astype(np.float32)  # bytes are quicker to put in order
        mean, std = np.array([self.mean, self.std], np.float32)[..., None, None]
        values /= 255
        values -= mean
        values /= std
        return values

    def box(self, width: int, height: int) -> tuple[float, float, float, float] | None:
        """The part that resizing and then cropping would keep. Resizing all of a thin strip would fill the memory."""
        if self.short_side is None:
            return None
        edges = []
        for length in (width, height):
            resized = max(self.side, int(self.short_side * length / min(width, height)))
            start = (resized - self.side) // 2
            edges.append((start * length / resized, (start + self.side) * length / resized))
        (left, right), (top, bottom) = edges
        return left, top, right, bottom
