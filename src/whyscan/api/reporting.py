"""A model and its evaluation to a saved report, with the key to its case numbers."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from whyscan.api.explaining import heat_between
from whyscan.api.model import Model
from whyscan.data.survey import safe_to_show
from whyscan.evaluate.answers import HELD_OUT, AnswerEvaluation
from whyscan.evaluate.evaluation import Evaluation
from whyscan.outputs import key_of
from whyscan.progress import track
from whyscan.report.page import report_page, write_page
from whyscan.report.pictures import Shown
from whyscan.report.provenance import Provenance
from whyscan.report.spreadsheet import write_csv
from whyscan.settings import Runtime

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel


def save_report(
    output: Path,
    model: Model | AnswerModel,
    evaluation: Evaluation | AnswerEvaluation,
    provenance: Provenance,
    runtime: Runtime,
    *,
    with_images: bool = False,
) -> None:
    rows = _safe_rows(evaluation, runtime) if with_images else []
    write_page(output, report_with(rows, model, evaluation, provenance, runtime))
    write_csv(key_of(output), ("case", "path"), enumerate((str(case.source) for case in evaluation.cases), 1))


def report_with(
    rows: Sequence[int],
    model: Model | AnswerModel,
    evaluation: Evaluation | AnswerEvaluation,
    provenance: Provenance,
    runtime: Runtime,
) -> str:
    """The page, with the pictures of those of its cases."""
    shown = {}
    for row in track(rows, "Drawing heat maps"):
        if isinstance(model, Model):
            assert isinstance(evaluation, Evaluation)
            shown[row] = _classified(model, evaluation, row, runtime)
        else:
            assert isinstance(evaluation, AnswerEvaluation)
            shown[row] = _answered(model, evaluation, row, runtime)
    return report_page(model.description, evaluation, provenance, shown)


def _safe_rows(evaluation: Evaluation | AnswerEvaluation, runtime: Runtime) -> list[int]:
    """The hardest cases, but none whose picture may show a name."""
    sources = [evaluation.cases[row].source for row in evaluation.hardest]
    return list(compress(evaluation.hardest, safe_to_show(sources, evaluation.reading, cache=runtime.cache)))


def _classified(model: Model, evaluation: Evaluation, row: int, runtime: Runtime) -> Shown:
    """A mistake's map is of the verdict against the truth, and by the head that made it."""
    upper = any(part.head.reads_upper_layers for part in evaluation.judged)
    look = model.look(evaluation.cases[row].source, runtime, evaluation.reading, upper=upper)
    label, second = np.argsort(-evaluation.probabilities[row], kind="stable")[:2].tolist()
    truth, head = int(evaluation.labels[row]), next(part.head for part in evaluation.judged if row in part.rows)
    return Shown(look.picture, heat_between(model, head, look, label, second if truth == label else truth))


def _answered(model: AnswerModel, evaluation: AnswerEvaluation, row: int, runtime: Runtime) -> Shown:
    """The heads that answered held-out training questions are gone, and the final one has seen those."""
    from whyscan.api.answer_explaining import explain_answer

    case = evaluation.cases[row]
    if evaluation.split == HELD_OUT:
        return Shown(model.look(case.source, runtime, evaluation.reading).picture, None)
    explained = explain_answer(model, case.source, case.question, runtime, evaluation.reading)
    return Shown(explained.sight.picture, explained.heat)
