"""Augmented views: seeded crops of one picture."""

import math
import random
from dataclasses import dataclass

from PIL import Image

SMALLEST_AREA = 0.6  # smaller crops too often cut off the finding that the label is about
WIDEST_STRETCH = 1.25


@dataclass(frozen=True)
class View:
    """View 0 is the whole picture. The others are crops, of which the odd ones are mirrored if `flips` is set."""

    number: int = 0
    flips: bool = False

    @property
    def mirrored(self) -> bool:
        return self.flips and self.number % 2 == 1

    @property
    def key(self) -> str:
        return f"{self.number}{'m' if self.mirrored else ''}"

    def of(self, picture: Image.Image, digest: str) -> Image.Image:
        """The crop follows from the content alone, so every run finds it in the cache."""
        if self.number == 0:
            return picture
        draw = random.Random(f"{digest}/{self.number}")
        area = draw.uniform(SMALLEST_AREA, 1)
        stretch = WIDEST_STRETCH ** draw.uniform(-1, 1)
        width = math.ceil(picture.width * min(1, math.sqrt(area * stretch)))
        height = math.ceil(picture.height * min(1, math.sqrt(area / stretch)))
        left = round(draw.random() * (picture.width - width))
        top = round(draw.random() * (picture.height - height))
        crop = picture.crop((left, top, left + width, top + height))
        return crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.mirrored else crop


WHOLE = (View(),)
