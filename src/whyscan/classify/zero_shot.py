"""Zero-shot: `s f.t_m`, with nothing learnt but the temperature."""

from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Method, Task
from whyscan.encoders.features import Features
from whyscan.learn.examples import Examples


class ZeroShot(Method, frozen=True):
    views: int | None = Field(1, ge=1, le=1)
    learns_from_labels = False

    def fit(self, task: Task, examples: Examples) -> Weights:
        return {"classes": task.class_features()}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        return task.logit_scale * features.pooled @ weights["classes"].T
