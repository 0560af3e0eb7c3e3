"""Conformal sets, class by class: which classes cannot be ruled out, and so what a status is."""

from typing import Literal, TypeAlias

import numpy as np

from whyscan.arrays import Array

Status: TypeAlias = Literal["ok", "unsure", "unfamiliar"]
Reason: TypeAlias = Literal["unfamiliar question", "unfamiliar image", "rare question", "uncalibrated", "rivals"]

COVERAGE = 0.99
# A class with this probability is never ruled out, however well its few held-out images did. That only adds coverage.
HIGHEST_THRESHOLD = 0.1


def threshold(own: Array) -> float:
    """Below this probability a class is ruled out. `own` is what its held-out members gave it."""
    rank = max(1, int((1 - COVERAGE) * (len(own) + 1)))
    return float(np.sort(np.append(own, 1))[rank - 1].clip(max=HIGHEST_THRESHOLD))


def coverage(groups: int) -> float:
    """How often the set holds the true class, at least, for a class with so many held-out groups."""
    return min(COVERAGE, groups / (groups + 1))


def status_for(reason: Reason | None) -> Status:
    return "ok" if reason is None else "unfamiliar" if reason.startswith("unfamiliar") else "unsure"
