"""Class folders, with or without split folders above them and patients' folders in them."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from whyscan.data.files import list_scans
from whyscan.data.patients import patient_ids
from whyscan.data.records import TRAIN, Case, Dataset, LeftOut, split_named
from whyscan.errors import some
from whyscan.progress import log

# In each class. Fewer are more likely kinds or sources, and would leave nothing to validate on.
FEWEST_PATIENT_FOLDERS = 3


def read_folders(root: Path, series: str | None, group: str | None) -> Dataset:
    listing = list_scans(root, series, without_masks=True)
    folders = [tuple(map(_as_text, scan.path.parts[len(root.parts) : -1])) for scan in listing.scans]
    splits = _splits(set(folders))
    depth = 1 if splits else 0
    cases, inner, left_out, unlabelled = [], [], listing.left_out, []
    for scan, names in zip(listing.scans, folders, strict=True):
        split = splits.get(names[0]) if splits and names else TRAIN
        if split is None or len(names) <= depth:
            reason = "in no class folder" if split else "outside the train, val and test folders"
            left_out.append(LeftOut(scan.source, reason))
            unlabelled.append(scan.source)
        else:
            cases.append(Case(scan.source, names[depth], split))
            inner.append(names[depth + 1] if len(names) > depth + 1 else None)

    dataset = Dataset(root, cases, left_out, unlabelled=unlabelled)
    tagged = patient_ids(listing.scans)
    if group is None and not any(tagged) and _look_like_patients(cases, inner):
        # Each split may number its folders from 1, so the same name in two splits is one patient only on request.
        inner = [name and f"{case.split}/{name}" for case, name in zip(cases, inner, strict=True)]
    elif group != "folder":
        return dataset
    cases = [replace(case, patient=name) for case, name in zip(cases, inner, strict=True)]
    return replace(dataset, cases=cases, grouping="folder")


def _splits(folders: set[tuple[str, ...]]) -> dict[str, str]:
    """The split of each top folder, or nothing if they are classes.

    `valid/` beside `invalid/`, or `train/` beside `car/`, is a class: a split holds folders or has only its like.
    """
    tops, nested = {names[0] for names in folders if names}, {names[0] for names in folders if len(names) > 1}
    plain = {name: split for name in tops if (split := split_named(name))}
    worded = {name: found[0] for name in nested if len(found := _split_words(name)) == 1}  # `train_set`, `seg_test`
    if TRAIN in worded.values() and len(set(worded.values())) > 1:
        # Beside `train`, a folder such as `train_augmented` is not taken without being asked for.
        return {name: split for name, split in worded.items() if split not in plain.values()} | plain
    return plain if nested & plain.keys() or plain.keys() == tops else {}


def _split_words(name: str) -> list[str]:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    return [split for word in words if (split := split_named(word.lower().removesuffix("set")))]


def _look_like_patients(cases: list[Case], inner: list[str | None]) -> bool:
    """Images in one folder are taken as one patient's. If they are not, the scores are only more cautious."""
    by_class: dict[str, set[str]] = defaultdict(set)
    for case, name in zip(cases, inner, strict=True):
        by_class[case.label] |= {name} if name else set()
    found = list(by_class.values())
    if len(found) > 1 and len(found[0]) > 1 and all(names == found[0] for names in found):
        log.warning(
            "The classes are %s, and each holds the folders %s. If those are the classes, rearrange the folders.",
            *(some(sorted(names), 4) for names in (by_class, found[0])),
        )
    return bool(found) and min(map(len, found)) >= FEWEST_PATIENT_FOLDERS


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
