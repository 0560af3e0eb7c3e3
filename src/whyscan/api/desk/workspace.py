"""Where a server reads, and where it saves."""

import hashlib
import os
import re
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from whyscan.data.sheets import SUFFIXES
from whyscan.errors import MissingError, OutsideError, WhyscanError, some
from whyscan.fence import reachable
from whyscan.report.manifest import path_from
from whyscan.settings import Runtime

MOST_LISTED = 1000


@dataclass(frozen=True)
class Workspace:
    roots: tuple[Path, ...]
    folder: Path
    """For models, ticks and labels. It is made when the first is saved."""
    backbone: str | None
    runtime: Runtime

    @property
    def readable(self) -> tuple[Path, ...]:
        return *self.roots, self.folder

    def path(self, written: str) -> Path:
        """Of something that exists. A relative one starts at the first root, and Windows copies paths in quotes."""
        if not (written := written.strip().strip('"')):
            raise WhyscanError("The path is empty. Type one, or browse for it.")
        path = Path(os.path.normpath(self.roots[0] / (Path.home() / written[2:] if written[:2] == "~/" else written)))
        if not reachable(path):
            raise OutsideError(
                f"{written} lies outside the folders that this page may read ({some(self.roots)}). "
                "Start `whyscan serve` again, and give its folder with --root."
            )
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            raise MissingError(f"{path} does not exist. Check the path, or browse for it.")
        return path

    def listing(self, written: str | None) -> dict[str, Any]:
        """The folders and tables in a folder, or else the roots."""
        if not written:
            tops = [top for top in self.readable if top.is_dir()]
            return {"path": None, "parent": None, "entries": [_entry(top, str(top)) for top in tops], "others": 0}
        folder = place if (place := self.path(written)).is_dir() else place.parent
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        wanted = (path for path in paths if (path.suffix.lower() in SUFFIXES or path.is_dir()) and reachable(path))
        entries = [_entry(path, path.name) for path in islice(wanted, MOST_LISTED)]
        parent = str(folder.parent) if folder.parent != folder and reachable(folder.parent) else None
        return {"path": str(folder), "parent": parent, "entries": entries, "others": len(paths) - len(entries)}

    def table(self, kind: str, data: Path, *about: object) -> Path:
        """The same data finds its table again, also if both have moved, and no file of the user's has such a name."""
        mark = hashlib.sha256(ascii([path_from(data.resolve(), self.folder), *about]).encode()).hexdigest()[:8]
        return self.folder / f"{_stem(data)}-{kind}-{mark}.csv"

    def tables(self, kind: str) -> list[Path]:
        return sorted(self.folder.glob(f"*-{kind}-{'[0-9a-f]' * 8}.csv"))

    def unused(self, data: Path, taken: list[str]) -> Path:
        """A folder for one more training on this data."""
        folders = (self.folder / f"{_stem(data)}-{number}" for number in count(1))
        return next(folder for folder in folders if not os.path.lexists(folder) and folder.name not in taken)


def _entry(path: Path, name: str) -> dict[str, Any]:
    return {"name": name, "path": str(path), "folder": path.is_dir()}


def _stem(data: Path) -> str:
    return re.sub(r"\W+", "-", data.stem)[:40].strip("-") or "data"
