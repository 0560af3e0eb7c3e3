"""How far a model's own confidence and status can be relied on."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from whyscan.arrays import Array
from whyscan.learn.metrics import CALIBRATION_BINS, interval

STATUSES = ("ok", "unsure", "unfamiliar")
HARDEST = 12


class ByStatus(BaseModel, frozen=True):
    n: int
    share: float
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Reliance:
    """A value for each case that was scored. An unreadable one has a confidence of NaN."""

    confidence: Array
    right: Array
    statuses: Array
    groups: Array

    def by_status(self) -> dict[str, ByStatus]:
        masks = {status: self.statuses == status for status in STATUSES}
        return {
            status: ByStatus(
                n=int(mask.sum()),
                share=mask.mean(),
                accuracy=self.right[mask].mean() if mask.any() else None,
                accuracy_interval=interval(self.right[mask], self.groups[mask]) if mask.any() else None,
            )
            for status, mask in masks.items()
        }

    def reliability(self) -> tuple[Array, Array, Array]:
        """For each bin of the calibration error that is not empty: its mean confidence, its accuracy and its size."""
        read = ~np.isnan(self.confidence)
        bins = np.unique(np.ceil(self.confidence[read] * CALIBRATION_BINS), return_inverse=True)[1]
        sizes = np.bincount(bins)
        return np.bincount(bins, self.confidence[read]) / sizes, np.bincount(bins, self.right[read]) / sizes, sizes

    def coverage(self) -> tuple[Array, Array]:
        """Shares of the cases, the most confident first, and the accuracy on each."""
        kept = np.arange(1, len(self.right) + 1)
        return kept / len(kept), self.right[np.argsort(-self.confidence, kind="stable")].cumsum() / kept

    def hardest(self) -> list[int]:
        """The mistakes, those called `ok` and the most confident first. Then the least confident of the rest."""
        doubt = np.where(self.right, self.confidence, -self.confidence - (self.statuses == "ok"))
        return [row for row in np.argsort(doubt, kind="stable")[:HARDEST].tolist() if not np.isnan(doubt[row])]
