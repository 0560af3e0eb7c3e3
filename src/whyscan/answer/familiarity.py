"""Whether a question is like any in training."""

from collections.abc import Iterable

from whyscan.answer.forms import ASKING, LINKS, OR, VERBS
from whyscan.data.wording import words

# Cosines to the nearest training question. One new word can change the subject, so with one it takes more.
ALIKE, ALIKE_WITH_A_NEW_WORD = 0.55, 0.8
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


class Vocabulary:
    def __init__(self, questions: Iterable[str]) -> None:
        self.stems = {_stem(word) for question in questions for word in words(question)} | set(map(_stem, FILLERS))

    def is_familiar(self, question: str, nearest: float) -> bool:
        all_known = self.stems.issuperset(map(_stem, words(question)))
        return nearest >= (ALIKE if all_known else ALIKE_WITH_A_NEW_WORD)


def _stem(word: str) -> str:
    return word.removesuffix("s")
