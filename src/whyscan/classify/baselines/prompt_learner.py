"""What CoOp and its successors share: context vectors before the class's name, learnt through the text tower."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Weights
from whyscan.classify.baselines.descent import Descending
from whyscan.classify.method import Task
from whyscan.encoders.towers import Towers
from whyscan.learn.cost import Job, Passes, Work

if TYPE_CHECKING:
    from torch import Tensor


class PromptLearner(Descending, frozen=True):
    context: int = Field(4, ge=1, le=32)
    """Tokens."""
    start: str = "a photo of a"
    """The words that they start as. If empty, they start at random."""

    def first_context(self, task: Task, draw: np.random.Generator) -> Weights:
        words = towers_of(task).words(self.start if self.start.strip() else "x")
        shape = self.context, words.shape[1]
        return {"context": np.resize(words, shape) if self.start.strip() else draw.normal(0, 0.02, shape)}

    def work(self, job: Job) -> Work:
        return Work(learnt=Passes(prompts=self.schedule(job.images, job.classes).steps * job.classes))


def towers_of(task: Task) -> Towers:
    assert task.towers is not None
    return task.towers


def prompted(task: Task, context: Tensor, deep: Tensor | None = None) -> Tensor:
    """(classes, size): each class's name after the same (tokens, width)."""
    return towers_of(task).texts(task.classes, context.expand(len(task.classes), -1, -1), deep)
