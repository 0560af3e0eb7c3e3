"""Words as they are compared: "Oedema on MR" and "edema on MRI" have the same terms."""

import re
from functools import lru_cache

import snowballstemmer

_STEMMER = snowballstemmer.stemmer("english")
_WORD = re.compile(r"[^\W_]+")
_PHRASES = {
    "mri": r"magnetic resonance(?: imag\w+)?",
    "ct": r"computed tomograph\w+",
    "oct": r"optical coherence tomograph\w+",
    "xray": r"x[\s\u2010-\u2015-]?rays?",
}
_PHRASE = re.compile("|".join(rf"\b(?P<{term}>{pattern})\b" for term, pattern in _PHRASES.items()))
_SAME = {
    "mri": "mr",
    "xray": "radiograph radiographs radiography radiographic",
    "chest xray": "cxr",
    "brain": "cerebral cranial intracranial",
    "dermoscopy": "dermoscopic dermatoscopy dermatoscopic",
    "ultrasound": "sonography ultrasonography sonographic sonogram",
    "mammogram": "mammography mammographic",
    "cyst": "cystic",
    "necrosis": "necrotic",
    "hemorrhage": "bleeding",
    "edema": "edematous",
    "calcification": "calcified",
    "opacity": "opacification",
}
_USUAL = {word: usual for usual, words in _SAME.items() for word in words.split()}
_EMPTY = frozenset(["a", "an", "the", "of", "in", "on", "at", "to", "and", "or", "with", "by", "for", "from", "its"])


def terms(text: str) -> list[str]:
    joined = _PHRASE.sub(lambda match: match.lastgroup or "", re.sub(r"\bnon[ -]", "non", text.casefold()))
    return [term for word in _WORD.findall(joined) for term in _terms_of(word)]


def plain_name(name: str) -> str:
    """A class as it is written in a sentence: `02_GliomaTumor` is "glioma tumor"."""
    spaced = re.sub(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", re.sub(r"^\d+[ ._-]+(?=\D)", "", name))
    return " ".join(spaced.lower().split())


@lru_cache(2**17)
def _terms_of(word: str) -> tuple[str, ...]:
    american = re.sub(r"[ao]e(?=\w\w)", "e", word).replace("tumour", "tumor").replace("colour", "color")
    return () if word in _EMPTY else tuple(_STEMMER.stemWords(_USUAL.get(american, american).split()))
