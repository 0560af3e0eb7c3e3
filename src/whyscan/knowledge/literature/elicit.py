"""KEEP's Algorithm 1: a language model proposes findings, and what it extracts from retrieved passages filters them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whyscan.knowledge.language.chat import Request, Said, Speaker, remembered
from whyscan.knowledge.literature.lists import listed
from whyscan.knowledge.literature.phrases import alike, as_a_condition, can_be_seen, core, same_kind
from whyscan.knowledge.literature.retrieval import Evidence, Library, Topic
from whyscan.knowledge.literature.statements import states
from whyscan.knowledge.terms import terms
from whyscan.progress import track

MOST_KEPT = 8  # for each class
ENOUGH = 4  # with fewer, weaker support will do
QUOTATIONS = 2
MOST_READ = 20  # quotations for each class

# Each question comes after an example from another field, since a small model follows examples and not instructions.
EXAMPLE = {"modality": "knee X-ray", "name": "osteoarthritis"}
QUESTIONS = {
    "List the findings that can be seen in a {modality} image of {name}.": (
        "joint space narrowing, osteophytes, subchondral sclerosis, cysts, loose bodies, swelling, deformity, erosion"
    ),
    "Which signs help most to tell {name} in a {modality} image?": (
        "bone spurs, narrowed joint, irregular surface, dense bone, flattening, malalignment, lucency, fragments"
    ),
    "Which effects of {name} on the structures around it show in a {modality} image?": (
        "muscle wasting, soft tissue swelling, subluxation, bowing, meniscal extrusion, bone remodeling"
    ),
    "Name the commonest {modality} findings of {name}, in one or two words each.": (
        "osteophytes, narrowing, sclerosis, swelling, deformity, subluxation, erosion, flattening"
    ),
}
EXTRACT = "Copy the findings that this text says can be seen, without side or size.\n\n{text}"
EXTRACTED = (
    "A man with fever. CT shows a 9 mm dilated appendix with right-sided fat stranding and a large fluid collection "
    "consistent with appendicitis, but no free air.",
    "dilated appendix, fat stranding, fluid collection",
)


@dataclass(frozen=True)
class Elicited:
    proposed: list[str]
    kept: dict[str, list[Evidence]]


def elicit(topic: Topic, speaker: Speaker, library: Library) -> Elicited:
    """The best support comes first. A thin corpus seldom has enough of it, so weaker support fills a short list."""
    reader = _Reader(topic, speaker)
    proposed = reader.propose()
    found = {name: library.evidence(topic, name) for name in proposed}
    reader.confirm(((name, own) for name, own in found.items() if own and own[0].is_strong), MOST_KEPT)
    reader.confirm(((name, own) for name, own in found.items() if own and not own[0].is_strong), ENOUGH)
    return Elicited(proposed, reader.kept)


class _Reader:
    def __init__(self, topic: Topic, speaker: Speaker) -> None:
        self.topic, self.speaker = topic, speaker
        self.kept: dict[str, list[Evidence]] = {}
        self._extracted: dict[str, Said] = {}

    def propose(self) -> list[str]:
        """What is named early, and in reply to several questions, comes first."""
        lists = []
        for question, example in track(QUESTIONS.items(), f"Asking about {self.topic.name}"):
            asked = question.format(modality=self.topic.modality, name=as_a_condition(self.topic.name))
            request = Request((question.format(**EXAMPLE), example, asked), 56, varied=True)
            lists.append(self._visible(remembered(self.speaker, request, usable=self._visible)))

        def votes(name: str) -> float:
            places = (next((n for n, other in enumerate(own) if alike(name, other)), None) for own in lists)
            return sum(1 / (5 + place) for place in places if place is not None)

        once = {frozenset(terms(name)): name for own in reversed(lists) for name in own}
        return sorted(once.values(), key=lambda name: (-votes(name), len(name)))

    def _visible(self, said: Said) -> list[str]:
        return [name for name in listed(said) if can_be_seen(name, self.topic.terms)]

    def _extract(self, evidence: Evidence) -> Said:
        text = " ".join(evidence.quotation.split())
        if text not in self._extracted and len(self._extracted) < MOST_READ:
            turns = EXTRACT.format(text=EXTRACTED[0]), EXTRACTED[1], EXTRACT.format(text=text)
            self._extracted[text] = remembered(self.speaker, Request(turns, 48), listed)
        return self._extracted.get(text, Said("", whole=True))

    def confirm(self, candidates: Iterable[tuple[str, Sequence[Evidence]]], most: int) -> None:
        """Keep a finding that the model extracts from a quotation, if that really states it."""
        for name, several in track(list(candidates), f"Reading about {self.topic.name}"):
            if len(self.kept) >= most or any(same_kind(name, other) for other in self.kept):
                continue
            for evidence in several[:QUOTATIONS]:
                extracted = listed(self._extract(evidence), most_words=12)
                if states(evidence.quotation, core(name)) and any(alike(name, other) for other in extracted):
                    self.kept.setdefault(name, []).append(evidence)
                    if not evidence.is_strong:
                        break
