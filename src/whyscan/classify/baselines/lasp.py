"""LASP (Bulat and Tzimiropoulos, 2023): learnt prompts must also be told apart by written ones.

A bias is shared by all classes' features, and the image tower's LayerNorms are tuned.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from whyscan.arrays import Array, Weights, part, under
from whyscan.classify.baselines.prompt_learner import PromptLearner, prompted, towers_of
from whyscan.classify.method import Task
from whyscan.encoders.features import Features
from whyscan.learn.cost import Job, Passes, Work
from whyscan.learn.examples import Examples

if TYPE_CHECKING:
    from torch import Tensor

TEMPLATES = tuple(
    f"{opening} {subject}"
    for opening in ("a photo of", "a close view of", "a blurred picture of", "a dark image of", "a drawing of")
    for subject in ("{}", "a {}", "a small {}", "a typical {}")
)
NORM_GAIN = 0.1**0.5  # on what is learnt, which is to SGD as a tenth of the rate


class Lasp(PromptLearner, frozen=True):
    epochs: int = Field(50, ge=1, le=10_000)
    rate: float = Field(0.032, gt=0)
    weight: float = Field(10, ge=0)
    """Of the text-to-text loss."""

    reads_pixels = True
    longest_gradient = 1  # unclipped, its rate throws all classes onto one within four steps on scans

    def fit(self, task: Task, examples: Examples) -> Weights:
        import torch

        texts = [template.format(name.replace("_", " ")) for template in TEMPLATES for name in task.classes]
        written = torch.tensor(task.encode_text(texts)).reshape(len(TEMPLATES), len(task.classes), -1)
        frozen = {name: torch.tensor(values) for name, values in towers_of(task).norms().items()}
        start = self.first_context(task, np.random.default_rng(task.seed)) | {"bias": np.zeros(written.shape[2])}
        start |= {name: np.zeros(values.shape) for name, values in frozen.items()}

        def settled(learnt: Mapping[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
            classes = torch.nn.functional.normalize(prompted(task, learnt["context"]) + learnt["bias"])
            return classes, {name: values + NORM_GAIN * learnt[name] for name, values in frozen.items()}

        def forward(learnt: dict[str, Tensor], rows: Array) -> tuple[Tensor, Tensor]:
            classes, norms = settled(learnt)
            images = towers_of(task).images(_pixels(examples.features)[rows], norms)
            return task.logit_scale * images @ classes.T, self.weight * text_loss(classes, written, task.logit_scale)

        learnt = self.descended(start, forward, task, examples)
        with torch.no_grad():
            classes, norms = settled(learnt)
        return {"classes": classes.numpy()} | under("norms", {name: values.numpy() for name, values in norms.items()})

    def score(self, weights: Weights, task: Task, features: Features) -> Array:
        return task.logit_scale * _tuned(weights, task, features) @ weights["classes"].T

    def around(self, weights: Weights, task: Task, features: Features) -> Callable[[Features], Array]:
        """The tuned tower's feature is taken to move as the frozen tower's does."""
        shift = _tuned(weights, task, features) - features.pooled
        return lambda rows: task.logit_scale * (rows.pooled + shift) @ weights["classes"].T

    def work(self, job: Job) -> Work:
        schedule = self.schedule(job.images, job.classes)
        learnt = Passes(schedule.steps * job.classes, schedule.steps * schedule.batch)
        return Work(encoded=Passes(len(TEMPLATES) * job.classes), learnt=learnt, predicted=Passes(pictures=1))


def text_loss(classes: Tensor, written: Tensor, scale: float) -> Tensor:
    """Under each of the (templates, classes, size) written prompts, each learnt one is to be named as its class."""
    return -(scale * classes @ written.mT).log_softmax(2).diagonal(dim1=1, dim2=2).mean()


def _tuned(weights: Weights, task: Task, features: Features) -> Array:
    import torch

    with torch.no_grad():
        norms = {name: torch.tensor(values) for name, values in part("norms", weights).items()}
        return towers_of(task).images(_pixels(features), norms).numpy()


def _pixels(features: Features) -> Array:
    assert features.pixels is not None
    return features.pixels
