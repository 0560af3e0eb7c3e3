"""Which of some known images a path in a second table names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from whyscan.data.paths import Finder, without_extension
from whyscan.data.records import name_key, paths_of
from whyscan.errors import WhyscanError, some
from whyscan.images.read import Source, file_read
from whyscan.images.reading import Reading
from whyscan.images.series import Series


class Match(NamedTuple):
    way: Literal["exactly", "loosely", "another slice", "another image", "nowhere"]
    places: Sequence[int] = ()


class Matcher:
    """A path starts at its table, or loosely at `folder`, or is the end of just one image's path."""

    def __init__(self, sources: Sequence[Source], table: Path, folder: Path | None, reading: Reading) -> None:
        self._finder, self._bases = Finder(), [table, *filter(None, [folder])]
        self._real: dict[str, list[int]] = {}
        self._named: dict[str, set[Path]] = defaultdict(set)
        for place, source in enumerate(sources):
            paths = read = list(paths_of(source))
            if isinstance(source, Series):  # a tick on one slice says nothing of the others
                read = [Path(source.name), *filter(None, [file_read(source, reading)])]
            for path in {*paths, *read}:
                self._real.setdefault(os.path.realpath(path), []).extend([place] * (path in read))
                for name in {name_key(path.name), without_extension(path.name)}:
                    self._named[name].add(path.absolute())

    def find(self, written: str, row: str) -> Match:
        for number, base in enumerate(self._bases):
            if path := self._finder.find(base, written):
                if (real := os.path.realpath(path)) in self._real:
                    return self._match(real, loosely=number > 0)
                if path.is_file():
                    return Match("another image")
        *folders, name = [name_key(part) for part in written.replace("\\", "/").split("/") if part != "."] or [""]
        ends = {
            os.path.realpath(path)
            for path in self._named.get(name, ())
            if [*map(name_key, path.parent.parts[len(path.parent.parts) - len(folders) :])] == folders
        }
        if len(ends) > 1:
            raise WhyscanError(f"{row}: {written} could be any of {some(sorted(ends), 3)}. Write its folder too.")
        return self._match(ends.pop(), loosely=True) if ends else Match("nowhere")

    def _match(self, real: str, *, loosely: bool) -> Match:
        places = self._real[real]
        return Match("another slice" if not places else "loosely" if loosely else "exactly", places)
