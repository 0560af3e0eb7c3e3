"""Showing and saving an evaluation, for `train`, `evaluate` and `demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from whyscan.classify.description import Description
from whyscan.cli.terminal import say, say_table
from whyscan.errors import WhyscanError, some
from whyscan.evaluate.answers import AnswerEvaluation
from whyscan.evaluate.evaluation import Evaluation
from whyscan.evaluate.scores import Scores
from whyscan.outputs import key_of
from whyscan.progress import log
from whyscan.report import answer_wording, concepts, wording
from whyscan.report.answer_tables import write_answered
from whyscan.report.predictions import write_evaluated
from whyscan.report.provenance import Provenance
from whyscan.report.trust_wording import status_table
from whyscan.settings import Runtime

if TYPE_CHECKING:
    from whyscan.api.answer_model import AnswerModel
    from whyscan.api.model import Model

type Either = Evaluation | AnswerEvaluation


def show(evaluation: Either, *, briefly: bool = False) -> None:
    say(f"{evaluation.title} (grouped by {evaluation.grouped_by})")
    if isinstance(evaluation, Evaluation):
        _show_classes(evaluation)
        return
    categories = [] if briefly else answer_wording.categories(evaluation)
    heading = [("",) * 4, ("Category", "", "", "")] if categories else []
    say_table([answer_wording.HEADER, *answer_wording.measures(evaluation), *heading, *categories])
    say(answer_wording.BLIND)
    say_table(status_table(evaluation.reliance))
    for note in evaluation.notes:
        say(f"Note: {note}")


def _show_classes(evaluation: Evaluation) -> None:
    scores = evaluation.scores
    say_table(wording.measures(scores, evaluation.audit.shortcut))
    say()
    _show_confusion(scores)
    say()
    say_table(status_table(evaluation.reliance))
    for note in evaluation.notes:
        say()
        say(f"Note: {note}")
    if clean := evaluation.clean_scores:
        say()
        say(f"On the {clean.n:,} that are new to the model")
        say_table(wording.measures(clean))
    if annotated := evaluation.annotated:
        say()
        say_table(concepts.annotated_table(annotated), numbers=True)
        say(concepts.annotated_line(annotated))


def show_concepts(description: Description) -> None:
    """Each reason for doubt stands once, under the table."""
    rows = concepts.concept_rows(description)
    if ticked := [row[:-1] for row in rows if row[3]]:
        say_table([concepts.HEADER[:-1], *ticked])
    for why in filter(None, dict.fromkeys(row[-1] for row in rows)):
        names = (concept.name for concept, row in zip(description.concepts, rows, strict=True) if row[-1] == why)
        say(f"Not stated as findings: {some(names)}. {why}.")
    if caveat := concepts.caveat(description):
        say(f"Note: {caveat}")
    if rows:
        say()


def save(
    model: Model | AnswerModel,
    evaluation: Either,
    provenance: Provenance,
    runtime: Runtime,
    report: Path | None,
    predictions: Path | None,
    with_images: bool,
) -> None:
    if report:
        from whyscan.api.reporting import save_report

        save_report(report, model, evaluation, provenance, runtime, with_images=with_images)
        log.info("Saved the report as %s, and the key to its cases as %s.", report, key_of(report))
    if predictions:
        if isinstance(evaluation, Evaluation):
            write_evaluated(predictions, evaluation)
        else:
            write_answered(predictions, evaluation)
        log.info("Saved the predictions as %s.", predictions)


def outputs(report: Path | None, predictions: Path | None, with_images: bool) -> list[Path | None]:
    if with_images and not report:
        raise WhyscanError("--with-images puts pictures in a report. Name one with --report.")
    return [report, report and key_of(report), predictions]


def _show_confusion(scores: Scores) -> None:
    if len(scores.classes) <= wording.MOST_CLASSES_IN_A_MATRIX:
        rows = [(name, *row) for name, row in zip(scores.classes, scores.confusion, strict=True)]
        say_table([("true \\ predicted", *scores.classes), *rows], numbers=True)
    elif mistakes := wording.commonest_mistakes(scores):
        say("  The commonest mistakes (--json gives the whole confusion matrix):")
        say_table([("true", "predicted", "images"), *mistakes])
