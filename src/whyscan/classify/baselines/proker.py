"""ProKeR (Bendou et al., 2025): `f.t_m`, plus a kernel ridge regression on what that leaves of the labels."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Task
from whyscan.classify.tuning import Tuned
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job, ridge_products
from whyscan.learn.examples import Examples
from whyscan.learn.kernel import kernel_blocks, kernel_scores


class Proker(Tuned, frozen=True):
    beta: float | None = Field(None, gt=0, le=100)
    """The kernel is `exp(-beta (1 - cos))`."""
    penalty: float | None = Field(None, ge=1e-3)

    grid: ClassVar = {"beta": (2, 0.5, 8, 20), "penalty": (0.1, 0.01, 1)}

    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        from whyscan.learn.cases import Cases

        classes, pooled = task.class_features(), examples.features.pooled
        left = np.eye(len(classes))[examples.for_rows(examples.labels)] - pooled @ classes.T
        cases, sharpness = Cases(examples, lambda features: features.pooled, task.seed), settings["beta"] / 2
        alphas = cases.solve(left, sharpness, settings["penalty"]).coefficients
        return {"classes": classes, "points": cases.points, "alphas": alphas, "sharpness": np.array(sharpness)}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        alike = kernel_blocks(features.pooled, weights["points"], float(weights["sharpness"]))
        by_cases = kernel_scores(alike, weights["alphas"])
        return features.pooled @ weights["classes"].T + by_cases

    def learning_work(self, job: Job) -> float:
        return ridge_products(job.rows, 1)
