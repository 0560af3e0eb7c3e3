"""A data set to what is in it and what is wrong with it: the work of `whyscan check`."""

import numpy as np

from whyscan.api.surveying import Surveyed, images_of
from whyscan.data.records import TRAIN, Dataset
from whyscan.data.windows import with_common_window
from whyscan.evaluate.findings import Findings
from whyscan.evaluate.leaks import conflicting_copies, find_leaks
from whyscan.images.reading import Reading


def check(dataset: Dataset, reading: Reading, *, cache: bool = True) -> Findings:
    """It needs no backbone."""
    images = dataset.cases
    if dataset.has_questions:
        images = [image for split in dataset.splits for image in images_of(dataset.split(split))[0]]
    found = Surveyed.of(images, reading, cache=cache, text=True)
    training = np.array([case.split == TRAIN for case in found.cases], bool)
    taken = [image.acquisition for image, trains in zip(found.seen, training, strict=True) if trains]
    return Findings(
        dataset=dataset,
        unreadable=[*dataset.unreadable, *found.unreadable],
        cases=found.cases,
        seen=found.seen,
        leaks=find_leaks(found.copies, [case.whose for case in found.cases], training),
        conflicts=conflicting_copies(found.copies, [case.label for case in found.cases]),
        groups=len(np.unique(found.groups)),
        shortcut=found.shortcut(),
        window=with_common_window(reading, taken).window,
    )
