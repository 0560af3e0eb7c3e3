"""Conformal sets, class by class: which classes cannot be ruled out, and so what a status is."""

from typing import Literal

import numpy as np

from whyscan.arrays import Array

type Status = Literal["ok", "unsure", "unfamiliar"]
type Reason = Literal[
    "unfamiliar question", "unfamiliar image", "unfamiliar pair", "rare question", "few images", "rivals"
]

COVERAGE = 0.99
FEWEST_FOR_OK = 8  # held-out groups. With 3 or 5 a class, a set of one class is wrong a quarter of the time


def ceiling(held_out: int) -> float:
    """A class with this probability is never ruled out, however well its own few images did. That only adds coverage.

    It is higher for a handful of cases, since their calibration keeps all probabilities away from 0.
    """
    return min(0.25, max(0.1, 3 / max(held_out, 1)))


def threshold(own: Array, highest: float) -> float:
    """Below this probability a class is ruled out. `own` is what its held-out members gave it."""
    rank = max(1, int((1 - COVERAGE) * (len(own) + 1)))
    return float(np.sort(np.append(own, 1))[rank - 1].clip(max=highest))


def coverage(groups: int) -> float:
    """How often the set holds the true class, at least, for a class with so many held-out groups."""
    return min(COVERAGE, groups / (groups + 1))


def status_for(reason: Reason | None) -> Status:
    return "ok" if reason is None else "unfamiliar" if reason.startswith("unfamiliar") else "unsure"
