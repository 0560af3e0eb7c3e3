"""Whether a question is like any in training."""

import re
from collections.abc import Iterable, Sequence

from whyscan.answer.forms import ASKING, LINKS, OR, VERBS
from whyscan.data.wording import words

NEIGHBOURS, CLOSEST = 32, 8
# Cosines to the nearest training question. A word that no neighbour has can change the subject, so it takes more.
ALIKE, ALIKE_WITH_A_NEW_WORD = 0.6, 0.8
# Words that can be added to a question without changing what it asks.
FILLERS = {*VERBS, *ASKING, *LINKS, *OR} | {
    *("this", "these", "those", "it", "its", "there", "here", "s", "be", "been", "being", "and", "with", "any", "some"),
    *("i", "me", "we", "you", "please", "tell", "say", "think", "about", "within", "inside", "kind", "type", "sort"),
    *("image", "picture", "photo", "photograph", "scan", "film", "study", "slice", "figure", "radiograph", "imaged"),
    *("see", "seen", "show", "shown", "showing", "look", "looking", "appear", "visible", "present", "contain", "exist"),
    *(
        "depict",
        "depicted",
        "display",
        "displayed",
        "observed",
        "found",
        "located",
        "taken",
        "used",
        "evidence",
        "sign",
    ),
}


# A text encoder hardly notices these, yet each can turn an answer round. So one of the closest must have it.
PIVOTS = {
    *(
        "no",
        "not",
        "non",
        "t",
        "never",
        "without",
        "absent",
        "free",
        "clear",
        "missing",
        "except",
        "normal",
        "abnormal",
    ),
    *("left", "right", "upper", "lower", "top", "bottom", "anterior", "posterior", "benign", "malignant", "unhealthy"),
    *(
        "large",
        "larger",
        "largest",
        "big",
        "bigger",
        "biggest",
        "small",
        "smaller",
        "smallest",
        "least",
        "less",
        "fewer",
    ),
    *("increased", "decreased", "hyperdense", "hypodense", "hyperintense", "hypointense", "regular", "irregular"),
}


def is_familiar(question: str, neighbours: Sequence[str], cosine: float) -> bool:
    """`neighbours` are the nearest training questions in order, and `cosine` is to the first."""
    asked = _stems(words(re.sub(r"\b(yes or no|or not?)\W*$", "", question, flags=re.I))) - _stems(FILLERS)
    known = [_stems(words(text)) for text in neighbours]
    if (asked & _stems(PIVOTS)).difference(*known[:CLOSEST]):
        return False
    return cosine >= (ALIKE_WITH_A_NEW_WORD if asked.difference(*known) else ALIKE)


def _stems(some: Iterable[str]) -> set[str]:
    return {word.removesuffix("s") for word in some}
