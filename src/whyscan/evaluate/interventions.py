"""KEEP's knowledge interventions (Figure 4): the trained head is given other knowledge of each image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyscan.arrays import Array
from whyscan.classify.head import Head
from whyscan.encoders.features import Features
from whyscan.learn.metrics import Z_95, interval

KINDS = ("none", "random", "general", "ours", "reversed")


@dataclass(frozen=True)
class Judged:
    """Some of the scored images, with the head that judged them."""

    head: Head
    rows: Array
    features: Features


@dataclass(frozen=True)
class Intervened:
    accuracy: float
    accuracy_interval: tuple[float, float]


@dataclass(frozen=True)
class Interventions:
    scores: dict[str, Intervened]
    matters: bool
    """Whether any intervention changed any score at all."""
    beaten: set[str]
    """The kinds that ours beats by more than chance, in a paired test over groups."""


def intervene(judged: Sequence[Judged], labels: Array, groups: Array, seed: int) -> Interventions:
    """An image that no head judged counts as wrong."""
    right, matters = {kind: np.zeros(len(labels), bool) for kind in KINDS}, False
    for head, rows, features in ((part.head, part.rows, part.features) for part in judged):
        ours = head.logits(features := head.with_concepts(features))
        knows = head.method.reads_concepts() and (bool(head.task.concepts) or features.caption is not None)
        for kind, told in _knowledge(features, seed).items():
            logits = head.logits(told) if knows and kind != "ours" else ours
            right[kind][rows] = logits.argmax(axis=1) == labels[rows]
            matters |= not np.allclose(logits, ours, atol=1e-6)
    members = np.unique(groups, return_inverse=True)[1]
    gains = {kind: np.bincount(members, 1.0 * right["ours"] - own) for kind, own in right.items()}
    beaten = {kind for kind, own in gains.items() if own.sum() > Z_95 * np.linalg.norm(own)}
    scores = {kind: Intervened(float(own.mean()), interval(own, groups)) for kind, own in right.items()}
    return Interventions(scores, matters, beaten)


def _knowledge(features: Features, seed: int) -> dict[str, Features]:
    concepts, caption = features.concepts, features.caption
    assert concepts is not None
    others = features[np.random.default_rng(seed).permutation(len(features))]
    return {
        "none": replace(features, concepts=None, caption=None),
        "random": replace(features, concepts=others.concepts, caption=others.caption),
        "general": replace(
            features,
            concepts=np.broadcast_to(concepts.mean(axis=0) > 0.5, concepts.shape),
            caption=None if caption is None else np.broadcast_to(caption.mean(axis=0), caption.shape),
        ),
        "ours": features,
        "reversed": replace(features, concepts=~concepts, caption=None if caption is None else -caption),
    }
