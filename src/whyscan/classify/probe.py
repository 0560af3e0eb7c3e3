"""A linear probe: logistic regression on the pooled feature."""

import warnings
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Task
from whyscan.classify.tuning import Tuned
from whyscan.encoders.features import Features
from whyscan.learn.examples import Examples, balanced


class Probe(Tuned, frozen=True):
    c: float | None = Field(None, gt=0)
    """One over scikit-learn's alpha: the larger, the weaker the penalty."""

    grid: ClassVar = {"c": (100, 10, 1000)}

    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        from sklearn.linear_model import LogisticRegression

        labels = examples.for_rows(examples.labels)
        fitted = LogisticRegression(alpha=1 / settings["c"], max_iter=2000)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # one image a class is no mistake here
            fitted.fit(examples.features.pooled, labels, sample_weight=balanced(labels) / examples.views)
        first = int(len(task.classes) == 2)  # of two classes, scikit-learn scores the second against the first
        return {"weight": np.pad(fitted.coef_, ((first, 0), (0, 0))), "bias": np.pad(fitted.intercept_, (first, 0))}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        return features.pooled @ weights["weight"].T + weights["bias"]
