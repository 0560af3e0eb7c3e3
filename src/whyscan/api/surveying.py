"""Labelled images, parted into those that can be read and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from whyscan.arrays import Array
from whyscan.data.copies import Copies, find_copies
from whyscan.data.groups import join
from whyscan.data.records import Case
from whyscan.data.survey import Seen, survey
from whyscan.errors import UnreadableImageError
from whyscan.evaluate.shortcuts import Shortcut, find_shortcut
from whyscan.images.reading import Reading


@dataclass(frozen=True)
class Surveyed:
    cases: list[Case]
    seen: list[Seen]
    places: list[int]
    """Of `cases`, among all that were given."""
    unreadable: list[UnreadableImageError]

    @classmethod
    def of(cls, cases: Sequence[Case], reading: Reading, *, cache: bool, text: bool = False) -> "Surveyed":
        results = survey([case.source for case in cases], reading, cache=cache, text=text)
        seen = {place: result for place, result in enumerate(results) if isinstance(result, Seen)}
        errors = [result for result in results if isinstance(result, UnreadableImageError)]
        return cls([cases[place] for place in seen], list(seen.values()), list(seen), errors)

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.seen, [case.patient for case in self.cases])

    @cached_property
    def groups(self) -> Array:
        """A patient's images and their copies are one group."""
        return join([case.whose for case in self.cases], self.copies.family.tolist())

    def shortcut(self) -> Shortcut | None:
        labels = [case.label for case in self.cases]
        return find_shortcut([image.acquisition for image in self.seen], labels, self.groups)
