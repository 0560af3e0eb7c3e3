"""GraphAdapter (Li et al., 2023): each `t_m` is convolved over a textual and a visual graph of the classes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights, unit
from whyscan.classify.baselines.descent import Descending, linear, linear_start
from whyscan.classify.method import Task
from whyscan.classify.zero_shot import Matching
from whyscan.learn.cost import Job, Work
from whyscan.learn.examples import Examples

if TYPE_CHECKING:
    from torch import Tensor


class GraphAdapter(Matching, Descending, frozen=True):
    alpha: float = Field(0.6, ge=0, le=1)
    """The share that `t_m` keeps."""
    beta: float = Field(0.7, ge=0, le=1)
    """The textual graph's share of the rest."""
    epochs: int = Field(100, ge=1, le=10_000)
    batch: int = Field(256, ge=1, le=1024)
    rate: float = Field(1e-3, gt=0)

    adam = True

    def fit(self, task: Task, examples: Examples) -> Weights:
        import torch

        classes, pooled, labels = task.class_features(), examples.features.pooled, examples.for_rows(examples.labels)
        means = unit(np.stack([pooled[labels == label].mean(axis=0) for label in range(len(classes))]))
        graphs = {"textual": (self.beta, classes), "visual": (1 - self.beta, means)}
        gathered = {name: torch.tensor(gather(classes, nodes)) for name, (_, nodes) in graphs.items()}
        draw, size, images = np.random.default_rng(task.seed), classes.shape[1], torch.tensor(pooled)
        start = {name: linear_start(draw, name, size, size)[name] for name in graphs}
        start |= {f"{name}_bias": np.zeros(classes.shape) for name in graphs}

        def adapted(learnt: Mapping[str, Tensor]) -> Tensor:
            mixed = sum(share * linear(learnt, name, gathered[name]).tanh() for name, (share, _) in graphs.items())
            return torch.nn.functional.normalize(self.alpha * torch.tensor(classes) + (1 - self.alpha) * mixed)

        def forward(learnt: dict[str, Tensor], rows: Array) -> tuple[Tensor, float]:
            return task.logit_scale * images[rows] @ adapted(learnt).T, 0

        return {"classes": adapted(self.descended(start, forward, task, examples)).numpy()}

    def work(self, job: Job) -> Work:
        return Work(products=self.schedule(job.images, job.classes).steps * (job.classes + 60) * 5000)


def gather(classes: Array, nodes: Array) -> Array:
    """For each class, its own row of `D^-1/2 (A + I) D^-1/2 X`, once it has joined the nodes. Edges are cosines."""
    joining, among = (classes @ nodes.T).clip(min=0), (nodes @ nodes.T).clip(min=0)
    own, others = 2 + joining.sum(axis=1, keepdims=True), 1 + among.sum(axis=1) + joining
    return 2 * classes / own + (joining / np.sqrt(own * others)) @ nodes
