"""Telling segmentation masks from the images beside which they lie."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

MARKED = re.compile(
    r"(?P<image>.+?)[ _.-](?P<mark>mask|seg|segmentation|superpixels|gt|labels?|roi)([ _-]?\d+)?|mask[_-](?P<after>.+)"
)
MASK_FOLDERS = {"mask", "masks", "segmentations"}
MASK_NAMES = {"mask", "seg", "segmentation"}
IMAGE_FOLDERS = {"image", "images", "img", "imgs"}


def masks_among(paths: Sequence[Path]) -> set[Path]:
    """A file is a mask only if its image is there too: `with_mask_1.jpg` alone is a photograph."""
    stems = {(path.parent, _stem(path)) for path in paths}
    beside_images = {(folder.parent, stem) for folder, stem in stems if folder.name.lower() in IMAGE_FOLDERS}
    masks, in_folder = set(), Counter(path.parent for path in paths)
    for path in paths:
        marked = MARKED.fullmatch(_stem(path))
        image = (marked["image"] or marked["after"]) if marked else _stem(path)
        pictured = (path.parent.parent, image)
        in_mask_folder = path.parent.name.lower() in MASK_FOLDERS and (pictured in beside_images or pictured in stems)
        beside = bool(marked) and (path.parent, image) in stems
        # `segmentation.nii.gz` or `mask.png` in a case's folder, and BraTS's `x_seg.nii.gz` beside `x_flair.nii.gz`.
        by_name = _stem(path) in MASK_NAMES or bool(
            marked and marked["mark"] in MASK_NAMES and ".nii" in path.name.lower()
        )
        if in_mask_folder or beside or (by_name and in_folder[path.parent] > 1):
            masks.add(path)
    return masks


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem
