"""Where an image with a given hash is on this computer. A model folder holds only the hashes."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from whyscan.data.records import paths_of
from whyscan.fence import inside
from whyscan.images.read import Source, file_read
from whyscan.images.reading import Reading
from whyscan.images.series import Series
from whyscan.store import Store


def remember_places(images: Iterable[tuple[str, Source]], reading: Reading) -> None:
    store = Store("places")
    for digest, source in images:
        for path in filter(None, [file_read(source, reading)] if isinstance(source, Series) else paths_of(source)):
            with suppress(OSError):
                store.put(f"2/{digest}", _scrambled(json.dumps(stamp_of(str(path.absolute()))).encode(), digest))


def place_of(digest: str) -> str | None:
    """None if the file has changed or gone since."""
    if stored := Store("places").get(f"2/{digest}"):
        with suppress(OSError):
            if (stamp := json.loads(_scrambled(stored, digest))) == stamp_of(stamp[0]):
                return str(stamp[0])
    return None


def stamp_of(path: str) -> list[object]:
    facts = inside(Path(path)).stat()
    return [path, facts.st_size, facts.st_mtime_ns]


def _scrambled(data: bytes, digest: str) -> bytes:
    """And back. A path can hold a name, so it takes the image, or a model of it, to read one from the cache."""
    return bytes(
        one ^ other for one, other in zip(data, hashlib.shake_256(digest.encode()).digest(len(data)), strict=True)
    )
