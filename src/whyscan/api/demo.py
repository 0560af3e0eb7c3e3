"""The whole job, on drawn images."""

import shutil
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path

from whyscan.answer.reply import Reply
from whyscan.api.answer_fitting import AnswerRecipe
from whyscan.api.answer_training import train_answerer
from whyscan.api.explaining import explain
from whyscan.api.lesions import SIGNS, VEIL, diagnosis, draw_lesion
from whyscan.api.recipe import Recipe
from whyscan.api.reporting import save_report
from whyscan.api.training import Selection, train
from whyscan.classify.description import Description
from whyscan.data.layouts import read_dataset
from whyscan.errors import WhyscanError
from whyscan.evaluate.answers import AnswerEvaluation
from whyscan.evaluate.evaluation import Evaluation
from whyscan.knowledge.concepts import Concept, write_concepts
from whyscan.outputs import check_place
from whyscan.progress import log
from whyscan.report.provenance import Provenance
from whyscan.report.spreadsheet import write_csv
from whyscan.settings import Runtime

SYNTHETIC = "The images are synthetic: scores on them show that whyscan runs, and say nothing about real lesions."
EXPLANATION = "explanation.html"
OF_EACH_KIND = {"train": 10, "test": 5}
TICKED_OF_EACH_KIND = 2
KINDS = [signs for size in range(len(SIGNS) + 1) for signs in combinations(SIGNS, size)]
QUESTION = "Is there a blue patch in this lesion?"  # worded as no training question is

type Lesion = tuple[Path, str, tuple[str, ...]]
"""Its file, its split and its signs."""


@dataclass(frozen=True)
class Demo:
    report: Path
    model: Description
    evaluation: Evaluation
    answers: AnswerEvaluation
    image: Path
    """A test image with a blue patch, which `reply` is about."""
    reply: Reply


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
    lesions = draw_dataset(folder / "images")
    concepts = folder / "concepts.yaml"
    write_concepts(concepts, [Concept(name=sign, classes=("suspicious",)) for sign in SIGNS])
    _write_ticks(ticks := folder / "annotations.csv", lesions)
    recipe = Recipe(
        backbone=backbone, concepts=concepts, annotations=ticks, modality="dermoscopy", options={"views": 2}
    )
    outcome = train(dataset := read_dataset(folder / "images"), recipe, Selection(), runtime, score_test=True)
    outcome.model.save(folder / "model")
    report, evaluation = folder / "report.html", outcome.evaluations[-1]
    provenance = Provenance("whyscan demo", dataset, preface=SYNTHETIC)
    save_report(report, outcome.model, evaluation, provenance, runtime, with_images=True)
    two_signs = next(path for path, split, signs in lesions if split == "test" and signs == SIGNS[1:])
    explain(outcome.model, two_signs, runtime).save(folder / EXPLANATION, with_images=True)

    log.info("Now for questions about some of the same images.")
    _write_questions(table := folder / "questions.csv", lesions)
    asking = AnswerRecipe(backbone=backbone, options={"steps": 60, "folds": 1})
    answered = train_answerer(read_dataset(table), asking, Selection(), runtime, score_test=True)
    answered.save(folder / "answerer")
    image = next(path for path, split, signs in lesions if split == "test" and VEIL in signs)
    (reply,) = answered.model.replies([image], [QUESTION], runtime)
    return Demo(report, outcome.model.description, evaluation, answered.evaluations[-1], image, reply)


def _write_ticks(table: Path, lesions: list[Lesion]) -> None:
    """A few training images, to teach the signs, and all test images, to check what is then said of them."""
    ticked = lesions[: TICKED_OF_EACH_KIND * len(KINDS)] + [lesion for lesion in lesions if lesion[1] == "test"]
    rows = (
        (path.relative_to(table.parent).as_posix(), *("yes" if sign in signs else "no" for sign in SIGNS))
        for path, _, signs in ticked
    )
    write_csv(table, ("image", *SIGNS), rows)


def _write_questions(table: Path, lesions: list[Lesion]) -> None:
    rows = []
    for path, split, signs in lesions[: len(lesions) // 3] + lesions[-len(KINDS) * 2 :]:
        answers = {f"Does the lesion have {sign}?": "yes" if sign in signs else "no" for sign in SIGNS}
        answers |= {"Is it harmless or suspicious?": diagnosis(signs), "How many signs does it show?": str(len(signs))}
        rows += [(path.relative_to(table.parent).as_posix(), *pair, split) for pair in answers.items()]
    write_csv(table, ("image", "question", "answer", "split"), rows)


def draw_dataset(folder: Path) -> list[Lesion]:
    """Every combination of signs equally often, so that each sign varies within each class."""
    wanted = [(split, signs) for split, times in OF_EACH_KIND.items() for signs in KINDS * times]
    lesions = []
    for number, (split, signs) in enumerate(wanted):
        path = folder / split / diagnosis(signs) / f"lesion-{number:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        draw_lesion(signs, number).save(path, compress_level=1)
        lesions.append((path, split, signs))
    return lesions


def _unused_name() -> Path:
    names = (Path("whyscan-demo" if number == 1 else f"whyscan-demo-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
