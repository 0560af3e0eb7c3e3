"""What the baselines that learn by gradient share: a schedule in epochs, and the cross-entropy."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Method, Task
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples
from whyscan.learn.loop import Schedule, descend

if TYPE_CHECKING:
    from torch import Tensor

MOST_STEPS = 400  # what 200 epochs take for 16 images in each of four classes


class Descending(Method, frozen=True):
    epochs: int = Field(200, ge=1, le=10_000)
    steps: int | None = Field(None, ge=0, le=100_000)
    """In place of `epochs`."""
    batch: int = Field(32, ge=1, le=1024)
    rate: float = Field(0.002, gt=0)

    adam: ClassVar[bool] = False
    longest_gradient: ClassVar[float] = math.inf
    shortens_for_few: ClassVar[bool] = False
    """As CoOp does: 2 to 7 images a class get half of the epochs, and one image a quarter."""

    def schedule(self, images: int, classes: int) -> Schedule:
        steps = min(MOST_STEPS, self._full_steps(images, classes)) if self.steps is None else self.steps
        return Schedule(self.rate, steps, min(self.batch, images), self.adam, self.longest_gradient)

    def caveats(self, job: Job) -> list[str]:
        steps, full = self.schedule(job.images, job.classes).steps, self._full_steps(job.images, job.classes)
        return [f"stops after {steps:,} of its schedule's {full:,} steps on {job.images:,} images"] * (steps < full)

    def _full_steps(self, images: int, classes: int) -> int:
        shots = images / classes if self.shortens_for_few else math.inf
        return math.ceil(self.epochs / (1 if shots >= 8 else 2 if shots >= 2 else 4)) * math.ceil(images / self.batch)

    def descended(
        self,
        start: Weights,
        forward: Callable[[dict[str, Tensor], Array], tuple[Tensor, Tensor | float]],
        task: Task,
        examples: Examples,
    ) -> dict[str, Tensor]:
        """`forward(parameters, rows)` gives the logits, and what is added to their cross-entropy."""
        import torch

        labels = examples.for_rows(examples.labels)

        def loss(learnt: dict[str, Tensor], rows: Array) -> Tensor:
            logits, extra = forward(learnt, rows)
            return torch.nn.functional.cross_entropy(logits, torch.tensor(labels[rows])) + extra

        start = {name: values.astype(np.float32) for name, values in start.items()}
        return descend(start, loss, labels, self.schedule(len(examples), len(task.classes)), task.seed)


def linear_start(draw: np.random.Generator, name: str, inputs: int, outputs: int) -> Weights:
    """As PyTorch starts a linear layer."""
    bound = inputs**-0.5
    return {name: draw.uniform(-bound, bound, (inputs, outputs)), f"{name}_bias": draw.uniform(-bound, bound, outputs)}


def linear(learnt: Mapping[str, Tensor], name: str, inputs: Tensor) -> Tensor:
    return inputs @ learnt[name] + learnt[f"{name}_bias"]
