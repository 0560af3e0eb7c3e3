"""Which concepts an image shows. A concept with ticks is learnt from them, and any other is sought by name (Eq. 2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.encoders.features import Features
from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.prompts import concept_prompts
from whyscan.knowledge.teaching import fewest_groups, teach
from whyscan.knowledge.verification import Doubt, Verdict, verify
from whyscan.learn.examples import Examples
from whyscan.learn.kernel import Space, joined, squared_distances
from whyscan.model_folder import Part

NAME_SPREAD = 0.25  # of the by-name score among a taught detector's inputs, whose spreads come to 0.7 together
REACH = 1.5  # times the squared distance from their centre within which nearly all ticked images lie


class Detector(Part, frozen=True):
    """What is known of how well one concept is seen."""

    doubt: Doubt | None
    auroc: float | None
    """Cross-validated, against the ticks."""
    present: int
    absent: int
    column: str | None = None
    """Of the annotations, if the concept is one of that column's categories."""

    @property
    def source(self) -> Literal["taught", "unverified"]:
        return "unverified" if self.doubt else "taught"


class Sightings(NamedTuple):
    """Of one image, with a value for each concept."""

    detected: Array
    """The probability that it is present."""
    in_reach: Array
    ticks: Array
    """What was annotated for this image, or NaN."""


@dataclass(frozen=True)
class Learnt:
    weights: Weights
    detectors: tuple[Detector, ...]
    present: Array
    """(rows, concepts), as each training row would be judged if its group had no ticks."""


def name_directions(
    concepts: Sequence[Concept], modality: str | None, encode: Callable[[Sequence[str]], Array]
) -> Array:
    """(concepts, size): each positive prompt's feature minus its negative prompt's."""
    features = encode([prompt for concept in concepts for prompt in concept_prompts(concept, modality)])
    return features[0::2] - features[1::2]


def learn_detectors(directions: Array, examples: Examples, seed: int) -> Learnt:
    """`directions` are those of `name_directions`, times the logit scale of the model that made them."""
    features, concepts = examples.features, len(directions)
    ticks = np.full((len(examples), concepts), np.nan) if examples.ticks is None else examples.ticks
    logits = _named(features) @ directions.T
    weights: Weights = {
        "names": directions.astype(np.float32),
        "layers": np.zeros((concepts, joined(features[:1]).shape[1]), np.float32),
        "bias": np.zeros(concepts),
    }
    verdicts = [Verdict(None, "no ticks" if np.isnan(own).all() else "few ticks") for own in ticks.T]
    if teachable := [number for number in range(concepts) if fewest_groups(ticks[:, number], examples.groups)]:
        space = Space.fit(features, "means")
        weights |= {"scale": space.scale, "centres": np.zeros_like(weights["layers"]), "reach": np.zeros(concepts)}
        points = np.pad(space.place(features), ((0, 0), (0, 1)))
        for number in teachable:
            own, middle = ticks[:, number], logits[:, number].mean()
            gain = NAME_SPREAD / max(logits[:, number].std(), 1e-6)
            points[:, -1] = gain * (logits[:, number] - middle)
            taught = teach(points, examples, own, seed)
            logits[:, number] = taught.logits
            whole = points[:: examples.views], taught.logits[:: examples.views]
            verdicts[number] = verify(*whole, own, examples.labels, examples.groups, seed)

            # The standardizing is folded into the weights.
            layers = weights["layers"][number]
            layers[space.scale > 0] = taught.direction[:-1] * space.scale[space.scale > 0]
            weights["names"][number] *= (by_name := gain * taught.direction[-1])
            weights["bias"][number] = taught.bias - by_name * middle - layers @ space.mean.astype(float)
            weights["centres"][number], weights["reach"][number] = _region(examples.whole[~np.isnan(own)], space)
    detectors = (
        Detector(doubt=verdict.doubt, auroc=verdict.auroc, present=(own == 1).sum(), absent=(own == 0).sum())
        for verdict, own in zip(verdicts, ticks.T, strict=True)
    )
    return Learnt(weights, tuple(detectors), logits > 0)


def detect(weights: Weights, features: Features) -> Array:
    """(rows, concepts): the probability that each is present."""
    return (1 + np.tanh(detector_logits(weights, features) / 2)) / 2


def detector_logits(weights: Weights, features: Features) -> Array:
    """In float64, so that the batch has no say."""
    if not weights:
        return np.empty((len(features), 0))
    logits = _named(features).astype(float) @ weights["names"].T + weights["bias"]
    return logits + joined(features).astype(float) @ weights["layers"].T


def within_reach(weights: Weights, features: Features, concepts: int) -> Array:
    """(rows, concepts): whether the image is like those that were ticked. A detector is verified for no others."""
    if "reach" not in weights:
        return np.zeros((len(features), concepts), bool)
    scale = weights["scale"].astype(float)
    return squared_distances(joined(features) * scale, weights["centres"] * scale) < weights["reach"]


def _region(ticked: Features, space: Space) -> tuple[Array, float]:
    """Its centre, and its squared radius."""
    points = joined(ticked)
    distances = (((points - points.mean(axis=0)) * space.scale) ** 2).sum(axis=1)
    return points.mean(axis=0), REACH * float(np.quantile(distances, 0.98))


def _named(features: Features) -> Array:
    return features.pooled if features.domain is None else features.domain
