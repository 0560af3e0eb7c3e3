"""The cache on disk: one checksummed file for each key."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from whyscan.cache_size import SHELVES, keep_within_limit
from whyscan.errors import WhyscanError
from whyscan.outputs import whole_file
from whyscan.settings import cache_folder


class Store:
    """Entries are renamed into place, so processes can share them and a killed run keeps what it finished."""

    def __init__(self, shelf: str) -> None:
        assert shelf in SHELVES
        self.folder = cache_folder() / shelf
        try:
            # Features are pseudonymised patient data: other accounts on this computer get no access.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from error

    def path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        return self.folder / name[:2] / name[2:40]

    def get(self, key: str) -> bytes | None:
        """The entry, or None if it is missing or damaged."""
        path = self.path(key)
        with suppress(OSError), path.open("rb") as file:
            seal, data = file.read(4), file.read()
            if seal == _seal(path, data):
                with suppress(OSError):
                    os.utime(path)  # what was used last is dropped last
                return data
        return None

    def put(self, key: str, data: bytes) -> None:
        path = self.path(key)
        try:
            with whole_file(path) as partial:
                partial.write_bytes(_seal(path, data) + data)
            keep_within_limit(self.folder.parent, len(data))
        except OSError as error:
            # Windows refuses to replace a file that another process is reading, but then the entry is there.
            if self.get(key) is None:
                raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> WhyscanError:
        return WhyscanError(
            f"The cache {self.folder} cannot be written: {error.strerror}. Set WHYSCAN_CACHE to another folder."
        )


def _seal(path: Path, data: bytes) -> bytes:
    """Covers the name too, so that one entry cannot pass for another."""
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(4)
