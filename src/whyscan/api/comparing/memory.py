"""Finished fits, kept under all that their results depend on, so that a stopped comparison can go on."""

import hashlib
import json
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from whyscan.evaluate.comparison import Result
from whyscan.settings import STARTED
from whyscan.store import Store

PACKAGE = Path(__file__).parents[2]


class Memory:
    def __init__(self, *, cache: bool) -> None:
        self._store = Store("comparisons") if cache else None

    def get(self, key: str | None) -> Result | None:
        data = self._store.get(key) if self._store and key else None
        return Result.model_validate_json(data) if data else None

    def put(self, key: str | None, result: Result) -> None:
        if self._store and key:
            self._store.put(key, result.model_dump_json().encode())


def key_of(method: type, facts: object) -> str | None:
    """`facts` are the data and the settings. None if the method's code cannot be seen, as in a notebook."""
    code = _own_code(method)
    return code and _digest([_shared_code().encode(), code.encode(), json.dumps(facts, default=str).encode()])


@cache
def _shared_code() -> str:
    """whyscan's, and the version of each library."""
    versions = sorted(f"{one.name} {one.version}".encode() for one in distributions())
    return _digest([sys.version.encode(), *versions, *map(Path.read_bytes, sorted(PACKAGE.rglob("*.py")))])


@cache
def _own_code(method: type) -> str | None:
    """A researcher's package or, for a lone file, the files beside it and what has been imported from below it."""
    files: set[Path] = set()
    for base in method.__mro__:
        top = sys.modules.get(name := base.__module__.partition(".")[0])
        if name in ("whyscan", "pydantic", "abc", "builtins"):
            continue
        if folders := getattr(top, "__path__", None):
            files.update(file for folder in folders for file in Path(folder).rglob("*.py"))
        elif (own := Path(getattr(top, "__file__", None) or "")).is_file():
            files.update([own, *own.parent.glob("*.py"), *_imported_from(own.parent)])
        else:
            return None
    found = sorted(filter(Path.is_file, files))
    if any(file.stat().st_mtime > STARTED for file in found):
        return None  # the code that is loaded may be older
    names = ascii([method.__module__, method.__qualname__, *(file.name for file in found)])
    return _digest([names.encode(), *map(Path.read_bytes, found)])


def _imported_from(folder: Path) -> list[Path]:
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")] + [str(PACKAGE)]
    files = (Path(str(vars(module).get("__file__"))) for module in list(sys.modules.values()) if module)
    return [file for file in files if file.is_relative_to(folder) and not any(map(file.is_relative_to, libraries))]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
