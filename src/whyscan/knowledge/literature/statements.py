"""Whether a sentence states a finding, or denies it, or gives it to something else."""

import re
from collections.abc import Sequence

from whyscan.knowledge.terms import terms

SLACK = 2  # other words that may stand among those of a finding

_ABSENT = r"\s*(?:absent|none|negative|no\s*(?:[,.]|$))"  # after a colon, as reports put it
_CLAUSE_END = re.compile(rf";|:(?!{_ABSENT})|\b(?:but|however|although|apart from|except)\b", re.IGNORECASE)
_DENIES_THE_REST = re.compile(
    r"n['\u2019]t\b|\b(?:no|not|cannot|never|neither|nor|without|absen\w+|lack\w*|free of|negative for|resolution"
    r"|rules? out)\b",
    re.IGNORECASE,
)
_DENIES_ALL = re.compile(
    r"\b(?:is|are|was|were|has|have|had)\s+(?:\w+ly\s+|been\s+)?"
    r"(?:not|never|absent|resolved|disappeared|excluded|ruled out|rare|uncommon|unusual|atypical)\b"
    r"|(?:not|n['\u2019]t)\s+(?:be\s+)?(?:seen|found|visible|present|identified)\b"
    rf"|\b(?:rarely|against)\b|:{_ABSENT}|\babsent\W*$",
    re.IGNORECASE,
)
_CONTRAST = re.compile(r"\b(?:whereas|while|unlike|in contrast|versus|vs|differential|mimic\w*)\b", re.IGNORECASE)


def states(sentence: str, wanted: Sequence[str], slack: int = SLACK) -> bool:
    """Whether the terms stand close together, in a part of the sentence that does not deny them."""
    for clause in _CLAUSE_END.split(sentence):
        if _DENIES_ALL.search(clause):
            continue
        found, width = terms(_DENIES_THE_REST.split(clause)[0]), len(wanted) + slack
        if any({*found[start : start + width]}.issuperset(wanted) for start in range(len(found))):
            return True
    return False


def contrasts(text: str) -> bool:
    """Whether it sets one thing against another, so that a finding in it may be either's."""
    return bool(_CONTRAST.search(text))
