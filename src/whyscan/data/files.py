"""Finding the images in a folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from whyscan.data.masks import masks_among
from whyscan.data.records import NOT_AN_IMAGE, LeftOut
from whyscan.errors import WhyscanError, count, some
from whyscan.fence import inside, reachable
from whyscan.images.read import is_image
from whyscan.images.series import OTHER_SERIES, Scan, Series, gather
from whyscan.progress import log

LITTER = {".ds_store", "__macosx", "thumbs.db", "desktop.ini", "dicomdir", ".ipynb_checkpoints"}
LITTER_PREFIXES = ("._", "~$")


@dataclass(frozen=True)
class Listing:
    scans: list[Scan]
    left_out: list[LeftOut]


def list_scans(folder: Path, series: str | None, *, without_masks: bool = False, deep: bool = True) -> Listing:
    """All scans under a folder, in sorted order, and all else but what operating systems leave behind."""
    images, left_out = [], []
    for found in _walk(folder, (folder.resolve(),), deep):
        if isinstance(found, LeftOut):
            left_out.append(found)
        elif is_image(found):
            images.append(found)
        else:
            left_out.append(LeftOut(found, NOT_AN_IMAGE))
    masks = masks_among(images) if without_masks else set()
    left_out += [LeftOut(path, "a segmentation mask") for path in sorted(masks)]
    gathered = gather([path for path in images if path not in masks], series)
    return Listing(gathered.scans, left_out + [LeftOut(*item) for item in gathered.left_out])


def expand(inputs: Iterable[Path], series: str | None) -> list[Path | Series]:
    """Files as they are given, and the scans in each folder."""
    sources: list[Path | Series] = []
    for path in inputs:
        if not path.exists():
            raise WhyscanError(f"{path} does not exist. Give an image, or a folder of images.")
        listing = list_scans(path, series) if path.is_dir() else Listing([Scan(path, None)], [])
        if not listing.scans:
            raise no_scans(path, listing.left_out)
        announce(listing.left_out)
        sources += [scan.source for scan in listing.scans]
    return sources


def no_scans(place: Path, left_out: Sequence[LeftOut]) -> WhyscanError:
    reasons = some(dict.fromkeys(item.reason for item in left_out), 12)
    if OTHER_SERIES in reasons:
        return WhyscanError(f"{place} holds no scan of the series asked for ({reasons}). Choose one with --series.")
    left = f" (left out: {reasons})" if reasons else ""
    return WhyscanError(f"{place} holds no images{left}. Give a folder that has some.")


def by_reason(left_out: Iterable[LeftOut]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for item in left_out:
        found[item.reason].append(str(item))
    return found


def announce(left_out: Iterable[LeftOut]) -> None:
    for reason, names in by_reason(left_out).items():
        log.warning("Left out %s (%s): %s", count(len(names), "item"), reason, some(names, 3))


def _walk(folder: Path, above: tuple[Path, ...], deep: bool) -> Iterator[Path | LeftOut]:
    """Follows links, which researchers use to build class folders without copying."""
    try:
        paths = sorted(inside(folder).iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise WhyscanError(f"The folder {folder} cannot be listed: {error.strerror}. Mend or move it.") from error
    for path in paths:
        if path.name.lower() in LITTER or path.name.startswith(LITTER_PREFIXES):
            continue
        if path.name.startswith("."):
            yield LeftOut(path, "hidden")
        elif path.is_symlink() and not reachable(path):
            yield LeftOut(path, "a link that leads out of the folders given with --root")
        elif path.is_file() or not path.exists():  # a broken link is reported when it is read
            yield path
        elif not path.is_dir():
            yield LeftOut(path, "not a file")
        elif any(outer.is_relative_to(path.resolve()) for outer in above):
            yield LeftOut(path, "a link to a folder that holds it")
        elif deep:
            yield from _walk(path, (*above, path.resolve()), deep)
