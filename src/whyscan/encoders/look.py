"""One image as a model sees it, for an explanation."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from whyscan.arrays import Array
from whyscan.encoders.features import Features
from whyscan.encoders.preprocess import Preprocessing
from whyscan.images.read import Content, Slice


@dataclass(frozen=True)
class Sight:
    digest: str
    picture: Image.Image
    """As a viewer shows it, but perhaps smaller."""
    size: tuple[int, int]
    """Of `read_image`'s picture."""
    slice: Slice | None
    pixels: Array
    """(3, side, side), in bytes: what goes into the encoder."""
    box: tuple[float, float, float, float]
    """The part of the picture that those show: left, top, right and bottom, from 0 to 1."""

    @classmethod
    def of(cls, content: Content, prepare: Preprocessing) -> Sight:
        picture = content.picture(at_least=prepare.decoded_side)
        width, height = picture.size
        left, top, right, bottom = prepare.box(width, height) or (0, 0, width, height)
        box = left / width, top / height, right / width, bottom / height
        return cls(
            content.digest, picture, content.stack.full_size(picture), content.slice, prepare.resized(picture), box
        )

    @property
    def seen(self) -> Image.Image:
        return Image.fromarray(np.ascontiguousarray(self.pixels.transpose(1, 2, 0)))


@dataclass(frozen=True)
class Look(Sight):
    """With what the frozen encoder makes of it."""

    features: Features
    patches: Array
    """(layers, patches, width): the tokens of the lower layers, which still speak of their own place."""
