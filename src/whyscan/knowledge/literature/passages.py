"""Documents as passages and sentences. Each is an exact slice of its source, so that it can be quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST_PASSAGE = 1000  # letters: about as much as a small encoder reads
LONGEST_SENTENCE = 400

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\bFig\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)\s(?=\s*[^\sa-z])"
    r"|\n(?=[ \t]*(?:\n|[-*+#|]|\d+\.\s))"
)
_HEADING = re.compile(r"^(#{1,6})[ \t]+(\S.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Passage:
    source: str
    """By which a reader finds it again."""
    title: str
    text: str
    url: str = ""


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def passages(source: str, title: str, text: str, url: str = "") -> Iterator[Passage]:
    """Whole sentences, as many as fit."""
    first, last = None, 0
    for start, end in spans(text):
        if first is not None and end - first > LONGEST_PASSAGE:
            yield Passage(source, title, text[first:last], url)
            first = None
        first, last = start if first is None else first, end
    if first is not None:
        yield Passage(source, title, text[first:last], url)


def sections(title: str, text: str) -> Iterator[tuple[str, str]]:
    """The text under each Markdown heading, with the headings above it, which often alone name the disease."""
    above, start = {0: title}, 0
    for heading in _HEADING.finditer(text):
        yield ": ".join(above.values()), text[start : heading.start()]
        depth, start = len(heading[1]), heading.end()
        above = {level: words for level, words in above.items() if level < depth} | {depth: heading[2].strip()[:200]}
    yield ": ".join(above.values()), text[start:]


def spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in (*(match.start() for match in _SENTENCE_END.finditer(text)), len(text)):
        while start < end:
            stop = end
            if end - start > LONGEST_SENTENCE:
                stop = max(text.rfind(" ", start + 1, start + LONGEST_SENTENCE), start + LONGEST_SENTENCE // 2)
            if words := (piece := text[start:stop]).strip():
                first = start + len(piece) - len(piece.lstrip())
                yield first, first + len(words)
            start = stop
