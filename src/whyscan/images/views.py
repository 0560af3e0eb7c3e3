"""Augmented views: seeded crops of one picture, of which some look as if from another scanner."""

import math
import random
from dataclasses import dataclass

from PIL import Image, ImageEnhance, ImageFilter

SMALLEST_AREA = 0.6  # smaller crops too often cut off the finding that the label is about
WIDEST_STRETCH = 1.25
# A retaken view, at most.
TURN, AREAS, GAMMA, CONTRAST = 12, (0.55, 1.15), 1.5, 1.4
BLUR, SHARPENING = 0.005, 0.009  # radii, as parts of the side
WORKING_SIDE = 448  # a larger picture is first reduced towards this


@dataclass(frozen=True)
class View:
    """View 0 is the whole picture. The others are crops, of which the odd ones are mirrored if `flips` is set."""

    number: int = 0
    flips: bool = False
    retakes: bool = False

    @property
    def mirrored(self) -> bool:
        return self.flips and self.number % 2 == 1

    @property
    def retaken(self) -> bool:
        return self.retakes and self.number % 3 == 1

    @property
    def key(self) -> str:
        return f"{self.number}{'m' * self.mirrored}{'r' * self.retaken}"

    def of(self, picture: Image.Image, digest: str) -> Image.Image:
        """It follows from the content alone, so every run finds it in the cache."""
        if self.number == 0:
            return picture
        draw = random.Random(f"{digest}/{self.number}")
        view = _retaken(picture, draw) if self.retaken else _cropped(picture, draw)
        return view.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.mirrored else view


WHOLE = (View(),)


def _cropped(picture: Image.Image, draw: random.Random, areas: tuple[float, float] = (SMALLEST_AREA, 1)) -> Image.Image:
    """An area above 1 brings a black margin."""
    area, widest = draw.uniform(*areas), math.sqrt(areas[1])
    stretch = WIDEST_STRETCH ** draw.uniform(-1, 1)
    width = math.ceil(picture.width * min(widest, math.sqrt(area * stretch)))
    height = math.ceil(picture.height * min(widest, math.sqrt(area / stretch)))
    left = round(draw.random() * (picture.width - width))
    top = round(draw.random() * (picture.height - height))
    return picture.crop((left, top, left + width, top + height))


def _retaken(picture: Image.Image, draw: random.Random) -> Image.Image:
    """Slightly turned, in another frame, and with other tones and sharpness."""
    small = picture.reduce(max(1, min(picture.size) // WORKING_SIDE))
    view = _cropped(small.rotate(draw.uniform(-TURN, TURN), Image.Resampling.BILINEAR), draw, AREAS)
    gamma = GAMMA ** draw.uniform(-1, 1)
    view = view.point([round(255 * (level / 255) ** gamma) for level in range(256)] * len(view.getbands()))
    view = ImageEnhance.Contrast(view).enhance(CONTRAST ** draw.uniform(-1, 1))
    blur, side = draw.uniform(-1, 1), min(view.size)
    if blur > 0:
        return view.filter(ImageFilter.GaussianBlur(blur * BLUR * side))
    return view.filter(ImageFilter.UnsharpMask(SHARPENING * side, round(-100 * blur), 0))
