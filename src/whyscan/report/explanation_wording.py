"""An explanation in words, the same in the terminal and on the page."""

from dataclasses import dataclass
from typing import Any

from whyscan.errors import some
from whyscan.explain.account import Account, SimilarCase
from whyscan.report.concepts import stated
from whyscan.report.trust_wording import doubt
from whyscan.report.wording import probability

NOTABLE = 0.1  # in log-odds: a tenth more or less likely
MOST_UNVERIFIED = 8
CASES = "Training cases"
CANCELLING = "Single cases pull hard both ways and mostly cancel."
NODES = "Attention is no finding, and no part of the sum."


@dataclass(frozen=True)
class Row:
    name: str
    detail: str
    value: float


def sentences(account: Account) -> list[str]:
    warning = doubt(account.reason, account.label, account.candidates)
    if account.reason == "unfamiliar question":
        return [warning]
    verdict = f"{account.label} ({probability(account.probability)}), ahead of {account.against}."
    if account.reason == "unfamiliar image":
        return [warning, f"Its guess is {verdict}"]
    opening = "The model says"
    if before := account.before:
        opening = f"The model said {before.label} ({probability(before.probability)}). With your findings, it says"
    seen = ["It was trained on this very image."] * account.trained_on
    return [*filter(None, [warning]), f"{opening} {verdict}", *seen, *_grounds(account)]


def tables(account: Account, *, private: bool) -> dict[str, list[Row]]:
    """All of the score's parts, under their headings. What is `private` can name a patient."""
    values, findings = {one.name: one.value for one in account.by_concept}, stated(account.concepts)
    guesses = [
        Row(one["name"], f"guessed {_state(one['present'])}", values[one["name"]])
        for one in account.concepts
        if one not in findings
    ]
    guesses.sort(key=lambda row: -abs(row.value))
    if rest := guesses[MOST_UNVERIFIED:]:
        guesses[MOST_UNVERIFIED:] = [Row(f"{len(rest):,} more", "", total(rest))]
    cases = [Row(case.name, _about(case, account, private), case.value) for case in account.cases]
    left = {one.kind: Row(one.name, "", one.value) for one in account.contributions}
    found = {
        "Findings": [
            Row(one["name"], _seen(one["present"], one["probability"]), values[one["name"]]) for one in findings
        ],
        "Unverified concepts, which are not findings": guesses,
        CASES: cases + ([left["other_cases"]] if "other_cases" in left else []),
        "The rest": [left["appearance"], *[Row("the classes' own offset", "", account.base)] * bool(account.base)],
    }
    return {heading: rows for heading, rows in found.items() if rows}


def sighting(concept: dict[str, Any]) -> str:
    """One of `Account.concepts`."""
    if concept["source"] == "unverified":
        return f"unverified, guessed {_state(concept['present'])}"
    return _seen(concept["present"], concept["probability"])


def total(rows: list[Row]) -> float:
    return sum(row.value for row in rows)


def longest(tables: dict[str, list[Row]], score: float) -> float:
    """Of the bars. Single cases get none, since theirs would dwarf the rest."""
    parts = [row.value for heading, rows in tables.items() if heading != CASES for row in rows]
    return max(map(abs, [*parts, *map(total, tables.values()), score, 0.01]))


def reads_words(account: Account) -> bool:
    """The default classifier does not."""
    return bool(account.question) or account.by_all_cases is None


def heat_line(account: Account) -> str:
    if not (account.heat.grid > 0).any():
        return "No place in the image speaks for this by itself."
    share = f"The outlined tenth holds {account.heat.focus:.0%} of the heat."
    return f"{share} It marks what the model used, which need not be a lesion."


def signed(value: float) -> str:
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def _grounds(account: Account) -> list[str]:
    """Only a finding is named. An unverified concept counts as appearance that the model cannot vouch for."""
    shown = {one["name"]: one["present"] for one in stated(account.concepts)}
    findings = sorted((one for one in account.by_concept if one.name in shown), key=lambda one: -abs(one.value))
    shares = {
        "its findings": sum(one.value for one in findings),
        "unverified concepts": sum(one.value for one in account.by_concept if one.name not in shown),
        "likeness to training cases": account.by_all_cases or 0,
        "the overall appearance of the image": account.contributions[-1].value,
    }
    said = [f"That rests mostly on {max(shares, key=shares.__getitem__)}."] * (account.score > NOTABLE)
    for heading, sign in (("For it", 1), ("Against it", -1)):
        if own := [f"{one.name} ({_state(shown[one.name])})" for one in findings if sign * one.value > NOTABLE]:
            said.append(f"{heading}: {some(own, 3)}.")
    return said


def _about(case: SimilarCase, account: Account, private: bool) -> str:
    if private:
        return "  ".join(filter(None, [case.question, f"{case.label}, {case.likeness:.0%} alike", case.path]))
    named = account.question is None or case.label in (account.label, account.against)
    return f"{case.label if named else 'another answer'}, {case.likeness:.0%} alike"


def _seen(present: bool, share: float | None) -> str:
    return f"{_state(present)}, " + ("as given" if share is None else probability(share if present else 1 - share))


def _state(present: bool) -> str:
    return "present" if present else "absent"
