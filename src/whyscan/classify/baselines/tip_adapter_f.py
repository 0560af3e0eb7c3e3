"""Tip-Adapter-F (Zhang et al., 2022): Tip-Adapter, with its keys then trained."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import Field

from whyscan.arrays import Array, Weights
from whyscan.classify.baselines.descent import Descending
from whyscan.classify.baselines.tip_adapter import TipAdapter
from whyscan.classify.method import Task
from whyscan.learn.cost import Job
from whyscan.learn.examples import Examples

if TYPE_CHECKING:
    from torch import Tensor


class TipAdapterF(TipAdapter, Descending, frozen=True):
    epochs: int = Field(20, ge=1, le=10_000)
    batch: int = Field(256, ge=1, le=1024)
    rate: float = Field(1e-3, gt=0)

    adam = True

    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        import torch

        weights = super().learn(task, examples, settings)
        pooled, values = torch.tensor(examples.features.pooled), torch.tensor(weights["values"])
        plain = task.logit_scale * pooled @ torch.tensor(weights["classes"]).T

        def forward(learnt: dict[str, Tensor], rows: Array) -> tuple[Tensor, float]:
            return plain[rows] + torch.exp(-settings["beta"] * (1 - pooled[rows] @ learnt["keys"].T)) @ values, 0

        return weights | {"keys": self.descended({"keys": weights["keys"]}, forward, task, examples)["keys"].numpy()}

    def learning_work(self, job: Job) -> float:
        schedule = self.schedule(job.images, job.classes)
        return schedule.steps * (3 * schedule.batch + 200) * job.images
