"""Whose each image is."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whyscan.data.records import Case, paths_of
from whyscan.images.dicom_header import read_header
from whyscan.images.read import Source
from whyscan.progress import track

PLACEHOLDERS = {"anonymous", "anonymized", "anonymised", "anon", "unknown", "none", "na", "n/a", "nan", "null"}
_NUMBERED = re.compile(r"(patient|pat|pt|subject|subj|sub|participant|case|study|mrn|p)[ _-]*(id)?[ _-]*\d+.*", re.I)


def with_patients(cases: Sequence[Case], tag: str = "PatientID") -> list[Case]:
    """Fill in those that are unknown from DICOM headers."""
    given = telling([case.patient for case in cases])
    lacking = [case.source if patient is None else None for case, patient in zip(cases, given, strict=True)]
    tagged = [None if source is None else _identifier(source, tag) for source in track(lacking, "Reading headers")]
    patients = telling([patient or from_tag for patient, from_tag in zip(given, tagged, strict=True)])
    return [replace(case, patient=patient) for case, patient in zip(cases, patients, strict=True)]


def classes_are_patients(cases: Sequence[Case]) -> bool:
    """Whether nearly every class is one patient, or one study of an anonymized export, or is named like a patient."""
    classes = {case.label for case in cases}
    if len(classes) < 2:
        return False
    if len(classes) > 4 and sum(bool(_NUMBERED.fullmatch(name)) for name in classes) >= 0.9 * len(classes):
        return True
    people: dict[str, set[str | None]] = defaultdict(set)
    anonymous = not any(case.patient for case in cases)
    for case in cases:
        if len(people[case.label]) < 2:
            people[case.label].add(_identifier(case.source, "StudyInstanceUID") if anonymous else case.patient)
    alone = [person for found in people.values() if len(found) == 1 for person in found if person]
    return len(alone) >= 0.9 * len(classes) and len(set(alone)) > 1


def telling(patients: list[str | None]) -> list[str | None]:
    """An ID that is empty, a placeholder or the same for all says nothing."""
    known = [patient if patient and patient.lower() not in PLACEHOLDERS else None for patient in patients]
    return known if len(set(known) - {None}) > 1 else [None] * len(known)


def _identifier(source: Source, tag: str) -> str | None:
    file = source if isinstance(source, bytes) else next(iter(paths_of(source)), None)
    if isinstance(file, Path) and os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        headers = map(read_header, sorted(path for path in file.rglob("*") if path.is_file()))
        header = next(filter(None, headers), None)
    else:
        header = read_header(file) if file else None
    return (header.identifiers[tag] or None) if header else None
