"""LaPA (Gu et al., 2024) on frozen encoders, small enough to train on two cores in minutes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, field_validator

from whyscan.answer.architecture import Architecture
from whyscan.answer.method import AnswerMethod, Scorer, Task
from whyscan.answer.questions import Questions
from whyscan.answer.space import ImageSpace
from whyscan.arrays import Array, Weights, part, under
from whyscan.encoders.features import GRID
from whyscan.encoders.packing import arrays_of, restore
from whyscan.learn.loop import AdamW, Schedule, learning, train

if TYPE_CHECKING:
    from torch import Tensor

    from whyscan.answer.network.frozen import FrozenLapa
    from whyscan.answer.network.lapa import Knowledge, Output, Prepared

EPOCHS, FEWEST_EPOCHS = 25, 8
FEWEST_STEPS, USUAL_STEPS = 150, 2000  # past the second, a larger set gets fewer epochs
DECAY = 0.05


class Lapa(AnswerMethod, Architecture, frozen=True):
    grid: int = Field(2, ge=1)
    """Regions along each side of the image."""
    steps: int | None = Field(None, ge=1, le=10**6)
    batch: int = Field(64, ge=1, le=1024)
    rate: float = Field(1e-3, gt=0, le=1)
    image_dropout: float = Field(0.3, ge=0, lt=1)
    networks: int = Field(1, ge=1, le=10)
    """Trained from different seeds, and averaged."""

    @field_validator("grid")
    @classmethod
    def _divides_the_stored_grid(cls, grid: int) -> int:
        if GRID % grid:
            raise ValueError(f"it must divide {GRID}")
        return grid

    def fit(self, task: Task, questions: Questions, labels: Array, answers: Sequence[str]) -> Weights:
        from whyscan.answer.network.lapa import Knowledge

        regions = questions.features.coarse(self.grid)
        weights = under("space", vars(ImageSpace.fit(questions.features)))
        weights |= {"regions.mean": regions.mean(axis=0), "regions.spread": np.array(regions.std(axis=0).mean() + 1e-3)}
        inputs, knowledge = self._inputs(weights, questions), Knowledge.encode(task.text, answers, task.graph)
        for number in range(self.networks):
            with learning(seed := task.seed + 1000 * number):
                network = self._network(weights, knowledge)
                self._train(network, inputs, labels, seed)
            weights |= under(f"network{number}", arrays_of(network))
        return weights

    def scorer(self, weights: Weights, device: str) -> Scorer:
        import torch

        from whyscan.answer.network.lapa import Knowledge

        ready = []
        for number in range(self.networks):
            learnt = part(f"network{number}", weights)
            with torch.random.fork_rng([]), torch.no_grad():
                restore(network := self._network(weights, Knowledge.saved_in(learnt)).eval(), learnt)
                network.requires_grad_(False)
                ready.append((network, network.lapa.prepare()))

        return _Networks(ready, partial(self._inputs, weights))

    def multiplications(self, questions: int) -> float:
        schedule = self._schedule(questions)
        return self.networks * schedule.steps * schedule.batch * self.blocks * self.width**2 * 3500

    def _schedule(self, questions: int) -> Schedule:
        batch = min(self.batch, max(8, questions // 16))
        epoch = math.ceil(questions / batch)
        steps = max(FEWEST_STEPS, min(EPOCHS * epoch, USUAL_STEPS), FEWEST_EPOCHS * epoch)
        return Schedule(self.rate, self.steps or steps, batch)

    def _network(self, weights: Weights, knowledge: Knowledge) -> FrozenLapa:
        from whyscan.answer.network.frozen import FrozenLapa

        return FrozenLapa(
            self, knowledge, len(weights["space.mean"]), weights["regions.mean"].shape, self.image_dropout
        )

    def _inputs(self, weights: Weights, questions: Questions) -> Callable[[Array], tuple[Tensor, ...]]:
        import torch

        whole = ImageSpace(**part("space", weights)).standard(questions.features)
        regions = (questions.features.coarse(self.grid) - weights["regions.mean"]) / weights["regions.spread"]

        def batch(rows: Array) -> tuple[Tensor, ...]:
            tokens = [questions.sentences.tokens[index] for index in questions.sentence[rows]]
            lengths = np.array([len(each) for each in tokens])
            real = np.arange(lengths.max()) < lengths[:, None]
            words = np.zeros((*real.shape, tokens[0].shape[1]), np.float32)
            words[real] = np.concatenate(tokens)
            images = questions.image[rows]
            return tuple(map(torch.from_numpy, (whole[images], regions[images], words, real)))

        return batch

    def _train(
        self, network: FrozenLapa, inputs: Callable[[Array], tuple[Tensor, ...]], labels: Array, seed: int
    ) -> None:
        import torch

        schedule = self._schedule(len(labels))

        def loss(rows: Array) -> Tensor:
            return network.lapa.loss(network(*inputs(rows)), torch.from_numpy(labels[rows]))

        train(loss, AdamW([(network.parameters(), 1)], DECAY), schedule.epochs(len(labels), seed), schedule)


@dataclass(frozen=True)
class _Networks(Scorer):
    ready: list[tuple[FrozenLapa, Prepared]]
    inputs: Callable[[Questions], Callable[[Array], tuple[Tensor, ...]]]

    def __call__(self, questions: Questions) -> Array:
        return np.mean([output.logits.numpy() for output in self._outputs(questions)], axis=0)

    def attended(self, asked: Questions) -> Array | None:
        outputs = zip(self.ready, self._outputs(asked), strict=True)
        found = [network.lapa.attended(output, prepared) for (network, prepared), output in outputs]
        shares = [own[0].numpy() for own in found if own is not None]
        return np.mean(shares, axis=0) if shares else None

    def _outputs(self, questions: Questions) -> list[Output]:
        import torch

        with torch.inference_mode():
            inputs = self.inputs(questions)(np.arange(len(questions)))
            return [network(*inputs, prepared) for network, prepared in self.ready]
