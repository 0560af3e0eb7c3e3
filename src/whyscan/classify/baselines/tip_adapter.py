"""Tip-Adapter (Zhang et al., 2022): `s f.t_m + alpha exp(-beta (1 - f F^T)) Y`, over the training features `F`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights, unit
from whyscan.classify.method import Parts, Task
from whyscan.classify.tuning import Tuned
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples, balanced


class TipAdapter(Tuned, frozen=True):
    alpha: float | None = Field(None, ge=0)
    beta: float | None = Field(None, gt=0, le=100)

    # Far wider than the paper's search: scans of one kind are nearly parallel, and their names say little.
    grid: ClassVar = {"alpha": (1, 10, 100), "beta": (5.5, 15, 40, 100)}

    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        """An image's key is the mean of its views."""
        keys = unit(examples.features.pooled.reshape(len(examples), examples.views, -1).mean(axis=1))
        values = settings["alpha"] * balanced(examples.labels)[:, None] * np.eye(len(task.classes))[examples.labels]
        learnt = {"keys": keys, "values": values.astype(np.float32), "beta": np.array(settings["beta"], np.float32)}
        return learnt | {"classes": task.class_features()}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        pooled = features.pooled.astype(float)
        return task.logit_scale * pooled @ weights["classes"].T + _alike(weights, pooled) @ weights["values"]

    def parts(self, weights: Weights, task: Task, features: Features) -> Parts:
        alike = _alike(weights, features.pooled.astype(float))[0]
        cases = alike[:, None] * weights["values"]
        return replace(super().parts(weights, task, features), cases=cases, likeness=alike.clip(max=1))

    def learning_work(self, job: Job) -> float:
        return 3 * job.rows * job.images


def _alike(weights: Weights, pooled: Array) -> Array:
    return np.exp(-weights["beta"] * (1 - pooled @ weights["keys"].T))
