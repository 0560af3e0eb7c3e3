"""Class folders, with or without split folders above them."""

import os
from pathlib import Path

from whyscan.data.files import list_images
from whyscan.data.masks import masks_among
from whyscan.data.records import SPLIT_NAMES, TRAIN, Case, Dataset, LeftOut, name_key
from whyscan.errors import WhyscanError


def read_folders(root: Path) -> Dataset:
    listing = list_images(root)
    if not listing.images:
        raise WhyscanError(f"{root} holds no images. Put each class's images in a folder of its own inside it.")
    masks = masks_among(listing.images)
    left_out = listing.left_out + [LeftOut(path, "a segmentation mask") for path in sorted(masks)]
    folders = {path: path.parts[len(root.parts) : -1] for path in listing.images if path not in masks}
    has_splits = _has_splits(set(folders.values()))
    cases = []
    for path, names in folders.items():
        split = SPLIT_NAMES.get(name_key(names[0])) if has_splits and names else TRAIN
        if split is None:
            left_out.append(LeftOut(path, "outside the train, val and test folders"))
        elif len(names) <= has_splits:
            left_out.append(LeftOut(path, "in no class folder"))
        else:
            cases.append(Case(path, os.fsencode(names[has_splits]).decode(errors="replace"), split))
    if not cases:
        raise WhyscanError(f"The images in {root} are in no class folder. Put each class in a folder of its own.")
    return Dataset(root, cases, left_out)


def _has_splits(folders: set[tuple[str, ...]]) -> bool:
    """`valid/` beside `invalid/`, or `train/` beside `car/`, is a class: a split holds folders or has only its like."""
    named = {names for names in folders if names and name_key(names[0]) in SPLIT_NAMES}
    return any(len(names) > 1 for names in named) or named == folders - {()}
