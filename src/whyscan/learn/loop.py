"""The one training loop. A method brings its parameters and its loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.learn.examples import balanced
from whyscan.progress import track

if TYPE_CHECKING:
    from torch import Tensor

Loss: TypeAlias = Callable[[dict[str, "Tensor"], Array], "Tensor"]

MOMENTUM = 0.9
WEIGHT_DECAY = 5e-4
WARM_UP = 0.05
LONGEST_GRADIENT = 1.0


@dataclass(frozen=True)
class Schedule:
    rate: float
    steps: int
    batch: int

    def rate_at(self, step: int) -> float:
        """A linear warm-up, under a cosine decay."""
        return self.rate * min(1, (step + 1) / (WARM_UP * self.steps)) * (1 + math.cos(math.pi * step / self.steps)) / 2


def descend(start: Weights, loss: Loss, labels: Array, schedule: Schedule, seed: int) -> dict[str, "Tensor"]:
    """SGD with momentum on `loss(parameters, rows)`. Rows are drawn so that each class comes up equally often.

    The update is written out because `torch.optim` imports PyTorch's compiler, which takes longer than a whole fit.
    """
    import torch

    shares = balanced(labels)
    batches = np.random.default_rng(seed).choice(len(labels), (schedule.steps, schedule.batch), p=shares / shares.sum())
    with torch.inference_mode(False), torch.enable_grad():
        parameters = {name: torch.tensor(values, requires_grad=True) for name, values in start.items()}
        tensors = list(parameters.values())
        speeds = [torch.zeros_like(tensor) for tensor in tensors]
        for step, rows in enumerate(track(batches, "Training")):
            gradients = torch.autograd.grad(loss(parameters, rows), tensors, materialize_grads=True)
            with torch.no_grad():
                length = math.hypot(*(float(gradient.norm()) for gradient in gradients))
                for tensor, speed, gradient in zip(tensors, speeds, gradients, strict=True):
                    speed.mul_(MOMENTUM).add_(gradient, alpha=1 / max(1, length / LONGEST_GRADIENT))
                    tensor.sub_(speed.add_(tensor, alpha=WEIGHT_DECAY), alpha=schedule.rate_at(step))
    return {name: tensor.detach() for name, tensor in parameters.items()}
