"""An evaluation as one HTML file that loads nothing from outside and names no file."""

import base64
import io
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np

from whyscan.classify.description import Description
from whyscan.evaluate.evaluation import Evaluation
from whyscan.images.read import Slice, Source, read_image
from whyscan.images.reading import Reading
from whyscan.outputs import whole_file
from whyscan.report import wording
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
    output: Path, description: Description, evaluation: Evaluation, *, preface: str = "", with_images: bool = False
) -> None:
    page = _TEMPLATES.get_template("report.html").render(
        description=description,
        evaluation=evaluation,
        scores=evaluation.scores,
        clean=evaluation.clean_scores,
        pictures=_hardest(evaluation, description.reading) if with_images else [],
        preface=preface,
        wording=wording,
        version=version("whyscan"),
        not_a_device=NOT_A_DEVICE,
    )
    with whole_file(output) as partial:
        partial.write_text(page, "utf-8")


def _hardest(evaluation: Evaluation, reading: Reading) -> list[dict[str, str]]:
    """The images whose true class got the lowest probability, but none that may show a name."""
    for_truth = evaluation.probabilities[np.arange(len(evaluation.labels)), evaluation.labels]
    for_truth[list(evaluation.audit.with_text)] = np.nan
    return [
        {
            "data": _thumbnail(evaluation.cases[index].source, reading, evaluation.slices[index]),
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
