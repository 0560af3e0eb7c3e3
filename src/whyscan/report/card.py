"""The model card: the README of a model folder."""

import re
from collections.abc import Sequence

from whyscan.classify.description import Description
from whyscan.model_folder import HeldOutScore
from whyscan.report.concepts import HEADER, about, concept_rows
from whyscan.report.wording import accuracy, model_facts, percent
from whyscan.settings import NOT_A_DEVICE


def model_card(description: Description) -> str:
    classes = zip(description.classes, description.training.images, strict=True)
    scores = [
        score_line(score, f"{percent(score.majority_accuracy)} for the majority class")
        for score in description.held_out
    ]
    opening = [
        "# A whyscan image classifier",
        "",
        f"{NOT_A_DEVICE} Use this model with `whyscan predict THIS_FOLDER IMAGE`, or `whyscan.load`.",
        "It always names one of its classes, also for an image of something else.",
        "",
        "| Class | Training images |",
        "|---|---|",
        *(f"| {_as_text(name)} | {images:,} |" for name, images in classes),
    ]
    if rows := concept_rows(description):
        opening += [
            "",
            "## Concepts",
            "",
            about(description),
            "",
            _row(HEADER),
            "|---" * len(HEADER) + "|",
            *map(_row, rows),
        ]
    holds = "a hash of each training image and, with a case-based method, a feature vector and a label for each"
    return card(opening, model_facts(description), scores, holds)


def score_line(score: HeldOutScore, baseline: str) -> str:
    line = f"- {score.title}: accuracy {accuracy(score)}, against {baseline}. Grouped by {score.grouped_by}."
    return " ".join([line, *score.notes])


def card(opening: list[str], facts: list[tuple[str, str]], scores: list[str], holds: str) -> str:
    lines = [
        *opening,
        "",
        "## How it was made",
        "",
        *(f"- {name}: {_as_text(value)}." for name, value in facts),
        "",
        "## Scores",
        "",
        *(scores or ["None was measured in training. Run `whyscan evaluate` on images that the model has not seen."]),
        "",
        "## Privacy",
        "",
        "This folder holds no pixels, file names or DICOM tags.",
        f"It does hold {holds}.",
        "Treat it as pseudonymised patient data.",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_as_text, cells))} |"


def _as_text(words: str) -> str:
    """A class or concept name must not turn into Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&!~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(words.split()))
