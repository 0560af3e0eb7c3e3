"""Each class's supported findings, as the entries of a concepts file."""

from collections.abc import Mapping

from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.literature.elicit import Elicited
from whyscan.knowledge.literature.retrieval import Evidence
from whyscan.knowledge.terms import terms


def as_concepts(classes: Mapping[str, Elicited]) -> list[Concept]:
    """A finding that several classes have is one concept."""
    found: dict[frozenset[str], Concept] = {}
    for label, elicited in classes.items():
        for name, evidence in elicited.kept.items():
            before = found.get(key := frozenset(terms(name)), Concept(name=name))
            cited = [passage for one in evidence if (passage := _cited(label, one)) not in before.passages]
            found[key] = Concept(
                name=before.name, classes=(*before.classes, label), passages=(*before.passages, *cited)
            )
    return list(found.values())


def _cited(label: str, evidence: Evidence) -> dict[str, str]:
    where = {"source": evidence.passage.source, "url": evidence.passage.url}
    fields = where | {"about": label if evidence.names_class else "", "quotation": evidence.quotation}
    return {key: value for key, value in fields.items() if value}
