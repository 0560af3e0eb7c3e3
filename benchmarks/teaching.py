"""Detectors that are taught from 8 present and 8 absent images: how well they see, and when they are believed.

SLAKE is the folder that holds abdomen_findings.csv. Each trial draws the ticked images again.
"""

import argparse
import csv
import logging
import tempfile
from pathlib import Path

import numpy as np
from measure import row

import whyscan
from whyscan.api.demo import draw_dataset
from whyscan.api.lesions import SIGNS
from whyscan.arrays import Array
from whyscan.learn.metrics import auroc

TRIALS = 20


def drawn(truth: Array, draw: np.random.Generator) -> Array:
    return np.concatenate([draw.choice(np.flatnonzero(truth == side), 8, replace=False) for side in (True, False)])


def trial(
    paths: list[Path], labels: Array, ticks: dict[str, tuple[Array, Array]], seed: int
) -> dict[str, tuple[bool, Array]]:
    """For each concept, given as images and their ticks: whether it is stated, and each image's probability."""
    annotations: list[dict[str, bool]] = [{} for _ in paths]
    for name, (images, values) in ticks.items():
        for image, value in zip(images, values, strict=True):
            annotations[image][name] = bool(value)
    classifier = whyscan.Classifier(concepts=list(ticks), options={"head_weight": 0}, seed=seed)
    found = classifier.fit(paths, labels, annotations=annotations).predict_concepts(paths)
    detected = np.array([[concept["probability"] for concept in image] for image in found])
    return {name: (found[0][n]["source"] == "taught", detected[:, n]) for n, name in enumerate(ticks)}


def measure(paths: list[Path], labels: Array, findings: dict[str, Array]) -> None:
    results: dict[str, list[tuple[bool, float, float]]] = {}
    for seed in range(TRIALS):
        draw = np.random.default_rng(seed)
        ticks = {name: (images := drawn(truth, draw), truth[images]) for name, truth in findings.items()}
        for name in findings:
            ticks[f"{name}, shuffled"] = ticks[name][0], draw.permutation(ticks[name][1])
        ticks["the class"] = (images := drawn(labels, draw)), labels[images]
        ticks["the class, with a slip on each side"] = images, labels[images] ^ (np.arange(16) % 8 == 0)
        for name, (stated, detected) in trial(paths, labels, ticks, seed).items():
            others, truth = np.setdiff1d(range(len(paths)), ticks[name][0]), findings.get(name, labels)
            right = np.mean((detected[others] > 0.5) == truth[others])
            results.setdefault(name, []).append((stated, auroc(truth[others], detected[others]) or 0, right))
    for name, trials in results.items():
        stated, areas, right = np.array(trials).T
        real = name in findings
        row(
            name,
            f"{areas.mean():.3f}" * real,
            f"{stated.sum():.0f} of {TRIALS}",
            f"{100 * right[stated > 0].mean():.1f}" if real and stated.any() else "",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slake", type=Path)
    folder = parser.parse_args().slake
    logging.disable(logging.WARNING)
    row("Ticks", "AUROC on the other images", "Stated", "Right when stated, %")
    rows = list(csv.DictReader((folder / "abdomen_findings.csv").open()))
    findings = {name: np.array([one[name] == "1" for one in rows]) for name in list(rows[0])[1:]}
    paths = [folder / one["image"] for one in rows]
    for label in ("liver cancer", "spleen"):
        print(f"The class is {label}")
        measure(paths, findings[label], {name: truth for name, truth in findings.items() if name != label})
    with tempfile.TemporaryDirectory() as images:
        lesions = draw_dataset(Path(images))
        signs = {sign: np.array([sign in own for _, _, own in lesions]) for sign in SIGNS}
        print("The demo's images")
        measure([path for path, _, _ in lesions], np.array([len(own) >= 2 for _, _, own in lesions]), signs)


if __name__ == "__main__":
    main()
