"""Telling segmentation masks from the images beside which they lie."""

import re
from collections.abc import Sequence
from pathlib import Path

MARKED = re.compile(r"(?P<image>.+?)[ _.-](mask|seg|segmentation|superpixels)([ _-]?\d+)?|mask[_-](?P<after>.+)")
MASK_FOLDERS = {"mask", "masks", "segmentations"}
IMAGE_FOLDERS = {"image", "images", "img", "imgs"}


def masks_among(paths: Sequence[Path]) -> set[Path]:
    """A file is a mask only if its image is there too: `with_mask_1.jpg` alone is a photograph."""
    stems = {(path.parent, _stem(path)) for path in paths}
    beside_images = {(folder.parent, stem) for folder, stem in stems if folder.name.lower() in IMAGE_FOLDERS}
    masks = set()
    for path in paths:
        marked = MARKED.fullmatch(_stem(path))
        image = (marked["image"] or marked["after"]) if marked else _stem(path)
        in_mask_folder = path.parent.name.lower() in MASK_FOLDERS and (path.parent.parent, image) in beside_images
        if in_mask_folder or (marked and (path.parent, image) in stems):
            masks.add(path)
    return masks


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem
