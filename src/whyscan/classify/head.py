"""A method with what it has learnt: features in, calibrated probabilities out."""

from dataclasses import dataclass, field

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.classify.method import Method, Task
from whyscan.encoders.features import Features
from whyscan.errors import WhyscanError
from whyscan.learn.calibration import fit_temperature, probabilities
from whyscan.learn.examples import Examples

ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Head:
    method: Method
    task: Task
    weights: Weights
    temperature: float | None
    """None if there were too few images to calibrate on."""
    chosen: dict[str, float | str] = field(default_factory=dict)

    @classmethod
    def train(cls, method: Method, task: Task, examples: Examples) -> "Head":
        trained = method.train(task, examples)
        if not all(np.isfinite(values).all() for values in trained.weights.values()):
            raise WhyscanError("Training gave weights that are not numbers. Try the method's default options.")
        if trained.held_out is None:
            return cls(method, task, trained.weights, None, trained.chosen)
        # Predictions are made on whole pictures, so crops have no say in the temperature.
        temperature, _ = fit_temperature(trained.held_out[:: examples.views], examples.labels)
        return cls(method, task, trained.weights, temperature, trained.chosen)

    def probabilities(self, features: Features) -> Array:
        """(rows, classes)."""
        scores = np.empty((len(features), len(self.task.classes)))
        for start in range(0, len(features), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            scores[rows] = self.method.score(self.weights, self.task, features[rows])
        return probabilities(scores, self.temperature or 1)
