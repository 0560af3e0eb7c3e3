"""A detector for one concept from the images that someone has ticked: ridge regression on all layers."""

from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.learn.examples import Examples
from whyscan.learn.folds import group_folds

FOLDS = 8
PENALTY = 0.15  # for each view, where two random images are at a squared distance of 1
MOST_ROWS = 2000


@dataclass(frozen=True)
class Taught:
    direction: Array
    bias: float
    logits: Array
    """For every training row, by a detector that saw no tick of that row's group."""


def fewest_groups(ticks: Array, groups: Array) -> int:
    """Of those with the concept, and those without it."""
    return min(len(np.unique(groups[ticks == side])) for side in (0, 1))


def teach(points: Array, examples: Examples, ticks: Array, seed: int) -> Taught:
    """`points` has a row for each view, and `ticks` 1, 0 or NaN for each image."""
    from scipy.linalg import solve

    ticked = some_of_each(ticks, MOST_ROWS, seed)
    views = min(examples.views, MOST_ROWS // len(ticked))
    rows = (ticked[:, None] * examples.views + np.arange(views)).ravel()
    own, groups = points[rows], examples.for_rows(examples.groups)
    kernel, targets = (own @ own.T).astype(np.float64), np.repeat(ticks[ticked], views)

    def direction(kept: Array) -> Array:
        system = kernel[np.ix_(kept, kept)] + PENALTY * views * np.eye(kept.sum())
        coefficients = np.zeros(len(rows), np.float32)
        if kept.any():
            coefficients[kept] = solve(system, targets[kept] - targets[kept].mean(), assume_a="pos", check_finite=False)
        return coefficients @ own

    whole = direction(np.ones(len(rows), bool))
    scores = points @ whole
    for kept, out in group_folds(ticks[ticked].astype(int), examples.groups[ticked], FOLDS, seed):
        unseen = np.isin(groups, examples.groups[ticked[out]])
        scores[unseen] = points[unseen] @ direction(np.repeat(kept, views))
    known = ~np.isnan(ticks)
    slope, bias = _platt(scores[:: examples.views][known], ticks[known] == 1)
    return Taught(slope * whole, bias, slope * scores + bias)


def some_of_each(ticks: Array, most: int, seed: int) -> Array:
    """The numbers of at most so many ticked images. The rarer tick loses none until it has half the places."""
    draw = np.random.default_rng(seed)
    rare, common = sorted((draw.permutation(np.flatnonzero(ticks == side)) for side in (0, 1)), key=len)
    rare = rare[: most // 2]
    return np.sort(np.concatenate([rare, common[: most - len(rare)]]))


def _platt(scores: Array, present: Array) -> tuple[float, float]:
    """Platt's scaling, whose targets stop short of 0 and 1. One that is worse than chance is not turned round."""
    from scipy.optimize import minimize

    targets = np.where(present, 1 - 1 / (present.sum() + 2), 1 / ((~present).sum() + 2))
    centre, spread = float(scores.mean()), max(float(scores.std()), 1e-6)
    standard = (scores.astype(np.float64) - centre) / spread

    def loss(line: Array) -> float:
        logits = line[0] * standard + line[1]
        return float(np.mean(np.logaddexp(0, logits) - targets * logits))

    slope, bias = minimize(loss, [1, 0], bounds=[(0.01, 20), (None, None)]).x
    return float(slope / spread), float(bias - slope * centre / spread)
