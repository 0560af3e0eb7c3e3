"""The one training loop. A method brings its loss, and one of the two ways to update its parameters."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.learn.examples import balanced
from whyscan.progress import track

if TYPE_CHECKING:
    from torch import Tensor

type Loss = Callable[[dict[str, Tensor], Array], Tensor]
type Update = Callable[[Tensor, float], None]
"""Takes a batch's loss, and the learning rate."""

MOMENTUM = 0.9
WEIGHT_DECAY = 5e-4
WARM_UP = 0.05
LONGEST_GRADIENT = 1.0


@dataclass(frozen=True)
class Schedule:
    rate: float
    steps: int
    batch: int
    adam: bool = False
    """For `descend`: AdamW in place of SGD with momentum."""
    longest_gradient: float = LONGEST_GRADIENT
    """For SGD."""

    def rate_at(self, step: int) -> float:
        """A linear warm-up, under a cosine decay."""
        return self.rate * min(1, (step + 1) / (WARM_UP * self.steps)) * (1 + math.cos(math.pi * step / self.steps)) / 2

    def epochs(self, rows: int, seed: int) -> Array:
        """(steps, batch): all rows in a shuffled order, again and again."""
        draw, wanted = np.random.default_rng(seed), self.steps * self.batch
        order = np.concatenate([draw.permutation(rows) for _ in range(math.ceil(wanted / rows))])
        return order[:wanted].reshape(self.steps, self.batch)


def train(
    loss: Callable[[Array], Tensor],
    update: Update,
    batches: Array,
    schedule: Schedule,
    first: int = 0,
    after: Callable[[int], None] = lambda done: None,
) -> None:
    """From step `first` on. `after` is told how many steps are done."""
    for step in track(range(first, len(batches)), "Training"):
        update(loss(batches[step]), schedule.rate_at(step))
        after(step + 1)


@contextmanager
def learning(seed: int) -> Iterator[None]:
    """Gradients are on and PyTorch's random numbers are seeded, whatever the caller has set, which is then put back."""
    import torch

    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed % 2**63)
        yield


def descend(start: Weights, loss: Loss, labels: Array, schedule: Schedule, seed: int) -> dict[str, Tensor]:
    """Down `loss(parameters, rows)`. Rows are drawn so that each class comes up equally often."""
    import torch

    shares = balanced(labels)
    batches = np.random.default_rng(seed).choice(len(labels), (schedule.steps, schedule.batch), p=shares / shares.sum())
    with learning(seed):
        parameters = {name: torch.tensor(values, requires_grad=True) for name, values in start.items()}
        tensors = list(parameters.values())
        update = AdamW([(tensors, 1)], WEIGHT_DECAY) if schedule.adam else _momentum(tensors, schedule.longest_gradient)
        train(lambda rows: loss(parameters, rows), update, batches, schedule)
    return {name: tensor.detach() for name, tensor in parameters.items()}


def _momentum(tensors: list[Tensor], longest: float) -> Update:
    """Written out because `torch.optim` imports PyTorch's compiler, which takes longer than a whole fit."""
    import torch

    speeds = [torch.zeros_like(tensor) for tensor in tensors]

    def update(loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, tensors, materialize_grads=True)
        with torch.no_grad():
            length = math.hypot(*(float(gradient.norm()) for gradient in gradients))
            for tensor, speed, gradient in zip(tensors, speeds, gradients, strict=True):
                speed.mul_(MOMENTUM).add_(gradient, alpha=1 / max(1, length / longest))
                tensor.sub_(speed.add_(tensor, alpha=WEIGHT_DECAY), alpha=rate)

    return update


class AdamW:
    """Each group of parameters learns at its own multiple of the rate. `accelerator` brings devices and precision."""

    def __init__(self, groups: Iterable[tuple[Iterable[Tensor], float]], decay: float, accelerator: Any = None):
        import torch

        settings = [{"params": list(tensors), "times": times} for tensors, times in groups]
        self.optimizer: Any = torch.optim.AdamW(settings, weight_decay=decay, fused=True)
        self.tensors = [tensor for group in self.optimizer.param_groups for tensor in group["params"]]
        self._backward: Callable[[Tensor], None] = torch.autograd.backward
        self._clip = torch.nn.utils.clip_grad_norm_
        if accelerator:
            self.optimizer = accelerator.prepare(self.optimizer)
            self._backward, self._clip = accelerator.backward, accelerator.clip_grad_norm_

    def __call__(self, loss: Tensor, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["times"]
        self._backward(loss)
        self._clip(self.tensors, LONGEST_GRADIENT)
        self.optimizer.step()
        self.optimizer.zero_grad()
