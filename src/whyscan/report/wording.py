"""Figures as words, the same in the terminal, the card and the report."""

from collections.abc import Callable
from typing import Protocol

from whyscan.classify.description import Description
from whyscan.encoders.backbone import BackboneUsed
from whyscan.encoders.download import without_path
from whyscan.errors import count
from whyscan.evaluate.scores import Scores
from whyscan.evaluate.shortcuts import Shortcut
from whyscan.images.reading import Reading

MOST_CLASSES_IN_A_MATRIX = 12
CALLED = "95% interval "


class Measured(Protocol):
    @property
    def accuracy(self) -> float: ...
    @property
    def accuracy_interval(self) -> tuple[float, float]: ...


def percent(share: float) -> str:
    return f"{share:.1%}"


def probability(share: float) -> str:
    """Rounding never turns a probability into certainty."""
    return ">99.9%" if share > 0.999 else percent(share)


def accuracy(scores: Measured) -> str:
    return with_interval(scores.accuracy, scores.accuracy_interval, called=CALLED)


def with_interval(
    value: float | None, interval: tuple[float, float] | None, show: Callable[[float], str] = percent, called: str = ""
) -> str:
    return (
        f"{show(value)} ({called}{show(interval[0])} to {show(interval[1])})" if value is not None and interval else ""
    )


def measures(scores: Scores, found: Shortcut | None = None) -> list[tuple[str, str, str]]:
    """Each measure's name, its value and its trivial baseline."""
    balanced = with_interval(scores.balanced_accuracy, scores.balanced_accuracy_interval, called=CALLED)
    rows = [
        ("Accuracy", accuracy(scores), f"majority class {percent(scores.majority_accuracy)}"),
        ("Balanced accuracy", balanced, f"chance {percent(scores.chance_balanced_accuracy)}"),
    ]
    if scores.auroc is not None:
        rows.append(
            ("AUROC", with_interval(scores.auroc, scores.auroc_interval, "{:.3f}".format, CALLED), "chance 0.500")
        )
    if scores.ece is not None:
        rows.append(("Calibration error", f"{scores.ece:.3f}", "0 is best"))
    return [*rows, shortcut(found)] if found else rows


def shortcut(found: Shortcut) -> tuple[str, str, str]:
    """A row like those of `measures`."""
    figure = f"{percent(found.accuracy)} (cross-validated on {count(found.n, 'image')})"
    return "Acquisition alone", figure, f"majority class {percent(found.majority_accuracy)}"


def commonest_mistakes(scores: Scores, most: int = 10) -> list[tuple[str, str, int]]:
    """(true class, predicted class, images), for a confusion matrix that is too large to show."""
    cells = [
        (truth, predicted, images)
        for truth, row in zip(scores.classes, scores.confusion, strict=True)
        for predicted, images in zip(scores.classes, row, strict=True)
        if images and truth != predicted
    ]
    return sorted(cells, key=lambda cell: -cell[2])[:most]


def backbone_name(backbone: BackboneUsed) -> str:
    return backbone.short_name + (f" at {backbone.revision[:12]}" if backbone.revision else "")


def of_a_volume(reading: Reading) -> str:
    series = f" of series described as {reading.series!r}" if reading.series else ""
    window = f", with the CT window {reading.window}" if reading.window else ""
    return (f"Slice {reading.slice}" if reading.slice else "The middle slice") + series + window


def model_facts(description: Description) -> list[tuple[str, str]]:
    training = description.training
    chosen = ", ".join(f"{name} {value}" for name, value in training.chosen.items())
    taught = sum(detector.source == "taught" for detector in description.detectors)
    concepts = f"{taught:,} taught from ticks and stated as findings, {len(description.concepts) - taught:,} unverified"
    others = [("Concept model", backbone_name(description.concept_model))] if description.concept_model else []
    others += [("Captions", without_path(description.captioner.name))] if description.captioner else []
    return [
        ("Method", description.method + (f" ({chosen})" if chosen else "")),
        ("Backbone", backbone_name(description.backbone)),
        (
            "Trained on",
            f"{count(sum(training.images), 'image')} in {count(training.groups, 'group')}, "
            f"{count(training.views, 'view')} of each, with seed {training.seed}",
        ),
        ("Of a volume", of_a_volume(description.reading)),
        ("Concepts", concepts if description.concepts else "None. Prompts name the class alone"),
        *others,
        *_trust(description),
    ]


def _trust(description: Description) -> list[tuple[str, str]]:
    if description.calibration is None:
        return [("Probabilities", "Not calibrated: a class had too few training images. So no verdict is ok")]
    each, covered = percent(1 / len(description.classes)), int(100 * description.calibration.coverage + 1e-6)
    status = (
        "A verdict is ok if every other class is ruled out. On images like those of training, the true class stays in "
        f"{covered}% of the time or more, on average over training sets of this size"
    )
    return [
        (
            "Probabilities",
            f"Calibrated on held-out training images. They assume a prevalence of {each} for each class: where one is "
            "rarer than that, its probability is too high",
        ),
        ("Status", status if description.calibration.rules_out else "No verdict is ok: a class had too few patients"),
    ]
