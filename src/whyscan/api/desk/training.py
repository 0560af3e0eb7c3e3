"""Checking and training, for the page."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from whyscan.answer.description import HeldOut as AnswerHeldOut
from whyscan.api.checking import check
from whyscan.api.choices import Choices, origin_of, train_either
from whyscan.api.desk.chosen import ChosenData
from whyscan.api.desk.jobs import Run
from whyscan.api.desk.ledger import Ledger
from whyscan.api.desk.library import MODEL, REPORT
from whyscan.api.desk.workspace import Workspace
from whyscan.api.reporting import report_with, save_report
from whyscan.api.training import Selection
from whyscan.classify.description import Description, HeldOut
from whyscan.data.annotations import can_be_a_concept
from whyscan.data.files import announce
from whyscan.progress import log
from whyscan.report import findings_wording
from whyscan.report.concepts import caveat, concept_table
from whyscan.report.wording import accuracy, percent


@dataclass(frozen=True)
class Checked:
    findings: dict[str, Any]
    """What `check --json` prints."""
    sizes: list[tuple[str, ...]]
    facts: list[tuple[str, str]]
    problems: dict[str, list[str]]
    shortcut: str | None
    ticked: list[str]
    """The findings that were ticked on the page, and that training will learn."""


@dataclass(frozen=True)
class Trained:
    summary: str
    scores: list[tuple[str, str]]
    concepts: list[tuple[str, ...]]
    caveat: str
    report: str | None
    """With pictures, so it is shown and not saved."""
    folder: Path


def check_data(workspace: Workspace, data: ChosenData) -> Checked:
    found = check(data.read(workspace), data.reading, cache=workspace.runtime.cache)
    words = findings_wording.sizes(found), findings_wording.facts(found), findings_wording.problems(found)
    shortcut = found.shortcut.warning if found.shortcut else None
    return Checked(found.as_json(), *words, shortcut, _findings(data.ticks(workspace)))


def train_model(
    workspace: Workspace, data: ChosenData, selection: Selection, score_test: bool, taken: list[str], run: Run
) -> Trained:
    """Each training gets a new folder, which appears only if it ends well. Its name is none of those `taken`."""
    workspace.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".training-", dir=workspace.folder) as scratch:
        trained: Trained = run(partial(_train, workspace, data, selection, score_test, Path(scratch, "new")))
        return replace(trained, folder=trained.folder.rename(workspace.unused(workspace.path(data.path), taken)))


def _train(workspace: Workspace, data: ChosenData, selection: Selection, score_test: bool, folder: Path) -> Trained:
    dataset, ticks, runtime = data.read(workspace), data.ticks(workspace), workspace.runtime
    announce(dataset.left_out)
    choices = Choices(backbone=workspace.backbone, annotations=ticks.file if _findings(ticks) else None)
    outcome = train_either(dataset, choices.recipe(dataset, data.reading), selection, runtime, score_test=score_test)
    outcome.save(folder / MODEL)
    for error in outcome.unreadable:
        log.warning("Could not read %s.", error)
    model, shown = outcome.model, None
    if outcome.evaluations:
        scored, origin = outcome.evaluations[-1], origin_of(outcome, dataset, "whyscan serve")
        save_report(folder / REPORT, model, scored, origin, runtime)
        shown = report_with(scored.hardest, model, scored, origin, runtime)
    said = model.description
    scores = [(one.title, _score(one)) for one in said.held_out]
    concepts = (concept_table(said), caveat(said)) if isinstance(said, Description) and said.concepts else ([], "")
    return Trained(outcome.summary, scores, *concepts, shown, folder)


def _findings(ticks: Ledger) -> list[str]:
    return list(filter(can_be_a_concept, ticks.columns()))


def _score(held_out: HeldOut | AnswerHeldOut) -> str:
    if isinstance(held_out, HeldOut):
        return f"{accuracy(held_out)}. Always naming the commonest class gets {percent(held_out.majority_accuracy)}."
    return f"{accuracy(held_out)}. A model without the images gets {percent(held_out.blind_accuracy)}."
