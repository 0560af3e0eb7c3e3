"""What each source of knowledge does to test accuracy, at 4 and 16 shots and averaged over three seeds.

DATA holds `brain`, `pneumonia`, `caltech101`, `slake` and `corpus`. WORK keeps the concepts files and the drawn images.
"""

import argparse
import csv
import logging
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from measure import hardware, row, whyscan

from whyscan.api.demo import draw_dataset
from whyscan.api.lesions import SIGNS
from whyscan.api.recipe import Recipe
from whyscan.api.training import Selection, train
from whyscan.data.layouts import read_dataset
from whyscan.data.records import TEST, TRAIN, Case, Dataset
from whyscan.report.spreadsheet import write_csv
from whyscan.settings import Runtime

SHOTS, SEEDS, METHODS = (4, 16), range(3), ("keep-cases", "keep")
CONCEPT_MODEL, CAPTIONER = "google/siglip2-base-patch16-224", "HuggingFaceTB/SmolVLM-256M-Instruct"


def measure(name: str, dataset: Dataset, sources: dict[str, dict[str, Any]]) -> None:
    tested = [case.label for case in dataset.split(TEST)]
    majority = f"{name} ({len(tested)}; {100 * max(map(tested.count, set(tested))) / len(tested):.1f})"
    for source, settings in sources.items():
        cells = []
        for method in METHODS:
            for shots in SHOTS:
                recipes = (Recipe(method, seed=seed, **settings) for seed in SEEDS)
                runs = (train(dataset, recipe, Selection(shots), Runtime(), score_test=True) for recipe in recipes)
                cells.append(f"{100 * mean(run.evaluations[-1].scores.accuracy for run in runs):.1f}")
        row(majority, source, *cells)


def scans(data: Path, work: Path, name: str, modality: str) -> None:
    if not (listed := work / f"{name}.yaml").exists():
        whyscan("concepts", data / name, "-o", listed, "--corpus", data / "corpus", "--modality", modality)
    sources: dict[str, dict[str, Any]] = {
        "None": {"concepts": []},
        "Built-in concepts": {},
        "The literature's": {"concepts": listed},
        "The literature's, by a concept model": {"concepts": listed, "concept_model": CONCEPT_MODEL},
    }
    measure(name, read_dataset(data / name), {key: own | {"modality": modality} for key, own in sources.items()})


def lesions(work: Path) -> None:
    drawn, draw = draw_dataset(work / "lesions"), np.random.default_rng(0)
    truth = np.array([[sign in signs for sign in SIGNS] for _, _, signs in drawn])
    tables = {"ticks": truth.astype(int), "scores": (2 * truth - 1 + draw.normal(0, 0.8, truth.shape)).round(3)}
    for name, values in tables.items():
        rows = ([str(path.resolve()), *cells] for (path, _, _), cells in zip(drawn, values.tolist(), strict=True))
        write_csv(work / f"lesion-{name}.csv", ["image", *SIGNS], rows)
    sources: dict[str, dict[str, Any]] = {
        "None": {},
        "The true signs, by name": {"concepts": SIGNS},
        "The true signs, ticked": {"annotations": work / "lesion-ticks.csv"},
        "The true signs, as noisy scores": {"annotations": work / "lesion-scores.csv"},
    }
    measure("demo", read_dataset(work / "lesions"), sources)


def abdomen(data: Path, work: Path) -> None:
    """Liver cancer or not, with the other three findings as concepts. Every third image is tested."""
    rows = sorted(csv.DictReader((data / "slake" / "abdomen_findings.csv").open()), key=lambda one: one["liver cancer"])
    paths, organs = [(data / "slake" / one["image"]).resolve() for one in rows], ["spleen", "left kidney", "colon"]
    ticks = ([str(path), *map(one.get, organs)] for path, one in zip(paths, rows, strict=True))
    write_csv(work / "abdomen.csv", ["image", *organs], ticks)
    labels = ["liver cancer" if one["liver cancer"] == "1" else "no liver cancer" for one in rows]
    cases = [Case(*pair, TEST if n % 3 == 0 else TRAIN) for n, pair in enumerate(zip(paths, labels, strict=True))]
    measure(
        "abdomen", Dataset(work, cases), {"None": {}, "Three organs, ticked": {"annotations": work / "abdomen.csv"}}
    )


def photos(data: Path) -> None:
    """The first ten classes that have 20 test images, and their first 20."""
    dataset = read_dataset(data / "caltech101")
    tests = {
        name: [case for case in dataset.split(TEST) if case.label == name] for name in {c.label for c in dataset.cases}
    }
    classes = sorted(name for name, own in tests.items() if len(own) >= 20)[:10]
    cases = [case for case in dataset.split(TRAIN) if case.label in classes]
    cases += [case for name in classes for case in tests[name][:20]]
    measure("caltech101", replace(dataset, cases=cases), {"None": {}, "Captions": {"captions": CAPTIONER}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    runs = {
        "brain": lambda: scans(arguments.data, arguments.work, "brain", "brain MRI"),
        "pneumonia": lambda: scans(arguments.data, arguments.work, "pneumonia", "chest X-ray"),
        "demo": lambda: lesions(arguments.work),
        "abdomen": lambda: abdomen(arguments.data, arguments.work),
        "caltech101": lambda: photos(arguments.data),
    }
    parser.add_argument("--only", nargs="+", choices=runs, default=list(runs))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print(hardware())
    row("Data (test images; majority)", "Knowledge", *(f"{method}, {shots}" for method in METHODS for shots in SHOTS))
    for name in arguments.only:
        runs[name]()


if __name__ == "__main__":
    main()
