"""A method with what it has learnt: features in, calibrated probabilities out."""

from dataclasses import dataclass, field, replace

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.classify.description import Calibration
from whyscan.classify.method import Method, Task
from whyscan.encoders.features import Features
from whyscan.errors import WhyscanError
from whyscan.knowledge.detectors import Detector, detect, learn_detectors, within_reach
from whyscan.learn.calibration import calibrate, probabilities
from whyscan.learn.examples import Examples

ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Head:
    method: Method
    task: Task
    weights: Weights
    calibration: Calibration | None
    """None if there were too few images to calibrate on."""
    chosen: dict[str, float | str] = field(default_factory=dict)
    detector_weights: Weights = field(default_factory=dict)
    detectors: tuple[Detector, ...] = ()

    @classmethod
    def train(cls, method: Method, task: Task, examples: Examples) -> "Head":
        """Detectors first, since the method learns from what they say of images that they have not seen."""
        if task.by_name is None:
            return cls._train(method, task, examples)
        learnt = learn_detectors(task.by_name, examples, task.seed)
        task = replace(task, taught=tuple(detector.source == "taught" for detector in learnt.detectors))
        head = cls._train(method, task, replace(examples, features=replace(examples.features, concepts=learnt.present)))
        return replace(head, detector_weights=learnt.weights, detectors=learnt.detectors)

    @classmethod
    def _train(cls, method: Method, task: Task, examples: Examples) -> "Head":
        trained = method.train(task, examples)
        for values in trained.weights.values():
            _check_finite(values)
        if trained.held_out is None:
            return cls(method, task, trained.weights, None, trained.chosen)
        # Predictions are made on whole pictures, so crops have no say in the calibration.
        scores = _check_finite(trained.held_out[:: examples.views])
        found = calibrate(scores, examples.labels, level=method.learns_from_labels)
        calibration = Calibration(temperature=found.temperature, offsets=found.offsets.tolist())
        return cls(method, task, trained.weights, calibration, trained.chosen)

    def detect(self, features: Features) -> Array:
        """(rows, concepts): the probability that each is present."""
        return detect(self.detector_weights, features)

    def within_reach(self, features: Features) -> Array:
        return within_reach(self.detector_weights, features, len(self.task.concepts))

    def probabilities(self, features: Features, present: Array | None = None) -> Array:
        """(rows, classes). By default, the concepts that are `present` are those that the detectors find."""
        features = replace(features, concepts=self.detect(features) > 0.5 if present is None else present)
        scores = np.empty((len(features), len(self.task.classes)))
        for start in range(0, len(features), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            scores[rows] = _check_finite(self.method.score(self.weights, self.task, features[rows]))
        if self.calibration is None:
            return probabilities(scores, 1)
        return probabilities(scores + self.calibration.offsets, self.calibration.temperature)


def _check_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise WhyscanError("The method gave values that are not numbers. Check its options, or its code.")
    return values
