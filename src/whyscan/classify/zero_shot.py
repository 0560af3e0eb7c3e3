"""Zero-shot: `s f.t_m`, with nothing learnt but the temperature."""

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Method, Parts, Task, WordParts
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples

NO_IMAGE = "learns from no image"


class Matching(Method, frozen=True):
    """A method that ends with one vector for each class, "classes", in place of the plain prompt's feature."""

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        return task.logit_scale * features.pooled @ weights["classes"].T


class ZeroShot(Matching, frozen=True):
    views: int | None = Field(1, ge=1, le=1)
    learns_from_labels = False

    def fit(self, task: Task, examples: Examples) -> Weights:
        return {"classes": task.class_features()}

    def caveats(self, job: Job) -> list[str]:
        return [NO_IMAGE]

    def words(self, weights: Weights, task: Task, features: Features, label: int, parts: Parts) -> WordParts:
        words, without = task.without_each_word(label)
        lost = task.logit_scale * (weights["classes"][label] - without) @ features.pooled[0]
        return list(zip(words, np.outer(lost, np.arange(len(task.classes)) == label), strict=True))
