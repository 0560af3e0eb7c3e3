"""Showing what `check` found."""

from collections import Counter
from collections.abc import Sequence

from whyscan.cli.terminal import say, say_table
from whyscan.data.files import by_reason
from whyscan.data.records import name_key
from whyscan.errors import count, some
from whyscan.evaluate.findings import Findings
from whyscan.report import wording

MOST_LISTED = 10


def show(findings: Findings) -> None:
    splits, name, leaks = findings.splits, findings.name, findings.leaks
    classes = sorted({label for counts in splits.values() for label in counts})
    rows = [(label, *(f"{counts.get(label, 0):,}" for counts in splits.values())) for label in classes]
    totals = ("all", *(f"{sum(counts.values()):,}" for counts in splits.values()))
    say_table([("" if findings.dataset.has_questions else "class", *splits), *rows, totals], numbers=True)
    say()
    say_table(_facts(findings))
    if not findings.dataset.has_questions:
        _list("Classes without a training image", [label for label in classes if label not in splits.get("train", {})])
    for reason, names in by_reason(findings.dataset.left_out).items():
        _list(f"Left out, {reason}", names)
    _list("Unreadable", [str(error) for error in findings.unreadable], most=None)
    _list(
        "Leaks: validation or test images that copy a training image",
        [f"{name(index)} copies {name(of)}" for index, of in leaks.copy_of.items()],
    )
    shared = {findings.cases[index].whose: (index, other) for index, other in leaks.same_patient.items()}
    _list(
        "Leaks: patients who are both in training and held out",
        [f"{findings.whose(index)}: {name(other)} and {name(index)}" for index, other in shared.values()],
    )
    _list(
        "Copies with conflicting labels",
        [", ".join(f"{name(i)} ({findings.cases[i].label})" for i in family[:8]) for family in findings.conflicts],
    )
    _list("Likely to hold burnt-in text, which can name a patient or a label", list(map(name, findings.with_text)))
    if findings.shortcut and findings.shortcut.warning:
        say()
        say(f"Shortcut: {findings.shortcut.warning}")


def _facts(findings: Findings) -> list[tuple[str, str]]:
    facts = [
        ("Files", ", ".join(f"{images:,} {kind}" for kind, images in findings.kinds.items()) or "none can be read"),
        ("Groups", f"{findings.groups:,}, by {findings.dataset.grouped_by(findings.cases)}"),
    ]
    if findings.dataset.has_questions:
        answers = Counter(name_key(case.label) for case in findings.dataset.cases).most_common()
        facts.append(("Answers", some(f"{answer} ({times:,})" for answer, times in answers)))
    facts += [("CT window", str(findings.window))] if findings.window else []
    for concept, ticks in findings.concepts.items():
        facts.append(("Concept", f"{concept}: {ticks['present']:,} present, {ticks['absent']:,} absent"))
    if len(findings.splits) > 1 and "train" in findings.splits:
        leaked = len(findings.leaks.copy_of.keys() | findings.leaks.same_patient.keys())
        facts.append(("Leaks", count(leaked, "held-out image") if leaked else "none found"))
    if findings.shortcut:
        name, *figures = wording.shortcut(findings.shortcut)
        facts.append((name, ", ".join(figures)))
    return facts


def _list(title: str, lines: Sequence[str], most: int | None = MOST_LISTED) -> None:
    if lines:
        say()
        say(f"{title}: {len(lines):,}")
        for line in lines[:most]:
            say(f"  {line}")
        if most and len(lines) > most:
            say(f"  and {len(lines) - most:,} more, which --json lists")
