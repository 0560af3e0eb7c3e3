"""How large the cache is, and making it smaller. No file is touched unless its name is one that whyscan gives."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from whyscan.settings import cache_limit

SHELVES = {
    **dict.fromkeys(("features", "pictures"), "Image features and captions"),
    **dict.fromkeys(("surveys", "places"), "Sketches and places of images"),
    **dict.fromkeys(("engines", "bases", "backbones", "prompts"), "Engines and prompts"),
    **dict.fromkeys(("indexes", "passages", "pubmed", "replies"), "Literature"),
    "comparisons": "Finished fits of compare",
    "checkpoints": "Unfinished fine-tuning",
}
# Slow to make again, so the limit does not count them.
KEPT = ("engines", "bases", "backbones", "checkpoints", "comparisons", "places")
ENTRY = re.compile(r"[0-9a-f]{2}/\.?[0-9a-f]{38}(\.[0-9a-f]{8}\.partial)?")
CHECKPOINT = re.compile(r"[0-9a-f]{16}/.+")
PAGE = 4096
ROOM = 0.8  # of the limit stays filled after making room
LEDGER = "whyscan.ledger"


class Entry(NamedTuple):
    used: float
    size: int
    path: str


def entries(cache: Path, shelf: str) -> Iterator[Entry]:
    ours = CHECKPOINT if shelf == "checkpoints" else ENTRY
    for folder, _, names in os.walk(cache / shelf):
        inner = Path(folder).relative_to(cache / shelf).as_posix()
        for name in names:
            if ours.fullmatch(f"{inner}/{name}"):
                with suppress(OSError):  # another process has removed it
                    facts = (path := Path(folder, name)).lstat()
                    yield Entry(facts.st_mtime, _pages(facts.st_size) * PAGE, str(path))


def clear(cache: Path) -> int:
    """The bytes that were freed."""
    freed = 0
    for shelf in SHELVES:
        for entry in entries(cache, shelf):
            Path(entry.path).unlink(missing_ok=True)
            freed += entry.size
    (cache / LEDGER).unlink(missing_ok=True)
    return freed


def keep_within_limit(cache: Path, added: int) -> None:
    """Listing the cache is slow, so processes keep a tally: the ledger's length is the number of pages written."""
    with (cache / LEDGER).open("ab") as ledger:
        ledger.write(bytes(_pages(added)))
        if ledger.tell() * PAGE > (limit := cache_limit()):
            with suppress(Timeout), FileLock(cache / f"{LEDGER}.lock", timeout=0):
                ledger.truncate(_make_room(cache, ROOM * limit) // PAGE)


def _make_room(cache: Path, wanted: float) -> int:
    """Drop what has not been used for longest. Gives the size that is left."""
    found = sorted(entry for shelf in SHELVES if shelf not in KEPT for entry in entries(cache, shelf))
    size = sum(entry.size for entry in found)
    for entry in found:
        if size > wanted and not entry.path.endswith(".partial"):
            with suppress(OSError):
                Path(entry.path).unlink()
                size -= entry.size
    return size


def _pages(size: int) -> int:
    return size // PAGE + 1
