"""From a language model's reply to the names that it lists."""

import re

from whyscan.knowledge.language.chat import Said
from whyscan.knowledge.literature.phrases import words_of
from whyscan.knowledge.terms import terms

MOST_WORDS = 5
MOST_LISTED = 30

_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_JSON_KEY = re.compile(r'```\w*|"(?:description|explanation|reason\w*)"\s*:\s*"[^"]*"|"[^"\n]{1,40}"\s*:')
_LEAD_IN = re.compile(
    r"^(?:(?:with|an?|the|possible|(?:presence|evidence|signs?|areas?) of|.*(?:such as|includ\w+)) +)+"
)
_ASIDE = re.compile(r"\([^()]*\)|(?<=\w) \d[\d.\s\u00d7x]*[cm]m\b")  # brackets, and a size
_SEPARATOR = re.compile(r'[,;"\[\]{}]|\b(?:and|or) ')
_NAME = re.compile(r"[^\W\d_][\w' /-]*")


def listed(said: Said, most_words: int = MOST_WORDS) -> list[str]:
    """The items of a list with commas, bullets or JSON. A sentence that is half prose is no list, and is left out."""
    text = said.aloud[:20_000] if said.whole else re.sub(r"[^,;\n]*$", "", said.aloud[:4000])
    names: dict[tuple[str, ...], str] = {}
    for line in _JSON_KEY.sub("", text).splitlines():
        if bullet := _BULLET.match(line):  # "1. **Edema**: fluid around it"
            line = re.split(r":| [-\u2013\u2014] ", line[bullet.end() :])[0]
        for sentence in re.split(r"[.!?](?:\s|$)", _ASIDE.sub("", line.rpartition(":")[2])):
            pieces = (piece.strip(" \t*`'_").lower().split() for piece in _SEPARATOR.split(sentence))
            items = [_LEAD_IN.sub("", " ".join(words)) for words in pieces if words]
            short = [item for item in items if _is_name(item, most_words)]
            for name in short if len(short) > len(items) / 2 else ():
                names.setdefault(tuple(sorted(terms(name))), name)
    return [name for key, name in names.items() if key][:MOST_LISTED]


def _is_name(item: str, most_words: int) -> bool:
    return (
        bool(_NAME.fullmatch(item)) and len(words := item.split()) <= most_words and words_of("prose").isdisjoint(words)
    )
