"""The whole job, on drawn images."""

import shutil
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path

import yaml

from whyscan.api.fitting import Recipe
from whyscan.api.lesions import SIGNS, diagnosis, draw_lesion
from whyscan.api.training import Selection, train
from whyscan.data.layouts import read_dataset
from whyscan.errors import WhyscanError
from whyscan.evaluate.evaluation import Evaluation
from whyscan.outputs import check_place
from whyscan.progress import log
from whyscan.report.page import write_report
from whyscan.settings import Runtime

SYNTHETIC = "The images are synthetic: this score shows that whyscan runs, and says nothing about real lesions."
OF_EACH_KIND = {"train": 10, "test": 5}


@dataclass(frozen=True)
class Demo:
    report: Path
    evaluation: Evaluation


def run_demo(folder: Path | None, backbone: str, runtime: Runtime) -> Demo:
    folder = folder or _unused_name()
    check_place(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WhyscanError(f"{folder} already exists. Name a new folder for the demo.")
    try:
        return _run(folder, backbone, runtime)
    except BaseException:  # it was new or empty, and half a demo would block the next one
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _run(folder: Path, backbone: str, runtime: Runtime) -> Demo:
    log.info("Drawing synthetic lesions in %s.", folder)
    draw_dataset(folder / "images")
    concepts = folder / "concepts.yaml"
    concepts.write_text(yaml.safe_dump([{"name": sign, "classes": ["suspicious"]} for sign in SIGNS], sort_keys=False))
    recipe = Recipe(backbone=backbone, concepts=concepts, modality="dermoscopy", options={"views": 2})
    outcome = train(read_dataset(folder / "images"), recipe, Selection(), runtime, score_test=True)
    outcome.model.save(folder / "model")
    report, evaluation = folder / "report.html", outcome.evaluations[-1]
    write_report(report, outcome.model.description, evaluation, preface=SYNTHETIC, with_images=True)
    return Demo(report, evaluation)


def draw_dataset(folder: Path) -> None:
    """Every combination of signs equally often, so that each sign varies within each class."""
    kinds = [signs for size in range(len(SIGNS) + 1) for signs in combinations(SIGNS, size)]
    wanted = [(split, signs) for split, times in OF_EACH_KIND.items() for signs in kinds * times]
    for number, (split, signs) in enumerate(wanted):
        path = folder / split / diagnosis(signs) / f"lesion-{number:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        draw_lesion(signs, number).save(path, compress_level=1)


def _unused_name() -> Path:
    names = (Path("whyscan-demo" if number == 1 else f"whyscan-demo-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
