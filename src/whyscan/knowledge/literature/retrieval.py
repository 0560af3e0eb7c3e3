"""Sentences to quote: BM25 finds their passages, and the dense encoder has half the say in their order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyscan.knowledge.literature.dense import Dense
from whyscan.knowledge.literature.index import Index
from whyscan.knowledge.literature.passages import Passage, spans
from whyscan.knowledge.literature.phrases import core, pictures, specific
from whyscan.knowledge.literature.statements import contrasts, states
from whyscan.knowledge.terms import terms

CANDIDATES = 40  # passages from each index, for each query
FUSION = 10  # of reciprocal ranks: the larger, the less a first place counts
FAR = 30  # words between those of a class's name
TECHNIQUES = frozenset(terms("mri ct xray ultrasound pet oct"))


@dataclass(frozen=True)
class Topic:
    name: str
    """Of a class, in plain words."""
    modality: str

    @cached_property
    def terms(self) -> list[str]:
        return terms(f"{self.name} {self.modality}")


@dataclass(frozen=True)
class Evidence:
    passage: Passage
    quotation: str
    names_class: bool
    """If not, it shows only that such images can have the finding."""

    @property
    def is_strong(self) -> bool:
        return self.names_class and pictures(f"{self.passage.title} {self.quotation}")


@dataclass(frozen=True)
class Library:
    indexes: Sequence[Index]
    dense: Dense

    def mentions(self, topic: Topic) -> bool:
        return any(index.search(specific(topic.name), (), 1) for index in self.indexes)

    def evidence(self, topic: Topic, finding: str) -> list[Evidence]:
        """Best first: from passages that name the class, and then from descriptions of images of that body part."""
        wanted, query = core(finding), f"{topic.modality} of {topic.name} with {finding}"
        name, part = specific(topic.name), terms(topic.modality)[:1]
        own = self._search(query, [*wanted, *name], name, lambda text: states(text, wanted))
        found = sorted((Evidence(*quoted, names_class=True) for quoted in own), key=lambda one: not one.is_strong)
        if found and found[0].is_strong:
            return [one for one in found if one.is_strong]

        def shows(text: str) -> bool:
            """In such an image, as far as it says."""
            techniques = TECHNIQUES.intersection(terms(text))
            return states(text, wanted) and pictures(text) and not (techniques and techniques.isdisjoint(topic.terms))

        others = self._search(query, [*wanted, *part], part, shows)
        return [*found[:1], *(Evidence(*quoted, names_class=False) for quoted in others)]

    def _search(
        self, query: str, required: list[str], about: list[str], fits: Callable[[str], bool]
    ) -> list[tuple[Passage, str]]:
        found: dict[str, tuple[int, Passage]] = {}
        for index in self.indexes:
            for place, passage in enumerate(index.search(required, terms(query), CANDIDATES)):
                if quotation := next(_quotations(passage, about, fits), None):
                    found.setdefault(quotation, (place, passage))
        quoted = [(passage, quotation) for quotation, (_, passage) in found.items()]
        nearness = self.dense.nearness(query, [(passage.title, quotation) for passage, quotation in quoted])
        places = np.array([[place for place, _ in found.values()], np.argsort(np.argsort(-nearness))])
        return [quoted[row] for row in np.argsort(-(1 / (FUSION + places)).sum(axis=0), kind="stable")]


def _quotations(passage: Passage, about: list[str], fits: Callable[[str], bool]) -> Iterator[str]:
    """The sentences that fit and are `about` the subject. The one before is quoted too if only that names it."""
    text, before = passage.text, None
    for start, end in spans(text):
        names = states(text[start:end], about, FAR)
        if fits(text[start:end]) and not contrasts(f"{passage.title} {text[start:end]}"):
            if names or states(passage.title, about, FAR):
                yield text[start:end]
            elif before is not None:
                yield text[before:end]
        before = start if names else None
