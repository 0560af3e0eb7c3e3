"""Scores to probabilities for equally common classes, from held-out scores."""

from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.learn.examples import balanced

# Before any image is seen, the temperature is taken to be e^(0.5 +- 1) times the scores' spread: mildly confident.
PRIOR_MEAN, PRIOR_DEVIATION = 0.5, 1.0


@dataclass(frozen=True)
class Calibrated:
    offsets: Array
    temperature: float
    loss: float
    """The class-balanced cross-entropy that is left."""


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def probabilities(scores: Array, temperature: float) -> Array:
    return np.exp(log_softmax(scores.astype(np.float64) / temperature))


def calibrate(scores: Array, labels: Array, *, level: bool = True) -> Calibrated:
    """For `probabilities(scores + offsets, temperature)`. Without `level`, the offsets are 0."""
    offsets = rarity_offsets(scores, labels) * level
    return Calibrated(offsets, *fit_temperature(scores + offsets, labels))


def fit_top_temperature(scores: Array, right: Array, usual: float) -> float:
    """The temperature at which the best choice's probability predicts `right`, under a prior near `usual`.

    `scores` has -inf where a row has fewer choices. A true answer that was no choice at all counts too, as a miss.
    """
    from scipy.optimize import minimize_scalar

    doubt = 1 / (len(right) + 2)
    targets = np.where(right, 1 - doubt, doubt)

    def loss(log_ratio: float) -> float:
        best = probabilities(scores, usual * np.exp(log_ratio)).max(axis=1).clip(1e-9, 1 - 1e-9)
        fit = targets * np.log(best) + (1 - targets) * np.log1p(-best)
        return float(0.5 * (log_ratio / PRIOR_DEVIATION) ** 2 - fit.sum())

    return float(usual * np.exp(minimize_scalar(loss, bounds=(-4, 6), method="bounded", options={"xatol": 1e-2}).x))


def rarity_offsets(scores: Array, labels: Array) -> Array:
    """What takes away the common classes' head start.

    Class weights alone do not: a head that fits all its training images fits them under any weights, and then gives
    most of the space between them to the common class. The offsets are one number times the log of each class's size,
    so classes of one size get none, and a few images are enough to find it.
    """
    sizes = np.log(np.maximum(np.bincount(labels, minlength=scores.shape[1]), 1))
    sizes -= sizes.mean()
    head_start = np.average(scores, axis=0, weights=balanced(labels))
    return -sizes * (head_start @ sizes) / (sizes @ sizes) if np.ptp(sizes) > 0 else np.zeros(len(sizes))


def fit_temperature(scores: Array, labels: Array) -> tuple[float, float]:
    """The temperature with the least class-balanced cross-entropy, under a prior, and that loss.

    As in Platt scaling, the target for a right answer is short of 1 by one part in (images + 2). Otherwise a small
    set without a mistake would yield certainty.
    """
    from scipy.optimize import minimize_scalar

    (images, classes), weights = scores.shape, balanced(labels)
    doubt = 1 / (images + 2)
    targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    targets *= weights[:, None] / images
    spread = max(float(scores.std(axis=1).mean()), 1e-9)
    evidence = images**2 / (weights**2).sum()

    def loss(log_temperature: float) -> float:
        surprise = 0.5 * ((log_temperature - PRIOR_MEAN) / PRIOR_DEVIATION) ** 2 / evidence
        return float(surprise - (targets * log_softmax(scores / (spread * np.exp(log_temperature)))).sum())

    best = minimize_scalar(loss, bounds=(-6, 8), method="bounded", options={"xatol": 1e-2})
    return float(spread * np.exp(best.x)), float(best.fun)
