"""A job's images, by number, for as long as their files stay as they were."""

from collections.abc import Sequence
from contextlib import suppress

from whyscan.data.places import stamp_of
from whyscan.data.records import paths_of
from whyscan.errors import MissingError
from whyscan.images.read import Source, name_of


class Pile:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self._stamps = sources, list(map(_stamp, sources))

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, number: int) -> Source:
        self.check(number)
        return self._sources[number]

    def check(self, number: int) -> None:
        if not 0 <= number < len(self):
            raise MissingError(f"There is no image {number}. They are numbered from 0 to {len(self) - 1}.")
        if _stamp(source := self._sources[number]) != self._stamps[number]:
            raise MissingError(f"{name_of(source)} has changed or gone since it was read. Start this job again.")


def _stamp(source: Source) -> object:
    with suppress(OSError):
        return [stamp_of(str(path)) for path in paths_of(source)]
    return None
