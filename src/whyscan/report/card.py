"""The model card: the README of a model folder."""

import re
from collections.abc import Sequence

from whyscan.classify.description import Description
from whyscan.model_folder import HeldOutScore
from whyscan.report.concepts import about, concept_table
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
        "It always names one of its classes. Rely on that only where the status is `ok`.",
        "",
        *_table([("Class", "Training images"), *((name, f"{images:,}") for name, images in classes)]),
    ]
    if description.concepts:
        opening += ["", "## Concepts", "", about(description), "", *_table(concept_table(description))]
    holds = "a hash and a label for each training image, their feature vectors, and the means of like patches in a few"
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


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    header, *body = (f"| {' | '.join(map(_as_text, cells))} |" for cells in rows)
    return [header, "|---" * len(rows[0]) + "|", *body]


def _as_text(words: str) -> str:
    """A class or concept name must not turn into Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&!~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(words.split()))
