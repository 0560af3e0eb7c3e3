"""Which images are copies of one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.data.groups import connect, links
from whyscan.data.neighbours import nearest
from whyscan.data.sketch import MIDDLE, SUBJECT, WHOLE, likeness, outlines, spectra
from whyscan.data.survey import Seen
from whyscan.progress import track

# Different patients' scans in one pose reach about 0.7, and neighbouring slices of one scan 0.9. The subject's sketch
# lines any two pictures up, so it has to show more.
ALIKE = {WHOLE: 0.9, MIDDLE: 0.9, SUBJECT: 0.95}
# For images that are said to be of different patients, one outline is not enough: what is inside it must match.
ALIKE_STRANGERS = {WHOLE: 0.995, MIDDLE: 0.995, SUBJECT: 0.96}
CANDIDATES = 4
BLOCK = 1024
# Images that are registered to one template, or taken by a fixed camera, are all alike. So two copies must also differ
# far less from each other than from the others, which a sample stands for.
STANDS_OUT = 0.35
SAMPLE, FEWEST_TO_SAMPLE = 24, 12


@dataclass(frozen=True)
class Copies:
    family: Array
    """A number for each image, which it shares with its copies and theirs."""
    pairs: Array
    """(pairs, 2): the images that were found alike directly, the most alike first. A pair can recur."""


def find_copies(seen: Sequence[Seen], patients: Sequence[str | None] = ()) -> Copies:
    if not seen:
        return Copies(np.empty(0, int), np.empty((0, 2), int))
    same = links([image.pixels for image in seen])
    distinct = np.setdiff1d(np.arange(len(seen)), same[:, 0])
    kinds = [WHOLE, SUBJECT] + [MIDDLE] * any(len(image.sketch) > 2 for image in seen)
    found = []
    for kind in kinds:
        alike, scores = _alike(np.stack([seen[index].sketch[kind] for index in distinct.tolist()]), ALIKE[kind])
        for (one, other), score in zip(distinct[alike].tolist(), scores.tolist(), strict=True):
            strangers = patients and patients[one] and patients[other] not in (None, patients[one])
            if score >= ALIKE_STRANGERS[kind] or not strangers:
                found.append((score, one, other))
    alike = np.array([pair for _, *pair in sorted(found, reverse=True)], int).reshape(-1, 2)
    pairs = np.concatenate([same, alike])
    return Copies(connect(pairs, len(seen)), pairs)


def _alike(sketches: Array, least: float) -> tuple[Array, Array]:
    """Pairs of sketches, and the likeness of each."""
    blocks = np.array_split(np.arange(len(sketches)), len(sketches) // BLOCK + 1)
    vectors = np.concatenate([outlines(spectra(sketches[block])) for block in blocks])
    vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    pairs = nearest(vectors, CANDIDATES)
    scores = np.zeros(len(pairs))
    for start in track(range(0, len(pairs), BLOCK), "Looking for copies"):
        these, those = pairs[start : start + BLOCK].T
        scores[start : start + BLOCK] = likeness(spectra(sketches[these]), spectra(sketches[those]))
    kept = scores >= least
    if len(sketches) >= FEWEST_TO_SAMPLE:
        kept &= 1 - scores < STANDS_OUT * (1 - _usual(sketches, np.unique(pairs[kept]))[pairs].max(axis=1))
    return pairs[kept], scores[kept]


def _usual(sketches: Array, wanted: Array) -> Array:
    """For each of the `wanted` sketches, its median likeness to the others."""
    sample = spectra(np.random.default_rng(0).permutation(sketches[:: len(sketches) // 1000 + 1])[:SAMPLE])
    usual = np.zeros(len(sketches))
    for block in np.array_split(wanted, len(wanted) // 64 + 1):
        usual[block] = np.median(likeness(spectra(sketches[block])[:, None], sample), axis=1)
    return usual
