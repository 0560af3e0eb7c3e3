"""Choosing a method's settings on held-out groups of its own training images."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import ClassVar, Self

import numpy as np

from whyscan.arrays import Weights
from whyscan.classify.method import FEWEST_TO_VALIDATE, FOLDS, Method, Task, Trained
from whyscan.learn.calibration import calibrate
from whyscan.learn.cost import Job, Work
from whyscan.learn.examples import Examples
from whyscan.progress import track

MOST_ROWS = 4000  # to choose on


class Tuned(Method, frozen=True):
    """A setting that is left at None is chosen from `grid`."""

    grid: ClassVar[Mapping[str, tuple[float, ...]]]
    """The first of each is the published value, which serves where too few images can be held out."""

    @abstractmethod
    def learn(self, task: Task, examples: Examples, settings: Mapping[str, float]) -> Weights:
        """`fit`, under one value for each name in `grid`."""

    def fit(self, task: Task, examples: Examples) -> Weights:
        return self.learn(task, examples, self.choose(task, examples))

    def train(self, task: Task, examples: Examples) -> Trained:
        settings = self.choose(task, examples)
        return replace(Method.train(self._with(settings), task, examples), chosen=dict(settings))

    def choose(self, task: Task, examples: Examples) -> Mapping[str, float]:
        """By the calibrated, class-balanced loss of held-out whole pictures."""
        candidates = self._candidates()
        if len(candidates) == 1:
            return candidates[0]
        part = examples.at_most(MOST_ROWS, task.seed)
        if part.fewest_groups < FEWEST_TO_VALIDATE or len(np.unique(part.labels)) < len(task.classes):
            return candidates[0]
        losses = [
            calibrate(self._with(settings).held_out(task, part)[:: part.views], part.labels).loss
            for settings in track(candidates, "Choosing settings")
        ]
        return candidates[int(np.argmin(losses))]

    def settings_tried(self) -> int:
        return len(self._candidates())

    def work(self, job: Job) -> Work:
        share = min(1, MOST_ROWS / job.rows)
        trial = self.learning_work(replace(job, images=math.ceil(job.images * share * (FOLDS - 1) / FOLDS)))
        trials = FOLDS * self.settings_tried() * (self.settings_tried() > 1)
        return Work(products=self.learning_work(job) + trials * trial)

    def learning_work(self, job: Job) -> float:
        """The products in one call of `learn`."""
        return super().work(job).products

    def _candidates(self) -> list[dict[str, float]]:
        values = [own if (given := getattr(self, name)) is None else (given,) for name, own in self.grid.items()]
        return [dict(zip(self.grid, chosen, strict=True)) for chosen in product(*values)]

    def _with(self, settings: Mapping[str, float]) -> Self:
        return self.model_copy(update=settings)
