"""The one reader behind every command."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from whyscan.arrays import Array
from whyscan.errors import UnreadableImageError, WhyscanError, count, some
from whyscan.fence import inside
from whyscan.images.ordinary import InMemory, Ordinary, open_ordinary
from whyscan.images.pixels import MAX_PIXELS, PictureError, from_array, from_pillow, picture_digest
from whyscan.images.reading import AS_SAVED, Reading, Window, WindowChoice
from whyscan.images.series import Series, gather
from whyscan.images.signatures import HEAD, format_of
from whyscan.images.stack import Acquisition, Stack

type Source = str | os.PathLike[str] | Series | bytes | Image.Image | Array

# Part of every cache key. Raise it when any file would give another picture than before.
READER_VERSION = 1

MOST_BYTES = 2 * 10**9
DICOM_NAME = re.compile(r"[\w.-]*\.\d+|[\w-]*\d[\w-]*")
SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm", ".avif", ".heic"),
    *(".dcm", ".dicom", ".ima", ".nii", ".nii.gz"),
)


class Slice(NamedTuple):
    number: int
    """Counted from 1."""
    of: int

    def __str__(self) -> str:
        return f"slice {self.number} of {self.of}"


@dataclass(frozen=True)
class Content:
    """An input, fetched once and not yet decoded, so that its digest and its picture belong together."""

    name: str
    digest: str
    """Stands for the file's bytes and the frame."""
    stack: Stack
    frame: int = 0
    window: Window | None = None
    slice: Slice | None = None

    @property
    def key(self) -> str:
        """Stands for its picture in a cache."""
        return self.digest + (f"/{tuple(self.window)}" if self.window else "")

    def picture(self, at_least: int | None = None) -> Image.Image:
        """In grey (mode L) or colour (RGB). A large JPEG or JPEG 2000 may come smaller, down to `at_least`."""
        with _refusing(self.name):
            return self.stack.picture(self.frame, self.window, at_least)

    def acquisition(self) -> Acquisition:
        with _refusing(self.name):
            return self.stack.acquisition(self.frame)


def read_image(
    source: Source, *, series: str | None = None, slice: int | None = None, window: WindowChoice = None
) -> Image.Image:
    """The RGB picture that a viewer would show.

    `source` is a file, a folder that holds one DICOM series, a file's bytes, a PIL image or an array. Of a volume, it
    is the middle slice or else `slice`, counted from 1; `info["slice"]` of the result says which. `window` is for CT:
    "lung", "soft", "brain", "bone" or (centre, width). `series` picks a series in a folder by its description.
    """
    content = fetch(source, AS_SAVED.but(series, slice, window))
    picture = content.picture().convert("RGB")
    picture.info = {"slice": content.slice} if content.slice else {}
    return picture


def fetch(source: Source, reading: Reading = AS_SAVED) -> Content:
    """Take in an input, and name it by its content."""
    name = name_of(source)
    if isinstance(source, Image.Image | np.ndarray):
        with _refusing(name):
            picture = from_pillow(source) if isinstance(source, Image.Image) else from_array(source)
        return Content(name, picture_digest(picture), InMemory(picture))
    if not isinstance(source, str | os.PathLike | Series | bytes):
        raise WhyscanError(f"An image is a path, bytes, a PIL image or an array, not {type(source).__name__}.")
    with _refusing(name):
        file, chosen = _one_file(source, reading)
        data = file if isinstance(file, bytes) else _bytes_of(file)
        stack, digest = _open(data), hashlib.sha256(data).hexdigest()
        frame = 0
        if stack.frames > 1:
            chosen = _choose(stack.frames, reading)
            frame, digest = chosen.number - 1, hashlib.sha256(f"{digest}/{chosen.number}".encode()).hexdigest()
        return Content(name, digest, stack, frame, reading.window if stack.takes_window else None, chosen)


def name_of(source: Source) -> str:
    if isinstance(source, Image.Image | np.ndarray):
        return "the image given"
    return "the bytes given" if isinstance(source, bytes) else str(source)


def is_image(path: Path) -> bool:
    """Whether a file is meant as an image, by its name or else by its content. It may still be damaged."""
    if path.name.lower().endswith(SUFFIXES):
        return True
    try:
        with inside(path).open("rb") as file:
            head = file.read(HEAD)
            # An empty or failed download has no content to go by, but a name like IM0001 or 1.2.840.5 has no other use.
            failed = not head.strip(b"\0") or _is_web_page(head)
            return bool(format_of(head) or (failed and DICOM_NAME.fullmatch(path.name)) or open_ordinary(file))
    except UnidentifiedImageError:
        return False
    except Exception:  # it begins like an image, or cannot be opened: reading it will say which
        return True


def file_read(series: Series, reading: Reading) -> Path | None:
    """The one of its files that stands for it. None if it has too few."""
    with suppress(PictureError):
        return series.files[_choose(len(series.files), reading).number - 1]
    return None


def _one_file(source: str | os.PathLike[str] | Series | bytes, reading: Reading) -> tuple[Path | bytes, Slice | None]:
    if isinstance(source, bytes):
        return source, None
    if not isinstance(source, Series):
        source = _only_scan(Path(source), reading) if Path(source).is_dir() else Path(source)
    if isinstance(source, Series):
        chosen = _choose(len(source.files), reading)
        return source.files[chosen.number - 1], chosen
    return source, None


def _only_scan(folder: Path, reading: Reading) -> Path | Series:
    files = sorted(path for path in inside(folder).rglob("*") if path.is_file())
    scans = [(scan.source, scan.header) for scan in gather(files, reading.series).scans if scan.header]
    if len(scans) != 1:
        described = f" ({some(repr(header.description) for _, header in scans)})" if scans else ""
        raise PictureError(
            f"it is a folder with {count(len(scans), 'DICOM scan')}{described}. "
            "Give one file, or choose one series by its description"
        )
    return scans[0][0]


def _choose(slices: int, reading: Reading) -> Slice:
    if (reading.slice or 0) > slices:
        raise PictureError(f"it has {count(slices, 'slice')}, and number {reading.slice} is wanted. Choose a lower one")
    return Slice(reading.slice or slices // 2 + 1, slices)


def _bytes_of(path: Path) -> bytes:
    try:
        facts = inside(path).stat()
        if not stat.S_ISREG(facts.st_mode):
            raise PictureError("it is not a file. Give an image")
        if facts.st_size > MOST_BYTES:
            raise PictureError(f"it is above the limit of {MOST_BYTES // 10**9} GB. Save a part of it")
        return path.read_bytes()
    except OSError as error:
        raise PictureError(f"it cannot be opened: {error.strerror}") from error


def _open(data: bytes) -> Stack:
    """Each format's library is imported when its first file comes."""
    match format_of(data[:HEAD]):
        case "DICOM":
            from whyscan.images.dicom import Dicom

            return Dicom(data)
        case "NIfTI":
            from whyscan.images.nifti import Nifti

            return Nifti(data)
        case "TIFF":
            from whyscan.images.tiff import Tiff

            return Tiff(data)
        case "HEIC":
            raise PictureError("it is a HEIC photo. Export it as JPEG; on an iPhone, choose 'Most Compatible'")
    if not data:
        raise PictureError("the file is empty. Copy or export it again")
    if _is_web_page(data[:HEAD]):
        raise PictureError("it is a web page, not an image; perhaps a download failed. Fetch it again")
    return Ordinary(data)


def _is_web_page(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # decoders raise all kinds for damaged files
        raise UnreadableImageError(name, _cause(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, PictureError):
        return str(error)
    if isinstance(error, Image.DecompressionBombError):
        return f"it is above the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it, or cut it into tiles"
    if isinstance(error, UnidentifiedImageError):
        return "it is not in an image format that whyscan reads. Save it as PNG, JPEG, TIFF, DICOM or NIfTI"
    detail = str(error).strip().rpartition("\n")[2].strip().removeprefix("whyscan: ").rstrip(".")
    return f"it is damaged or cut short ({detail[:200]}). Copy or export it again"
