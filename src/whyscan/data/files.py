"""Finding the images in a folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from whyscan.data.records import LeftOut
from whyscan.errors import WhyscanError, count, some
from whyscan.images.read import is_image
from whyscan.progress import log

LITTER = {".ds_store", "__macosx", "thumbs.db", "desktop.ini", "dicomdir", ".ipynb_checkpoints"}
LITTER_PREFIXES = ("._", "~$")


@dataclass
class Listing:
    images: list[Path] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def list_images(folder: Path) -> Listing:
    """All images under a folder, in sorted order, and all else but what operating systems leave behind."""
    listing = Listing()
    for found in _walk(folder, (folder.resolve(),)):
        if isinstance(found, LeftOut):
            listing.left_out.append(found)
        elif is_image(found):
            listing.images.append(found)
        else:
            listing.left_out.append(LeftOut(found, "not an image"))
    return listing


def expand(inputs: Iterable[Path]) -> list[Path]:
    """Files as they are given, and the images in each folder."""
    paths = []
    for path in inputs:
        if not path.exists():
            raise WhyscanError(f"{path} does not exist. Give an image, or a folder of images.")
        listing = list_images(path) if path.is_dir() else Listing([path])
        if not listing.images:
            raise WhyscanError(f"{path} holds no images. Give an image, or a folder of images.")
        announce(listing.left_out)
        paths += listing.images
    return paths


def announce(left_out: Iterable[LeftOut]) -> None:
    by_reason = defaultdict(list)
    for item in left_out:
        by_reason[item.reason].append(item.path)
    for reason, paths in by_reason.items():
        log.warning("Left out %s (%s): %s", count(len(paths), "item"), reason, some(paths, 3))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path | LeftOut]:
    """Follows links, which researchers use to build class folders without copying."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise WhyscanError(f"The folder {folder} cannot be listed: {error.strerror}. Mend or move it.") from error
    for path in paths:
        if path.name.lower() in LITTER or path.name.startswith(LITTER_PREFIXES):
            continue
        if path.name.startswith("."):
            yield LeftOut(path, "hidden")
        elif path.is_file() or not path.exists():  # a broken link is reported when it is read
            yield path
        elif not path.is_dir():
            yield LeftOut(path, "not a file")
        elif any(outer.is_relative_to(path.resolve()) for outer in above):
            yield LeftOut(path, "a link to a folder that holds it")
        else:
            yield from _walk(path, (*above, path.resolve()))
