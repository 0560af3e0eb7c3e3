"""Ticking the images that the page suggests, beside ticking at random: what is learnt, and what the page says of it.

SLAKE is the folder that holds abdomen_findings.csv. The class is liver cancer, and each organ is taught 10 times.
"""

import argparse
import csv
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from measure import row

from whyscan.api.lessons import Lesson, Workshop
from whyscan.api.recipe import Recipe
from whyscan.api.surveying import Surveyed
from whyscan.data.records import Case
from whyscan.knowledge.detectors import detector_logits, learn_detectors
from whyscan.knowledge.suggesting import most_useful_first
from whyscan.learn.metrics import auroc
from whyscan.settings import Runtime

CLASS, GRID, GRIDS, TRIALS = "liver cancer", 12, 3, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slake", type=Path)
    folder = parser.parse_args().slake
    rows = list(csv.DictReader((folder / "abdomen_findings.csv").open()))
    recipe = Recipe(concepts=(names := [name for name in list(rows[0])[1:] if name != CLASS]))
    images = Surveyed.of([Case(folder / one["image"], one[CLASS]) for one in rows], recipe.reading, cache=True)
    lesson = Lesson.of(recipe, ["0", "1"], images, Workshop(recipe.backbone, Runtime()))
    examples = lesson.examples()
    row("Order", "Ticks", "On the rarer side", "AUROC shown", "AUROC on all other images")
    for suggested in (False, True):
        found = []
        for number, seed in product(range(len(names)), range(TRIALS)):
            truth = np.array([one[names[number]] == "1" for one in rows])
            ticks, logits = np.full(len(rows), np.nan), np.zeros(len(rows))
            for _ in range(GRIDS):
                order = np.random.default_rng(seed).permutation(np.flatnonzero(np.isnan(ticks)))
                if suggested:
                    order = most_useful_first(logits, ticks, examples.labels, examples.groups, seed)
                ticks[order[:GRID]] = truth[order[:GRID]]
                learnt = learn_detectors(lesson.task.by_name[[number]], replace(examples, ticks=ticks[:, None]), seed)
                logits, rest = detector_logits(learnt.weights, examples.whole)[:, 0], np.isnan(ticks)
                (said,) = learnt.detectors
                found.append((min(said.present, said.absent), said.auroc, auroc(truth[rest], logits[rest])))
        means = np.nanmean(np.array(found, float).reshape(-1, GRIDS, 3), axis=0)
        for grids, (rarer, shown, true) in enumerate(means, 1):
            row("Suggested" if suggested else "Random", GRID * grids, f"{rarer:.1f}", f"{shown:.3f}", f"{true:.3f}")


if __name__ == "__main__":
    main()
