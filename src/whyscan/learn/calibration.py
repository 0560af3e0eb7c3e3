"""Scores to probabilities, by one temperature. A bias for each class would undo the class balancing."""

import numpy as np

from whyscan.arrays import Array
from whyscan.learn.examples import balanced


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def probabilities(scores: Array, temperature: float) -> Array:
    return np.exp(log_softmax(scores.astype(np.float64) / temperature))


def fit_temperature(scores: Array, labels: Array) -> tuple[float, float]:
    """The temperature with the least class-balanced cross-entropy on held-out scores, and that loss.

    As in Platt scaling, the target for a right answer is short of 1 by one part in (images + 2). Otherwise a small
    set without a mistake would yield certainty.
    """
    from scipy.optimize import minimize_scalar

    images, classes = scores.shape
    doubt = 1 / (images + 2)
    targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    targets *= balanced(labels)[:, None] / images
    spread = max(float(scores.std(axis=1).mean()), 1e-9)

    def loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(scores / (spread * np.exp(log_temperature)))).sum())

    best = minimize_scalar(loss, bounds=(-6, 8), method="bounded", options={"xatol": 1e-2})
    return float(spread * np.exp(best.x)), float(best.fun)
