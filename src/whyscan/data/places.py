"""Where an image with a given hash is on this computer. A model folder holds only the hashes."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from whyscan.data.records import paths_of
from whyscan.images.read import Source
from whyscan.store import Store


def remember_places(images: Iterable[tuple[str, Source]]) -> None:
    store = Store("places")
    for digest, source in images:
        for path in paths_of(source)[:1]:
            with suppress(OSError):
                store.put(digest, json.dumps(_stamp(str(path.absolute()))).encode())


def place_of(digest: str) -> str | None:
    """None if the file has changed or gone since."""
    if stored := Store("places").get(digest):
        with suppress(OSError):
            if (stamp := json.loads(stored)) == _stamp(stamp[0]):
                return str(stamp[0])
    return None


def _stamp(path: str) -> list[object]:
    facts = Path(path).stat()
    return [path, facts.st_size, facts.st_mtime_ns]
