"""Finding the files that a table names, as people write paths."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whyscan.data.masks import MASK_FOLDERS
from whyscan.data.records import name_key
from whyscan.errors import WhyscanError, some
from whyscan.fence import inside, reachable
from whyscan.images.read import SUFFIXES


class Finder:
    """Allows backslashes, another letter case and a missing extension. It never picks one of two files."""

    def __init__(self) -> None:
        self._listed: dict[Path, dict[str, list[str]]] = {}

    def find(self, base: Path, written: str) -> Path | None:
        exact = base / written
        if not reachable(exact) or os.path.exists(exact):  # noqa: PTH110 (Path.exists raises for a very long name)
            return exact
        path = Path(written.replace("\\", "/"))
        place = Path(path.anchor) if path.anchor else base
        for part in path.parts[bool(path.anchor) :]:
            names = [part] if os.path.exists(place / part) else self._names(place).get(name_key(part), [])  # noqa: PTH110
            if len(names) > 1:
                raise WhyscanError(f"{written} could be any of {some(sorted(names))} in {place}. Write the whole name.")
            if not names:
                return None
            place /= names[0]
        return place

    def base(self, table: Path, folder: Path, written: Sequence[str]) -> Path:
        """Where the paths start: `folder`, or else the one folder in it that has them, such as `images`."""
        sample = written[:: len(written) // 200 + 1]

        def hits(base: Path) -> int:
            return sum(self.find(base, path) is not None for path in sample)

        here = hits(folder)
        if here > len(sample) / 2:
            return folder
        inner = [path for path in sorted(folder.iterdir()) if path.is_dir() and path.name.lower() not in MASK_FOLDERS]
        found = {path: hits(path) for path in inner}
        most = max(found.values(), default=0)
        best = [path for path, times in found.items() if times == most] if most > here else [folder] if here else []
        if len(best) != 1:
            where = f"in each of {some(best)}" if best else f"not in {folder}, nor in a folder directly inside it"
            raise WhyscanError(
                f"The images that {table} lists, such as {sample[0]}, are {where}. Write their paths from {folder}."
            )
        return best[0]

    def _names(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listed:
            names = self._listed.setdefault(folder, defaultdict(list))
            with suppress(OSError, ValueError):
                for path in inside(folder).iterdir():
                    for key in {name_key(path.name), without_extension(path.name)}:
                        names[key].append(path.name)
        return self._listed[folder]


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name_key(name))


_EXTENSION = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})$")
