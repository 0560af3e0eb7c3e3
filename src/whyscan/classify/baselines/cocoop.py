"""CoCoOp (Zhou et al., 2022): a small network shifts the context for each image, so each has its own prompts."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.baselines.descent import linear, linear_start
from whyscan.classify.baselines.prompt_learner import PromptLearner, towers_of
from whyscan.classify.method import Task
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job, Passes, Work
from whyscan.learn.examples import Examples
from whyscan.progress import track

if TYPE_CHECKING:
    from torch import Tensor


class Cocoop(PromptLearner, frozen=True):
    epochs: int = Field(10, ge=1, le=10_000)
    batch: int = Field(1, ge=1, le=1024)

    def fit(self, task: Task, examples: Examples) -> Weights:
        import torch

        draw, pooled = np.random.default_rng(task.seed), torch.tensor(examples.features.pooled)
        start, size = self.first_context(task, draw), pooled.shape[1]
        down, up = (size, max(1, size // 16)), (max(1, size // 16), start["context"].shape[1])
        start |= linear_start(draw, "down", *down) | linear_start(draw, "up", *up)

        def forward(learnt: dict[str, Tensor], rows: Array) -> tuple[Tensor, float]:
            return task.logit_scale * (_classes(learnt, task, pooled[rows]) * pooled[rows, None]).sum(2), 0

        return {name: tensor.numpy() for name, tensor in self.descended(start, forward, task, examples).items()}

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        rows = track(range(len(features)), "Prompting for each image")
        scores = [self.around(weights, task, own := features[row : row + 1])(own) for row in rows]
        return np.reshape(scores, (len(features), len(task.classes)))

    def around(self, weights: Weights, task: Task, features: Features) -> Callable[[Features], Array]:
        """With this image's own prompts."""
        import torch

        with torch.no_grad():
            learnt = {name: torch.tensor(values) for name, values in weights.items()}
            classes = _classes(learnt, task, torch.tensor(features.pooled))[0].numpy()
        return lambda rows: task.logit_scale * rows.pooled @ classes.T

    def work(self, job: Job) -> Work:
        schedule = self.schedule(job.images, job.classes)
        return Work(learnt=Passes(schedule.steps * schedule.batch * job.classes), predicted=Passes(job.classes))


def _classes(learnt: Mapping[str, Tensor], task: Task, pooled: Tensor) -> Tensor:
    """(images, classes, size)."""
    shift = linear(learnt, "up", linear(learnt, "down", pooled).relu())
    context = (learnt["context"] + shift[:, None]).repeat_interleave(len(task.classes), 0)
    return towers_of(task).texts(task.classes * len(pooled), context).reshape(len(pooled), len(task.classes), -1)
