"""Training on a part of the data: `--shots` and `--fraction`."""

import random
from collections import defaultdict
from collections.abc import Sequence

from whyscan.data.records import Case
from whyscan.errors import WhyscanError, count


def sample(cases: Sequence[Case], shots: int | None, fraction: float | None, seed: int) -> list[Case]:
    """So many images, or such a part, of each class. With one seed, a smaller sample is part of a larger one."""
    if shots is not None and fraction is not None:
        raise WhyscanError("--shots and --fraction both say how much to train on. Give one of them.")
    if shots is not None and shots < 1:
        raise WhyscanError(f"--shots is the number of images for each class, and {shots} is too few. Give 1 or more.")
    if fraction is not None and not 0 < fraction <= 1:
        raise WhyscanError(f"--fraction is {fraction}. Give a number above 0 and at most 1.")
    members = defaultdict(list)
    for index, case in enumerate(cases):
        members[case.label].append(index)
    label, smallest = min(members.items(), key=lambda item: len(item[1]))
    if shots is not None and shots > len(smallest):
        raise WhyscanError(
            f"--shots is {shots}, but the class {label} has only {count(len(smallest), 'training image')}. "
            f"Give {len(smallest)} or fewer."
        )
    kept = []
    for label, indices in members.items():
        random.Random(f"{seed}/{label}").shuffle(indices)
        kept += indices[: shots or max(1, round(len(indices) * (fraction or 1)))]
    return [cases[index] for index in sorted(kept)]
