"""Pictures for a page, with or without a heat map. They are drawn anew, so they carry no metadata."""

import base64
import io
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageFilter

from whyscan.explain.heat import HOTTEST, Heat

WARM = np.array([255, 190, 0])
STRONGEST = 0.55  # opacity


@dataclass(frozen=True)
class Shown:
    picture: Image.Image
    heat: Heat | None


def address(picture: Image.Image, side: int | None = None, heat: Heat | None = None) -> str:
    """A `data:` address of `jpeg`."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture, side, heat)).decode()}"


def jpeg(picture: Image.Image, side: int | None = None, heat: Heat | None = None) -> bytes:
    """With `side` pixels on its longer side."""
    scale = side / max(picture.size) if side else 1
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    pixels = np.asarray(picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3).convert("RGB"))
    file = io.BytesIO()
    Image.fromarray(_heated(pixels, heat) if heat else pixels).save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()


def _heated(pixels: np.ndarray, heat: Heat) -> np.ndarray:
    """The hotter half is tinted, and the hottest tenth gets a line in black and white, which needs no colour.

    What the model never saw is dimmed.
    """
    size = pixels.shape[1], pixels.shape[0]
    values, seen = heat.at(size), replace(heat, grid=np.ones((1, 1), np.float32)).at(size) > 0
    pixels = np.where(seen[..., None], pixels, pixels // 4 + 96)
    low, hot, high = np.quantile(heat.grid, [0.5, 1 - HOTTEST, 1]).clip(min=0)
    if high - low < 1e-9:
        return pixels
    cover = STRONGEST * ((values - low) / (high - low)).clip(0, 1)[..., None]
    drawn = (pixels + cover * (WARM - pixels)).astype(np.uint8)
    inside = Image.fromarray((values > hot).astype(np.uint8))
    rings = [np.asarray(inside.filter(ImageFilter.MaxFilter(size))) > 0 for size in (3, 5)]
    drawn[rings[1] & ~rings[0]] = 0
    drawn[rings[0] & (values <= hot)] = 255
    return drawn
