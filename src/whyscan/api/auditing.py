"""Comparing the images that are scored with those that a model was trained on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from whyscan.api.surveying import Surveyed
from whyscan.arrays import Array
from whyscan.data.copies import find_copies
from whyscan.data.groups import join
from whyscan.data.records import Case
from whyscan.data.survey import Seen, recall
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.evaluate.evaluation import Audit
from whyscan.evaluate.leaks import find_leaks
from whyscan.evaluate.shortcuts import find_shortcut


class NothingReadableError(WhyscanError):
    def __init__(self, split: str, unreadable: list[UnreadableImageError]) -> None:
        super().__init__(f"No {split} image can be read. The first: {unreadable[0]}.")
        self.unreadable = unreadable


@dataclass(frozen=True)
class Audited:
    """By place among all the images that were to be scored."""

    audit: Audit
    groups: Array
    """An unreadable image is a group of its own."""
    originals: dict[int, set[str]]
    """The hashes of the training images that each readable one is, or copies."""


def audit_images(digests: set[str], scored: Surveyed, training: Surveyed, *, cache: bool) -> Audited:
    """`digests` are those of the model's training images."""
    trained, unnamed = _training_images(digests, training, cache=cache)
    named = [*scored.cases, *(case for case, _ in trained)]
    seen, size = [*scored.seen, *(image for _, image in trained), *unnamed], len(scored.cases)
    patients = [case.whose for case in named] + [None] * len(unnamed)
    copies = find_copies(seen, [case.patient for case in named] + [None] * len(unnamed))
    leaks = find_leaks(copies, patients, np.arange(len(seen)) >= size)
    groups = join(patients, copies.family.tolist())

    places = scored.places
    trained_on = frozenset(places[index] for index, image in enumerate(scored.seen) if image.digest in digests)
    found = {places[index]: str(named[of].source) if of < len(named) else None for index, of in leaks.copy_of.items()}
    # A shortcut is learnt in training, so its images count too. Each counts once.
    once = [index for index in range(len(named)) if index < size or named[index].split != named[0].split]
    audit = Audit(
        trained_on=trained_on,
        copy_of=dict.fromkeys(trained_on) | found,
        same_patient=frozenset(places[index] for index in leaks.same_patient),
        uncompared=len(digests - {image.digest for image in seen}),
        patients_uncompared=any(case.patient for case in scored.cases)
        and digests != {image.digest for _, image in trained},
        with_text=[places[index] for index, image in enumerate(scored.seen) if image.has_text],
        shortcut=find_shortcut([seen[i].acquisition for i in once], [named[i].label for i in once], groups[once]),
    )
    every_group = -1 - np.arange(size + len(scored.unreadable))
    every_group[places] = groups[:size]
    by_family: dict[int, set[str]] = defaultdict(set)
    for family, image in zip(copies.family, seen, strict=True):
        by_family[family] |= {image.digest} & digests
    return Audited(audit, every_group, {place: by_family[copies.family[index]] for index, place in enumerate(places)})


def _training_images(digests: set[str], pool: Surveyed, *, cache: bool) -> tuple[list[tuple[Case, Seen]], list[Seen]]:
    """A model holds only their hashes. They are looked for in `pool`, and then in the cache."""
    found = [(case, image) for case, image in zip(pool.cases, pool.seen, strict=True) if image.digest in digests]
    missing = sorted(digests - {image.digest for _, image in found})
    return found, recall(missing) if cache else []
