"""Whose each image is."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from whyscan.data.records import Case, distinct, paths_of
from whyscan.fence import inside
from whyscan.images.dicom_header import read_header
from whyscan.images.read import Source
from whyscan.images.series import Scan
from whyscan.progress import track

PLACEHOLDERS = {"anonymous", "anonymized", "anonymised", "anon", "unknown", "none", "na", "n/a", "nan", "null"}
_NUMBERED = re.compile(r"(patient|pat|pt|subject|subj|sub|participant|case|study|mrn|p)[ _-]*(id)?[ _-]*\d+.*", re.I)
_PERSONAL = re.compile(
    r".*(\d{5}|\^).*|([^\W\d_a-z](?:[^\W_]|['-])*[ _,]+){1,3}[^\W\d_a-z](?:[^\W_]|['-])*\.?([ _-]\d+)?"
)


def with_patients(cases: Sequence[Case], tag: str = "PatientID") -> list[Case]:
    """Fill in those that are unknown from DICOM headers, and failing that their studies."""
    given = _telling([case.patient for case in cases])
    if all(given):
        return list(cases)
    sources, places = distinct(case.source for case in cases)
    headers = [_identifiers(source) for source in track(sources, "Reading headers")]
    tags = [headers[place] for place in places]
    tagged, studies = (_telling([found.get(name) for found in tags]) for name in (tag, "StudyInstanceUID"))
    # A column that is only partly filled must not part one patient's images.
    known_as = {from_tag: patient for patient, from_tag in zip(given, tagged, strict=True) if patient and from_tag}
    return [
        replace(case, patient=patient or known_as.get(from_tag or "", from_tag), study=case.study or study)
        for case, patient, from_tag, study in zip(cases, given, tagged, studies, strict=True)
    ]


def patient_ids(scans: Sequence[Scan]) -> list[str | None]:
    """From headers that have been read already."""
    return _telling([scan.header.identifiers["PatientID"] if scan.header else None for scan in scans])


def classes_are_patients(cases: Sequence[Case]) -> bool:
    """Whether nearly every class is one patient, or one study of an anonymized export."""
    people: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        people[case.label].add(case.whose)
    alone = [person for found in people.values() if len(found) == 1 for person in found if person]
    return len(alone) >= 0.9 * len(people) and len(set(alone)) > 1


def named_like_patients(cases: Sequence[Case]) -> bool:
    """`Patient 12` says so. `DOE_Jane` or `4401234` could be a class, unless there are many with few images each."""
    sizes = Counter(case.label for case in cases)

    def nearly_all(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(name)) for name in sizes) >= 0.9 * len(sizes)

    if len(sizes) > 4 and nearly_all(_NUMBERED):
        return True
    unsplit = len({case.split for case in cases}) == 1
    return unsplit and len(sizes) >= 8 and median(sizes.values()) <= 10 and nearly_all(_PERSONAL)


def _telling(patients: list[str | None]) -> list[str | None]:
    """An ID that is empty, a placeholder or the same for all says nothing."""
    known = [patient if patient and patient.lower() not in PLACEHOLDERS else None for patient in patients]
    return known if len(set(known) - {None}) > 1 else [None] * len(known)


def _identifiers(source: Source) -> dict[str, str]:
    file = source if isinstance(source, bytes) else next(iter(paths_of(source)), None)
    if isinstance(file, Path) and os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        headers = map(read_header, sorted(path for path in inside(file).rglob("*") if path.is_file()))
        header = next(filter(None, headers), None)
    else:
        header = read_header(file) if file else None
    return header.identifiers if header else {}
