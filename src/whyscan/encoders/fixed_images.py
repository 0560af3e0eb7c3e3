"""The fixed pictures on which the int8 engine is tuned and checked, so that it never depends on a user's data."""

import random

from PIL import Image, ImageDraw, ImageFilter, ImageOps
from sklearn.datasets import load_sample_images

SIDE = 256


def tuning_images() -> list[Image.Image]:
    """scikit-learn's two sample photographs, in colour and in grey, and eight drawn pictures."""
    photos = [Image.fromarray(values) for values in load_sample_images().images]
    return [*photos, *(photo.convert("L").crop((150, 50, 450, 350)) for photo in photos), *map(_discs, range(8))]


def checking_images() -> list[Image.Image]:
    """Other parts of the photographs, and other drawn pictures."""
    parts = [
        ImageOps.mirror(Image.fromarray(values).crop((40, 120, 340, 420))) for values in load_sample_images().images
    ]
    return [*parts, *map(_discs, range(8, 12))]


def _discs(seed: int) -> Image.Image:
    """Overlapping discs have edges at every scale, as real pictures do. Most are grey on black, like a scan."""
    draw = random.Random(seed)
    picture = Image.new("RGB", (SIDE, SIDE))
    pen = ImageDraw.Draw(picture)
    spread = 30 if seed % 2 else 70
    for number in range(1, 151):
        radius = 100 * number**-0.6
        x, y = draw.gauss(SIDE / 2, spread), draw.gauss(SIDE / 2, spread)
        colour = tuple(draw.randrange(256) for _ in range(3))
        pen.ellipse((x - radius, y - radius * draw.uniform(0.4, 1.2), x + radius, y + radius), fill=colour)
    picture = picture.filter(ImageFilter.GaussianBlur(draw.uniform(0, 3)))
    return picture.convert("L") if seed % 4 else picture
