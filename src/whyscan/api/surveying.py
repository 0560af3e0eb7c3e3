"""Labelled images, parted into those that can be read and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from whyscan.arrays import Array
from whyscan.data.copies import Copies, find_copies
from whyscan.data.groups import join
from whyscan.data.records import Case, distinct
from whyscan.data.survey import Seen, survey
from whyscan.data.windows import with_common_window
from whyscan.errors import UnreadableImageError, count
from whyscan.evaluate.shortcuts import Shortcut, find_shortcut
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.progress import log


@dataclass(frozen=True)
class Surveyed:
    cases: list[Case]
    seen: list[Seen]
    places: list[int]
    """Of `cases`, among all that were given."""
    unreadable: list[UnreadableImageError]

    @classmethod
    def of(
        cls, cases: Sequence[Case], reading: Reading, *, cache: bool, text: bool = False, ray: str | None = None
    ) -> Surveyed:
        results = survey([case.source for case in cases], reading, cache=cache, text=text, ray=ray)
        seen = {place: result for place, result in enumerate(results) if isinstance(result, Seen)}
        errors = [result for result in results if isinstance(result, UnreadableImageError)]
        return cls([cases[place] for place in seen], list(seen.values()), list(seen), errors)

    @property
    def sources(self) -> list[Source]:
        return [case.source for case in self.cases]

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.seen, [case.patient for case in self.cases])

    @cached_property
    def groups(self) -> Array:
        """A patient's images and their copies are one group."""
        return join([case.whose for case in self.cases], self.copies.family.tolist())

    def common_reading(self, asked: Reading) -> Reading:
        """How a model of these images reads all images."""
        reading = with_common_window(asked, [image.acquisition for image in self.seen])
        if volumes := sum(image.slice is not None for image in self.seen):
            which = f"slice {reading.slice}" if reading.slice else "the middle slice (choose another with --slice)"
            log.info("Of %s, %s is used.", count(volumes, "volume"), which)
        return reading

    def shortcut(self) -> Shortcut | None:
        labels = [case.label for case in self.cases]
        return find_shortcut([image.acquisition for image in self.seen], labels, self.groups)


@dataclass(frozen=True)
class SurveyedQuestions:
    """The questions whose image can be read."""

    cases: list[Case]
    images: Surveyed
    image: list[int]
    """Each question's place among `images.cases`."""

    @classmethod
    def of(cls, cases: Sequence[Case], reading: Reading, *, cache: bool) -> SurveyedQuestions:
        once, places = images_of(cases)
        images = Surveyed.of(once, reading, cache=cache)
        readable = {place: index for index, place in enumerate(images.places)}
        kept = [row for row, place in enumerate(places) if place in readable]
        return cls([cases[row] for row in kept], images, [readable[places[row]] for row in kept])

    @cached_property
    def groups(self) -> Array:
        """For each question."""
        return join(self.images.groups[self.image].tolist(), [case.whose for case in self.cases])


def images_of(questions: Sequence[Case]) -> tuple[list[Case], list[int]]:
    """A case without a label for each image, and each question's place among them."""
    _, places = distinct(case.source for case in questions)
    images: dict[int, Case] = {}
    for place, case in zip(places, questions, strict=True):
        if place not in images or (case.patient and not images[place].patient):
            images[place] = replace(case, label="", asked=None)
    return list(images.values()), places
