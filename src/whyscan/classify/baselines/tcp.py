"""TCP (Yao et al., 2024): KgCoOp, where a network turns `t_m` into the context of the text tower's upper blocks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Weights
from whyscan.classify.baselines.descent import linear, linear_start
from whyscan.classify.baselines.kgcoop import KgCoop
from whyscan.classify.baselines.prompt_learner import prompted
from whyscan.classify.method import Task

if TYPE_CHECKING:
    from torch import Tensor


class Tcp(KgCoop, frozen=True):
    start: str = ""
    epochs: int = Field(50, ge=1, le=10_000)

    adam = True

    def parameters(self, task: Task, draw: np.random.Generator) -> Weights:
        start, size = self.first_context(task, draw), task.class_features().shape[1]
        down, up = (size, size // 4), (size // 4, start["context"].size)
        return start | linear_start(draw, "down", *down) | linear_start(draw, "up", *up)

    def classes(self, learnt: Mapping[str, Tensor], task: Task, plain: Tensor) -> Tensor:
        hidden = linear(learnt, "down", plain)
        deep = linear(learnt, "up", hidden * (1.702 * hidden).sigmoid())  # CLIP's quick GELU
        return prompted(task, learnt["context"], deep.reshape(len(plain), self.context, -1))
