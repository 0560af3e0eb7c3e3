"""What `check` found, in words that are the same in the terminal and on the page. They name files and patients."""

from collections import Counter

from whyscan.data.files import by_reason
from whyscan.data.records import name_key
from whyscan.errors import count, some
from whyscan.evaluate.findings import Findings
from whyscan.report import wording

UNREADABLE = "Unreadable"


def sizes(findings: Findings) -> list[tuple[str, ...]]:
    """A table of classes by splits, with its header."""
    splits = findings.splits
    rows = [(label, *(f"{counts.get(label, 0):,}" for counts in splits.values())) for label in _classes(findings)]
    totals = ("all", *(f"{sum(counts.values()):,}" for counts in splits.values()))
    return [("" if findings.dataset.has_questions else "class", *splits), *rows, totals]


def facts(findings: Findings) -> list[tuple[str, str]]:
    rows = [
        ("Files", ", ".join(f"{images:,} {kind}" for kind, images in findings.kinds.items()) or "none can be read"),
        ("Groups", f"{findings.groups:,}, by {findings.dataset.grouped_by(findings.cases)}"),
    ]
    if findings.dataset.has_questions:
        answers = Counter(name_key(case.label) for case in findings.dataset.cases).most_common()
        rows.append(("Answers", some(f"{answer} ({times:,})" for answer, times in answers)))
    rows += [("CT window", str(findings.window))] if findings.window else []
    for concept, ticks in findings.concepts.items():
        rows.append(("Concept", f"{concept}: {ticks['present']:,} present, {ticks['absent']:,} absent"))
    if len(findings.splits) > 1 and "train" in findings.splits:
        leaked = len(findings.leaks.copy_of.keys() | findings.leaks.same_patient.keys())
        rows.append(("Leaks", count(leaked, "held-out image") if leaked else "none found"))
    if findings.shortcut:
        name, *figures = wording.shortcut(findings.shortcut)
        rows.append((name, ", ".join(figures)))
    return rows


def problems(findings: Findings) -> dict[str, list[str]]:
    """A line for each, under a heading for each kind."""
    name, leaks, cases, trained = findings.name, findings.leaks, findings.cases, findings.splits.get("train", {})
    shared = {cases[index].whose: (index, other) for index, other in leaks.same_patient.items()}
    found = {
        "Classes without a training image": [
            label for label in _classes(findings) if label not in trained and not findings.dataset.has_questions
        ],
        **{f"Left out, {reason}": names for reason, names in by_reason(findings.dataset.left_out).items()},
        UNREADABLE: [str(error) for error in findings.unreadable],
        "Leaks: validation or test images that copy a training image": [
            f"{name(index)} copies {name(of)}" for index, of in leaks.copy_of.items()
        ],
        "Leaks: patients who are both in training and held out": [
            f"{findings.whose(index)}: {name(other)} and {name(index)}" for index, other in shared.values()
        ],
        "Copies with conflicting labels": [
            ", ".join(f"{name(i)} ({cases[i].label})" for i in family[:8]) for family in findings.conflicts
        ],
        "Likely to hold burnt-in text, which can name a patient or a label": list(map(name, findings.with_text)),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _classes(findings: Findings) -> list[str]:
    return sorted({label for counts in findings.splits.values() for label in counts})
