"""GDA (Wang et al., 2024): a Gaussian discriminant with one covariance for all classes, added to zero-shot."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Task
from whyscan.classify.tuning import Tuned
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples, balanced


class Gda(Tuned, frozen=True):
    alpha: float | None = Field(None, ge=0)

    grid: ClassVar = {"alpha": (1, 1e-4, 1e-3, 0.01, 0.1, 10, 100)}

    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        """The precision is `d pinv((N - 1) S + tr(S) I)`."""
        pooled, labels = examples.features.pooled.astype(float), examples.for_rows(examples.labels)
        means = np.stack([pooled[labels == label].mean(axis=0) for label in range(len(task.classes))])
        centred, (rows, size) = (pooled - means[labels]) * np.sqrt(balanced(labels))[:, None], pooled.shape
        scatter = centred.T @ centred
        spread = np.trace(scatter) / (rows - 1)
        # With one row a class there is no spread, and the pseudo-inverse is 0.
        weight = size * np.linalg.solve(scatter + spread * np.eye(size), means.T).T if spread > 1e-12 else 0 * means
        return {
            "weight": task.logit_scale * task.class_features() + settings["alpha"] * weight,
            "bias": -settings["alpha"] * (weight * means).sum(axis=1) / 2,
        }

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        return features.pooled @ weights["weight"].T + weights["bias"]

    def learning_work(self, job: Job) -> float:
        return 2000 * job.rows + 1e6
