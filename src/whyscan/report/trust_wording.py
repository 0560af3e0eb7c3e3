"""Statuses, and the figures by which to judge a model, in words."""

from collections.abc import Sequence

from whyscan.errors import some
from whyscan.evaluate.interventions import Interventions
from whyscan.evaluate.reliance import Reliance
from whyscan.evaluate.scores import Scores
from whyscan.learn.conformal import Reason
from whyscan.report.wording import percent, with_interval

DOUBTS: dict[Reason | None, str] = {
    None: "",
    "unfamiliar image": "Unfamiliar: the image is unlike those of training, so there is no verdict to rely on.",
    "unfamiliar question": "No answer: the question is unfamiliar. Training had none like it, or none of its possible "
    "answers.",
    "unfamiliar pair": "Unfamiliar: training never asked this about such an image, so there is no answer to rely on.",
    "rare question": "Unsure: training hardly asked this, if at all.",
    "few images": "Unsure: the model had too few training images to know how often it is wrong.",
    "rivals": "Unsure: {} cannot be ruled out.",
}
KNOWLEDGE = {
    "none": "No concept and no caption",
    "random": "Those of another image, drawn at random",
    "general": "The same for every image: what most of them show",
    "ours": "The image's own",
    "reversed": "Each concept turned round",
}


def doubt(reason: Reason | None, label: object, candidates: Sequence[str]) -> str:
    return DOUBTS[reason].format(some((name for name in candidates if name != str(label)), 3) or "another answer")


def status_table(reliance: Reliance) -> Sequence[tuple[str, ...]]:
    unread = reliance.statuses == "unreadable"
    return (
        [("Status", "Cases", "Share", "Accuracy (95% interval)")]
        + [
            (status, f"{own.n:,}", percent(own.share), with_interval(own.accuracy, own.accuracy_interval))
            for status, own in reliance.by_status().items()
        ]
        + [("unreadable", f"{unread.sum():,}", percent(unread.mean()), "")] * bool(unread.any())
    )


def class_table(scores: Scores) -> Sequence[tuple[str, ...]]:
    return [("Class", "Images", "Sensitivity", "Specificity", "AUROC")] + [
        (
            own.name,
            f"{own.n:,}",
            with_interval(own.sensitivity, own.sensitivity_interval),
            with_interval(own.specificity, own.specificity_interval),
            with_interval(own.auroc, own.auroc_interval, "{:.3f}".format),
        )
        for own in scores.by_class
    ]


def intervention_table(found: Interventions) -> Sequence[tuple[str, ...]]:
    return [("Knowledge", "What the model is told", "Accuracy (95% interval)")] + [
        (kind, KNOWLEDGE[kind], with_interval(own.accuracy, own.accuracy_interval))
        for kind, own in found.scores.items()
    ]


def intervention_line(found: Interventions) -> str:
    if not found.matters:
        return "Random knowledge does as well as ours: this model gives no weight to any concept or caption."
    if "random" not in found.beaten:
        return "Random knowledge does as well as ours, or within chance of it. Nothing here shows that ours helps."
    if "none" not in found.beaten:
        return (
            "Ours does better than random knowledge, but not than none: wrong knowledge harms, and ours is not needed."
        )
    return "Ours does better than random knowledge and than none, by more than chance: the verdicts rest on it."
