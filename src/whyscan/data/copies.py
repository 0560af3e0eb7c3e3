"""Which images are copies of one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.data.groups import connect, links
from whyscan.data.neighbours import nearest
from whyscan.data.sketch import likeness, outlines, spectra
from whyscan.data.survey import Seen
from whyscan.progress import track

ALIKE = 0.9  # different patients' scans in one pose reach about 0.7, and neighbouring slices of one scan 0.9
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
    """(pairs, 2): the images that were found alike directly, the most alike first."""


def find_copies(seen: Sequence[Seen]) -> Copies:
    if not seen:
        return Copies(np.empty(0, int), np.empty((0, 2), int))
    same = links([image.pixels for image in seen])
    distinct = np.setdiff1d(np.arange(len(seen)), same[:, 0])
    owner = np.repeat(distinct, [len(seen[index].sketch) for index in distinct])
    alike = owner[_alike(np.concatenate([seen[index].sketch for index in distinct]), owner)]
    pairs = np.concatenate([same, alike])
    return Copies(connect(pairs, len(seen)), pairs)


def _alike(sketches: Array, owner: Array) -> Array:
    blocks = np.array_split(np.arange(len(sketches)), len(sketches) // BLOCK + 1)
    vectors = np.concatenate([outlines(spectra(sketches[block])) for block in blocks])
    vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    pairs = nearest(vectors, CANDIDATES)
    pairs = pairs[owner[pairs[:, 0]] != owner[pairs[:, 1]]]
    scores = np.zeros(len(pairs))
    for start in track(range(0, len(pairs), BLOCK), "Looking for copies"):
        these, those = pairs[start : start + BLOCK].T
        scores[start : start + BLOCK] = likeness(spectra(sketches[these]), spectra(sketches[those]))
    pairs, scores = pairs[scores >= ALIKE], scores[scores >= ALIKE]
    if len(np.unique(owner)) >= FEWEST_TO_SAMPLE:
        stands_out = 1 - scores < STANDS_OUT * (1 - _usual(sketches, np.unique(pairs))[pairs].max(axis=1))
        pairs, scores = pairs[stands_out], scores[stands_out]
    return pairs[np.argsort(-scores, kind="stable")]


def _usual(sketches: Array, wanted: Array) -> Array:
    """For each of the `wanted` sketches, the likeness that a fifth of the others reach."""
    sample = spectra(np.random.default_rng(0).permutation(sketches[:: len(sketches) // 1000 + 1])[:SAMPLE])
    usual = np.zeros(len(sketches))
    for block in np.array_split(wanted, len(wanted) // 64 + 1):
        usual[block] = np.quantile(likeness(spectra(sketches[block])[:, None], sample), 0.8, axis=1)
    return usual
