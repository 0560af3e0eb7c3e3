"""Each class's supported findings, as the entries of a concepts file."""

from collections.abc import Mapping

from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.literature.elicit import Elicited
from whyscan.knowledge.literature.phrases import core
from whyscan.knowledge.literature.retrieval import Evidence


def as_concepts(classes: Mapping[str, Elicited]) -> list[Concept]:
    """A finding that several classes have is one concept."""
    found: dict[frozenset[str], list[tuple[str, str, Evidence]]] = {}
    for label, elicited in classes.items():
        for name, evidence in elicited.kept.items():
            found.setdefault(frozenset(core(name)), []).extend((label, name, one) for one in evidence)
    return [_concept(rows) for rows in found.values()]


def _concept(rows: list[tuple[str, str, Evidence]]) -> Concept:
    """Quotations that name a class come first, and each stands once."""
    cited: dict[str, dict[str, str]] = {}
    for label, _, evidence in sorted(rows, key=lambda row: not row[2].names_class):
        cited.setdefault(evidence.quotation, _cited(label, evidence))
    labels, names, _ = zip(*rows, strict=True)
    return Concept(name=min(names, key=len), classes=tuple(dict.fromkeys(labels)), passages=tuple(cited.values()))


def _cited(label: str, evidence: Evidence) -> dict[str, str]:
    where = {"source": evidence.passage.source, "url": evidence.passage.url}
    fields = where | {"about": label if evidence.names_class else "", "quotation": evidence.quotation}
    return {key: value for key, value in fields.items() if value}
