"""Whether a detector sees its concept: the check before whyscan states a finding."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from whyscan.arrays import Array
from whyscan.knowledge.teaching import PENALTY, fewest_groups, some_of_each
from whyscan.learn.metrics import auroc

LEAST_AUROC, MOST_P = 0.8, 0.01
LEAST_WITHIN, MOST_P_WITHIN = 0.7, 0.05
SHUFFLES = 1999
MOST_TESTED = 300
FEWEST_GROUPS = 3  # with the concept, and without it

type Doubt = Literal["no ticks", "few ticks", "weak", "luck", "class", "scores"]


@dataclass(frozen=True)
class Verdict:
    auroc: float | None
    doubt: Doubt | None
    """None if it passed."""


@dataclass(frozen=True)
class _Units:
    """What is shuffled. A patient's images are not independent, so those with the same class and tick count as one."""

    points: Array
    present: Array
    labels: Array
    groups: Array

    @classmethod
    def of(cls, points: Array, ticks: Array, labels: Array, groups: Array, seed: int) -> _Units:
        ticked = np.flatnonzero(~np.isnan(ticks))
        units, members = np.unique(np.c_[ticks, labels, groups][ticked].astype(int), axis=0, return_inverse=True)
        kept = some_of_each(units[:, 0], MOST_TESTED, seed)
        means = np.array([points[ticked[members.ravel() == unit]].mean(axis=0) for unit in kept])
        return cls(means, units[kept, 0] == 1, units[kept, 1], units[kept, 2])

    @property
    def are_enough(self) -> bool:
        """Four and four can be shuffled in only 70 ways, so p could not fall under 0.01."""
        fewest = fewest_groups(self.present, self.groups)
        return fewest >= FEWEST_GROUPS and math.comb(len(self.present), self.present.sum()) > 1 / MOST_P

    def chance_of_luck(self, strata: Array, seed: int) -> float:
        """The share of shuffles, inside each stratum, from which a detector is learnt that does as well."""
        from whyscan.learn.ridge import kernel_ridge

        draw, shuffled = np.random.default_rng(seed), np.tile(self.present[:, None], SHUFFLES + 1)
        for stratum in np.unique(strata):
            shuffled[strata == stratum, 1:] = draw.permuted(shuffled[strata == stratum, 1:], axis=0)
        kernel, targets = self.points @ self.points.T, shuffled - self.present.mean()
        scores = kernel_ridge(kernel, targets, np.ones(len(kernel)), self.groups, PENALTY).held_out
        areas = _within(scores, shuffled, strata)
        return float(np.mean(areas >= areas[0] - 1e-9))


def verify(points: Array, logits: Array, ticks: Array, labels: Array, groups: Array, seed: int) -> Verdict:
    """All have a row for each image. `logits` are held out."""
    known, units = ~np.isnan(ticks), _Units.of(points, ticks, labels, groups, seed)
    present = ticks[known] == 1
    area = auroc(present, logits[known]) if fewest_groups(ticks, groups) > 1 else None
    if area is None or not units.are_enough:
        return Verdict(area, "few ticks")
    if area < LEAST_AUROC:
        return Verdict(area, "weak")
    if units.chance_of_luck(np.zeros(len(units.labels)), seed) >= MOST_P:
        return Verdict(area, "luck")
    within = _within(logits[known, None], present[:, None], labels[known])[0]
    beyond_class = within >= LEAST_WITHIN and units.chance_of_luck(units.labels, seed) < MOST_P_WITHIN
    return Verdict(area, None if beyond_class else "class")


def _within(scores: Array, present: Array, strata: Array) -> Array:
    """Each column's AUROC over the pairs of images that share a stratum. 0.5 if no such pair differs."""
    from scipy.stats import rankdata

    wins, pairs = np.zeros(scores.shape[1]), 0
    for stratum in np.unique(strata):
        own = present[strata == stratum]
        positives = int(own[:, 0].sum())
        wins += (rankdata(scores[strata == stratum], axis=0) * own).sum(axis=0) - positives * (positives + 1) / 2
        pairs += positives * (len(own) - positives)
    return wins / pairs if pairs else wins + 0.5
