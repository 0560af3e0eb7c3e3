"""What a question is about, and whether it is like any in training."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

from whyscan.answer.forms import ASKING, LINKS, OR, VERBS, word_set
from whyscan.data.wording import words

NEIGHBOURS, CLOSEST = 32, 8
# Cosines to the nearest training question. A word that no neighbour has can change the subject, so it takes more.
ALIKE, ALIKE_WITH_A_NEW_WORD = 0.6, 0.8
# Words that can be added to a question without changing what it asks.
FILLERS = (VERBS | LINKS) - {"near", "than"} | word_set(
    "this these those it its there here s be been being and with any some i me we you please tell say think about "
    "within inside kind type sort image picture scan study slice figure imaged see seen show shown showing look "
    "looking appear visible present contain exist depict depicted display displayed observed found located taken "
    "used evidence sign"
)
# A text encoder hardly notices these, yet each can turn an answer round. So one of the closest must have it.
PIVOTS = word_set(
    "no not non t never without absent free clear missing lack except normal abnormal left right upper lower top "
    "bottom anterior posterior benign malignant unhealthy large larger largest big bigger biggest small smaller "
    "smallest least less fewer increased decreased hyperdense hypodense hyperintense hypointense regular irregular"
)


def topic_of(question: str) -> str:
    """The same for wordings that differ only in fillers. It is a hash, so that it can stand in `model.json`."""
    said = ["what" if word == "which" else "or" if word in OR else word for word in _content(question)]
    ordered = said if {"than", "near"} & {*said} else sorted(set(said))  # "Is A bigger than B?"
    return hashlib.sha256(" ".join(ordered).encode()).hexdigest()[:12]


def is_familiar(question: str, neighbours: Sequence[str], cosine: float) -> bool:
    """`neighbours` are the nearest training questions in order, and `cosine` is to the first."""
    asked, known = set(_content(question)) - ASKING - OR, [_content(text) for text in neighbours]
    pivots = {word for word in asked if word in _PIVOTS or word[0].isdigit()}
    if pivots.difference(*known[:CLOSEST]):
        return False
    return cosine >= (ALIKE_WITH_A_NEW_WORD if asked.difference(*known) else ALIKE)


@lru_cache(4096)
def _content(question: str) -> tuple[str, ...]:
    stems = map(_stem, words(re.sub(r"\b(yes or no|or not?)\W*$", "", question, flags=re.I)))
    return tuple(stem for stem in stems if stem not in _FILLERS)


def _stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 and word not in OR else word


_FILLERS, _PIVOTS = set(map(_stem, FILLERS)), set(map(_stem, PIVOTS))
