"""The folders that this process may read users' files from. There is no limit unless a server has set one.

Whatever opens or lists a user's file asks here, since a table or a link can lead anywhere.
"""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

OUTSIDE = "it lies outside the folders that `whyscan serve` was given with --root"

_folders: tuple[Path, ...] | None = None


def confine(folders: Iterable[Path]) -> None:
    """From now on, and in every thread."""
    global _folders
    _folders = tuple(Path(os.path.realpath(folder)) for folder in folders)


def reachable(path: Path) -> bool:
    """Links are followed. On Windows, even looking at a path on another computer sends it the user's credentials."""
    if _folders is None:
        return True
    if not path.drive.startswith("\\\\") or any(path.drive == folder.drive for folder in _folders):
        with suppress(ValueError):  # no file can have that name
            return any(map(Path(os.path.realpath(path)).is_relative_to, _folders))
    return False


def inside(path: Path) -> Path:
    """The same path, or the error that a folder without permission would give."""
    if not reachable(path):
        raise PermissionError(errno.EACCES, OUTSIDE, str(path))
    return path
