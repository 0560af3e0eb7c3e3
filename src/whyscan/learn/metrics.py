"""Measures of a classifier."""

import numpy as np

from whyscan.arrays import Array

Z_95 = 1.959964
CALIBRATION_BINS = 15


def interval(right: Array, groups: Array) -> tuple[float, float]:
    """A 95% interval for the share of `right`.

    It is Wilson's interval, at the number of independent images that would vary as much as these groups do.
    A bootstrap's percentiles would be 100% to 100% for a few images without a mistake.
    """
    members = np.unique(groups, return_inverse=True)[1]
    sizes, hits, share = np.bincount(members), np.bincount(members, right), float(right.mean())
    images = float(len(right))
    if len(sizes) < len(right):
        variance = ((hits - share * sizes) ** 2).sum() / images**2  # what resampling the groups tends to
        fewest = images**2 / (sizes**2).sum()  # if each group is right or wrong as one
        images = min(images, share * (1 - share) / variance) if variance > 1e-12 else fewest
    pull = Z_95**2 / images
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
    return float(low), float(high)


def auroc(positive: Array, scores: Array) -> float | None:
    """The chance that a positive scores above a negative. None without one of each."""
    negatives = np.sort(scores[~positive])
    if not len(negatives) or not positive.any():
        return None
    below = sum(np.searchsorted(negatives, scores[positive], side).mean() for side in ("left", "right"))
    return float(below / 2 / len(negatives))


def auroc_interval(area: float, positives: int, negatives: int) -> tuple[float, float]:
    """Newcombe's score interval (2006), which stays wide for a few images that are ranked without a mistake."""
    true = np.append(np.linspace(0, 1, 2001), area)
    others = ((positives + negatives) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    inside = true[(true - area) ** 2 <= Z_95**2 * true * (1 - true) * (1 + others) / (positives * negatives)]
    return float(inside.min()), float(inside.max())


def mean_auroc(labels: Array, probabilities: Array) -> float | None:
    """Each class that is present against the rest, averaged."""
    areas = [auroc(labels == label, probabilities[:, label]) for label in np.unique(labels)]
    known = [area for area in areas if area is not None]
    return float(np.mean(known)) if known else None


def calibration_error(labels: Array, probabilities: Array) -> float:
    """How far the top label's probability is from how often it is right, over bins of equal width."""
    return confidence_error(probabilities.max(axis=1), probabilities.argmax(axis=1) == labels)


def confidence_error(confidence: Array, right: Array) -> float:
    bins = np.ceil(confidence * CALIBRATION_BINS).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
