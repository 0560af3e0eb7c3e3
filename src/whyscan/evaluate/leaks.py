"""Held-out images that are not new: copies of training images, and images of training patients."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.data.copies import Copies


@dataclass(frozen=True)
class Leaks:
    copy_of: dict[int, int]
    """For each held-out image that copies a training image, the training image that is most like it."""
    same_patient: dict[int, int]
    """For each held-out image of a patient who is also in training, one of that patient's training images."""


def find_leaks(copies: Copies, patients: Sequence[str | None], training: Array) -> Leaks:
    """`training` says for each image whether it is a training image."""
    trained, held_out = np.flatnonzero(training).tolist(), np.flatnonzero(~training).tolist()
    by_family = {copies.family[index]: index for index in reversed(trained)}
    copy_of = {index: by_family[copies.family[index]] for index in held_out if copies.family[index] in by_family}
    for pair in copies.pairs[::-1].tolist():
        outside, inside = sorted(pair, key=training.__getitem__)
        if training[inside] and not training[outside]:
            copy_of[outside] = inside
    by_patient = {patients[index]: index for index in reversed(trained) if patients[index]}
    return Leaks(copy_of, {index: by_patient[patients[index]] for index in held_out if patients[index] in by_patient})


def conflicting_copies(copies: Copies, labels: Sequence[str]) -> list[list[int]]:
    """Each family of copies that has more than one label."""
    members = defaultdict(list)
    for index, family in enumerate(copies.family.tolist()):
        members[family].append(index)
    return [family for family in members.values() if len({labels[index] for index in family}) > 1]
