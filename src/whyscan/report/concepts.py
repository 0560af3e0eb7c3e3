"""Concepts in words: how far each is to be believed, and which an image shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyscan.classify.description import Description
from whyscan.errors import count
from whyscan.evaluate.concepts import Annotated
from whyscan.knowledge.detectors import Detector, Sightings
from whyscan.knowledge.verification import Doubt
from whyscan.report.wording import percent, probability

HEADER = ("Concept", "Source", "AUROC", "Ticks", "Why it is not stated as a finding")
ANNOTATED_HEADER = ("Concept", "Images", "Detector right", "Commoner tick", "AUROC")
WHY: dict[Doubt | None, str] = {
    None: "",
    "no ticks": "Sought by name alone. Tick 8 images with it and 8 without, with --annotations",
    "few ticks": "Too few ticks. Tick 8 patients with it and 8 without. Similar slices count as one",
    "weak": "It is not seen well enough. More ticks may help, unless it is very small",
    "luck": "Shuffled ticks could do as well. Tick more patients with it and without it",
    "class": "The ticks may teach the class. Tick images with it and without it inside one class",
    "scores": "Learnt from another model's scores. Tick some images in their place",
}


def about(description: Description) -> str:
    said = "Only taught concepts are stated as findings. The AUROC is cross-validated on the ticked training images."
    return f"{said} {caveat(description)}".strip()


def caveat(description: Description) -> str:
    if description.training.ticked_patients_known or all(detector.doubt for detector in description.detectors):
        return ""
    return (
        "Patients are unknown, so each ticked image was taken to be of another. If some are not, a detector may have "
        "learnt who the patient is: give the annotations a column called patient."
    )


def concept_rows(description: Description) -> list[tuple[str, str, str, str, str]]:
    return [
        (
            concept.name + (f" ({concept.origin})" if concept.origin else ""),
            detector.source,
            _area(detector.auroc),
            f"{detector.present:,} yes, {detector.absent:,} no" if detector.present + detector.absent else "",
            WHY[detector.doubt] + ". A blank means unknown, not absent" * (detector.present > 0 == detector.absent),
        )
        for concept, detector in zip(description.concepts, description.detectors, strict=True)
    ]


def concept_table(description: Description) -> list[tuple[str, ...]]:
    """With its header, and without the columns that would be empty."""
    columns = zip(HEADER, *concept_rows(description), strict=True)
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def annotated_line(annotated: Annotated) -> str:
    return (
        f"With the ticks of {count(annotated.n, 'image')} in the detectors' place, accuracy would be "
        f"{percent(annotated.accuracy)}. New images come without ticks."
    )


def annotated_table(annotated: Annotated) -> Sequence[tuple[str, ...]]:
    return [ANNOTATED_HEADER] + [
        (one.name, f"{one.n:,}", percent(one.accuracy), percent(one.majority_accuracy), _area(one.auroc))
        for one in annotated.concepts
    ]


def concept_records(description: Description, sightings: Sightings) -> list[dict[str, Any]]:
    """For one image."""
    return [
        {"name": concept.name, **_seen(detector, *seen), "auroc": detector.auroc}
        for concept, detector, *seen in zip(
            description.concepts, description.detectors, *(values.tolist() for values in sightings), strict=True
        )
    ]


def stated(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The findings: what was annotated, or comes from a detector that was verified."""
    return [record for record in records if record["source"] != "unverified"]


def findings_line(records: Sequence[dict[str, Any]]) -> str:
    """Those that are present."""
    present = {found["name"]: found["probability"] for found in stated(records) if found["present"]}
    return ", ".join(f"{name} ({probability(share) if share else 'annotated'})" for name, share in present.items())


def _seen(detector: Detector, share: float, in_reach: bool, tick: float) -> dict[str, Any]:
    if not np.isnan(tick):
        source = "unverified" if detector.doubt == "scores" else "annotated"
        return {"source": source, "present": tick == 1, "probability": None}
    shown = share if detector.present and detector.absent else None  # by name, it is not calibrated
    return {"source": detector.source if in_reach else "unverified", "present": share > 0.5, "probability": shown}


def _area(auroc: float | None) -> str:
    return "" if auroc is None else f"{auroc:.2f}"
