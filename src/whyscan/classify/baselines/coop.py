"""CoOp (Zhou et al., 2022): the words before the class's name give way to learnt vectors."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.baselines.prompt_learner import PromptLearner, prompted
from whyscan.classify.method import Task
from whyscan.classify.zero_shot import Matching
from whyscan.learn.examples import Examples

if TYPE_CHECKING:
    from torch import Tensor


class Coop(Matching, PromptLearner, frozen=True):
    context: int = Field(16, ge=1, le=32)
    start: str = ""

    shortens_for_few = True

    def fit(self, task: Task, examples: Examples) -> Weights:
        import torch

        plain, pooled = torch.tensor(task.class_features()), torch.tensor(examples.features.pooled)

        def forward(learnt: dict[str, Tensor], rows: Array) -> tuple[Tensor, Tensor | float]:
            classes = self.classes(learnt, task, plain)
            return task.logit_scale * pooled[rows] @ classes.T, self.penalty(classes, plain)

        learnt = self.descended(self.parameters(task, np.random.default_rng(task.seed)), forward, task, examples)
        with torch.no_grad():
            return {
                name: own.numpy() for name, own in (learnt | {"classes": self.classes(learnt, task, plain)}).items()
            }

    def parameters(self, task: Task, draw: np.random.Generator) -> Weights:
        return self.first_context(task, draw)

    def classes(self, learnt: Mapping[str, Tensor], task: Task, plain: Tensor) -> Tensor:
        """(classes, size). `plain` holds the `t_m`."""
        return prompted(task, learnt["context"])

    def penalty(self, classes: Tensor, plain: Tensor) -> Tensor | float:
        return 0
