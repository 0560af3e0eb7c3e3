"""The heat maps of a classifier."""

import numpy as np

from whyscan.arrays import Array, Weights
from whyscan.classify.head import Head
from whyscan.encoders.features import Features
from whyscan.encoders.look import Look
from whyscan.explain.heat import Heat, heat_against, mean_image, patch_effects
from whyscan.explain.reference import tamed
from whyscan.knowledge.detectors import detector_logits


def verdict_heat(head: Head, reference: Weights, look: Look, label: int, against: int, switches: Array) -> Heat:
    """`look` has its concepts. `switches` is what each adds to the score when its detector turns from no to yes."""
    own, mean = (
        detector_logits(head.detector_weights, rows)[0]
        for rows in (look.features, mean_image(reference, look.features))
    )
    # A detector's yes or no has no slope, so it gets its probability's, from the mean image to this one.
    own += 1e-6 * (np.abs(own - mean) < 1e-7)
    slopes = switches * (np.tanh(own / 2) - np.tanh(mean / 2)) / 2 / (own - mean)
    around = head.method.around(head.weights, head.task, look.features)

    def score(rows: Features) -> Array:
        logits = around(rows) / head.temperature
        return logits[:, label] - logits[:, against] + detector_logits(head.detector_weights, rows) @ slopes

    return heat_against(reference, look, against, score)


def finding_heats(head: Head, reference: Weights, look: Look, concepts: list[int]) -> list[Heat]:
    """Any class can show a finding, so each patch is compared with the image's own mean patch."""
    if not concepts:
        return []
    usual = tamed(look.patches).mean(axis=1, keepdims=True)
    effects = patch_effects(reference, look, usual, lambda rows: detector_logits(head.detector_weights, rows))
    return [Heat.of(effects[:, concept], look) for concept in concepts]
