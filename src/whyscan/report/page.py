"""An evaluation as one HTML file that loads nothing from outside and names no file."""

import base64
import io
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np

from whyscan.answer.description import AnswerDescription
from whyscan.classify.description import Description
from whyscan.evaluate.answers import AnswerEvaluation
from whyscan.evaluate.evaluation import Evaluation
from whyscan.images.read import Slice, Source, read_image
from whyscan.images.reading import Reading
from whyscan.outputs import whole_file
from whyscan.report import answer_wording, concepts, wording
from whyscan.settings import NOT_A_DEVICE

PICTURES = 12
PICTURE_SIDE = 160

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("whyscan.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    output: Path,
    description: Description | AnswerDescription,
    evaluation: Evaluation | AnswerEvaluation,
    *,
    preface: str = "",
    with_images: bool = False,
) -> None:
    """That of an answerer quotes no question or answer, since those can name a patient."""
    classes = isinstance(evaluation, Evaluation)
    page = _TEMPLATES.get_template("report.html" if classes else "answers.html").render(
        description=description,
        evaluation=evaluation,
        pictures=_hardest(evaluation) if with_images and isinstance(evaluation, Evaluation) else [],
        preface=preface,
        wording=wording if classes else answer_wording,
        concepts=concepts,
        version=version("whyscan"),
        not_a_device=NOT_A_DEVICE,
    )
    with whole_file(output) as partial:
        partial.write_text(page, "utf-8")


def _hardest(evaluation: Evaluation) -> list[dict[str, str]]:
    """The images whose true class got the lowest probability, but none that may show a name."""
    for_truth = evaluation.probabilities[np.arange(len(evaluation.labels)), evaluation.labels]
    for_truth[list(evaluation.audit.with_text)] = np.nan
    return [
        {
            "data": _thumbnail(evaluation.cases[index].source, evaluation.reading, evaluation.slices[index]),
            "truth": evaluation.classes[evaluation.labels[index]],
            "predicted": evaluation.classes[evaluation.probabilities[index].argmax()],
            "probability": wording.probability(evaluation.probabilities[index].max()),
        }
        for index in np.argsort(for_truth, kind="stable")[:PICTURES]
        if not np.isnan(for_truth[index])
    ]


def _thumbnail(source: Source, reading: Reading, slice: Slice | None) -> str:
    picture = read_image(source, series=reading.series, slice=slice and slice.number, window=reading.window)
    file = io.BytesIO()
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    picture.save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
