"""A method with what it has learnt: features in, calibrated probabilities and a status out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.classify.description import Calibration
from whyscan.classify.method import Method, Task
from whyscan.encoders.features import Features
from whyscan.errors import WhyscanError
from whyscan.knowledge.detectors import Detector, detect, learn_detectors, within_reach
from whyscan.learn.calibration import calibrate, probabilities
from whyscan.learn.conformal import Reason, Status, ceiling, coverage, status_for, threshold
from whyscan.learn.examples import Examples
from whyscan.learn.familiarity import fit_familiarity, is_familiar

ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Judgement:
    """Of one image."""

    logits: Array
    """Calibrated."""
    candidates: Array | None
    """The classes in the conformal set, the likeliest first. None if there were too few images to rule any out."""
    familiar: bool

    @property
    def probabilities(self) -> Array:
        return probabilities(self.logits, 1)

    @property
    def reason(self) -> Reason | None:
        if not self.familiar:
            return "unfamiliar image"
        if self.candidates is None:
            return "few images"
        return None if self.candidates.tolist() == [self.logits.argmax()] else "rivals"

    @property
    def status(self) -> Status:
        return status_for(self.reason)

    def names(self, classes: Sequence[str]) -> list[str]:
        """Of those that cannot be ruled out."""
        return [classes[label] for label in (np.argsort(-self.logits) if self.candidates is None else self.candidates)]


@dataclass(frozen=True)
class Head:
    method: Method
    task: Task
    weights: Weights
    calibration: Calibration | None
    """None if there were too few images to calibrate on."""
    familiarity: Weights
    chosen: dict[str, float | str] = field(default_factory=dict)
    detector_weights: Weights = field(default_factory=dict)
    detectors: tuple[Detector, ...] = ()
    reads_upper_layers: bool = True

    @classmethod
    def train(cls, method: Method, task: Task, examples: Examples, *, verdicts_only: bool = False) -> Head:
        """Detectors first, since the method learns from what they say of images that they have not seen.

        With `verdicts_only`, what cannot change the likeliest class is skipped, and `judge` is of no use.
        """
        if task.by_name is None:
            return cls._train(method, task, examples, verdicts_only)
        learnt = learn_detectors(task.by_name, examples, task.seed)
        task = replace(task, taught=tuple(detector.source == "taught" for detector in learnt.detectors))
        examples = replace(examples, features=replace(examples.features, concepts=learnt.present))
        head = cls._train(method, task, examples, verdicts_only)
        return replace(head, detector_weights=learnt.weights, detectors=learnt.detectors)

    @classmethod
    def _train(cls, method: Method, task: Task, examples: Examples, verdicts_only: bool) -> Head:
        if verdicts_only and not needs_offsets(method, examples.labels):
            return cls(method, task, method.fit(task, examples), None, {})
        trained = method.train(task, examples)
        for values in trained.weights.values():
            _check_finite(values)
        upper = trained.reads_upper_layers or task.by_name is not None
        familiarity = fit_familiarity(examples.whole, examples.groups, task.seed, "means" if upper else "middle-means")
        head = cls(method, task, trained.weights, None, familiarity, trained.chosen, reads_upper_layers=upper)
        if trained.held_out is None:
            return head
        # Predictions are made on whole pictures, so crops have no say in the calibration.
        scores = _check_finite(trained.held_out[:: examples.views])
        found = calibrate(scores, examples.labels, level=method.learns_from_labels)
        shares = probabilities(scores + found.offsets, found.temperature)
        calibration = Calibration(
            temperature=found.temperature,
            offsets=found.offsets.tolist(),
            thresholds=tuple(
                threshold(own[examples.labels == label], ceiling(len(examples))) for label, own in enumerate(shares.T)
            ),
            coverage=coverage(examples.fewest_groups),
        )
        return replace(head, calibration=calibration)

    @property
    def temperature(self) -> float:
        return self.calibration.temperature if self.calibration else 1

    @property
    def offsets(self) -> Array:
        """What each class's logit has before any image is seen."""
        return (
            np.array(self.calibration.offsets if self.calibration else [0] * len(self.task.classes)) / self.temperature
        )

    def detect(self, features: Features) -> Array:
        """(rows, concepts): the probability that each is present."""
        return detect(self.detector_weights, features)

    def within_reach(self, features: Features) -> Array:
        return within_reach(self.detector_weights, features, len(self.task.concepts))

    def with_concepts(self, features: Features, ticks: Array | None = None) -> Features:
        """Those that the detectors find, unless (rows, concepts) `ticks` are given and not NaN."""
        detected = self.detect(features)
        return replace(
            features, concepts=(detected if ticks is None else np.where(np.isnan(ticks), detected, ticks)) > 0.5
        )

    def logits(self, features: Features) -> Array:
        """(rows, classes), calibrated, for features that have their concepts."""
        scores = np.empty((len(features), len(self.task.classes)))
        for start in range(0, len(features), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            own = self.method.score(self.weights, self.task, features[rows])
            if np.shape(own) != scores[rows].shape:
                raise WhyscanError(f"The method's score gave the shape {np.shape(own)}. Return (images, classes).")
            scores[rows] = _check_finite(own)
        return scores / self.temperature + self.offsets

    def probabilities(self, features: Features) -> Array:
        return probabilities(self.logits(self.with_concepts(features)), 1)

    def judge(self, features: Features, ticks: Array | None = None) -> list[Judgement]:
        logits = self.logits(self.with_concepts(features, ticks))
        candidates: Sequence[Array | None] = [None] * len(logits)
        if self.calibration and self.calibration.rules_out:
            kept = probabilities(logits, 1) >= self.calibration.thresholds
            candidates = [
                order[own[order]] for own, order in zip(kept, np.argsort(-logits, kind="stable"), strict=True)
            ]
        return list(map(Judgement, logits, candidates, is_familiar(self.familiarity, features).tolist(), strict=True))


def needs_offsets(method: Method, labels: Sequence[object] | Array) -> bool:
    """If not, calibration changes no verdict."""
    return method.learns_from_labels and len(set(Counter(labels).values())) > 1


def _check_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise WhyscanError("The method gave values that are not numbers. Check its options, or its code.")
    return values
