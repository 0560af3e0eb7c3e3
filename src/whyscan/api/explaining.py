"""A classifier and one image to an explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whyscan.api.annotating import tick_matrix
from whyscan.api.explanation import Explanation
from whyscan.api.model import LABELS, Model
from whyscan.arrays import Array
from whyscan.classify.description import Description
from whyscan.classify.head import Head
from whyscan.classify.method import Parts
from whyscan.data.places import place_of
from whyscan.data.records import files_of
from whyscan.data.table import column_key
from whyscan.encoders.look import Look
from whyscan.errors import WhyscanError, some
from whyscan.explain.account import Before, Contribution, SimilarCase, Word, nearest_cases
from whyscan.explain.classes import finding_heats, verdict_heat
from whyscan.explain.heat import Heat
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.knowledge.detectors import Sightings
from whyscan.report.concepts import concept_records
from whyscan.settings import Runtime


def explain(
    model: Model,
    source: Source,
    runtime: Runtime,
    reading: Reading | None = None,
    given: Mapping[str, bool] | None = None,
) -> Explanation:
    """`given` corrects findings."""
    corrections(model.description, given or {})  # to refuse a mistake before any encoding
    look = model.look(source, runtime, reading or model.description.reading)
    return replace(explain_look(model, look, given, find=runtime.cache), files=files_of([source]))


def explain_look(model: Model, look: Look, given: Mapping[str, bool] | None, *, find: bool) -> Explanation:
    """It encodes no image. With `find`, the similar cases are looked for on this computer."""
    said, head = model.description, model.head
    ticks = corrections(said, given or {})
    look = replace(look, features=head.with_concepts(look.features, ticks))
    (judged,) = head.judge(look.features, ticks)
    label, against = np.argsort(-judged.logits, kind="stable")[:2].tolist()
    parts, contrast = _parts(head, look), _contrast(head, label, against)

    detected, in_reach = head.detect(look.features)[0], head.within_reach(look.features)[0] & judged.familiar
    records = concept_records(said, Sightings(detected, in_reach, ticks[0]))
    seen = [
        number
        for number, (record, detector) in enumerate(zip(records, said.detectors, strict=True))
        if record["present"] and detector.source == "taught" and in_reach[number] and detected[number] > 0.5
    ]
    heats = finding_heats(head, model.reference, look, seen)
    words = head.method.words(head.weights, head.task, look.features, label, parts)
    unaided = head.probabilities(look.features)[0] if given else None
    return Explanation(
        label=said.classes[label],
        against=said.classes[against],
        probability=float(judged.probabilities[label]),
        reason=judged.reason,
        candidates=judged.names(said.classes),
        score=float(judged.logits[label] - judged.logits[against]),
        base=float(head.offsets[label] - head.offsets[against]),
        by_concept=[
            Contribution("concept", concept.name, value + 0.0)
            for concept, value in zip(said.concepts, (parts.concepts @ contrast).tolist(), strict=True)
        ],
        cases=_cases(model, parts, contrast, label, find=find),
        by_all_cases=float(parts.cases.sum(axis=0) @ contrast) if len(parts.cases) else None,
        words=[Word(word, float(added @ contrast) + 0.0) for word, added in words],
        heat=verdict_heat(head, model.reference, look, label, against, parts.switches @ contrast * np.isnan(ticks[0])),
        sight=look,
        concepts=records,
        finding_heats={said.concepts[number].name: heat for number, heat in zip(seen, heats, strict=True)},
        before=None if unaided is None else Before(said.classes[unaided.argmax()], float(unaided.max())),
        trained_on=look.digest in model.training_digests,
        model=said,
    )


def heat_between(model: Model, head: Head, look: Look, label: int, against: int) -> Heat:
    """By `head`, which may be that of a fold."""
    look = replace(look, features=head.with_concepts(look.features))
    switches = _parts(head, look).switches @ _contrast(head, label, against)
    return verdict_heat(head, model.reference, look, label, against, switches)


def read_corrections(pairs: Sequence[str]) -> dict[str, bool]:
    """Each is CONCEPT=yes or CONCEPT=no."""
    given: dict[str, bool] = {}
    for name, _, word in (pair.rpartition("=") for pair in pairs):
        value = {"yes": True, "no": False}.get(word.strip().lower())
        if value is None or not name.strip():
            raise WhyscanError(
                f"--set {name}{'=' * bool(name)}{word} is unclear. Write it as CONCEPT=yes or CONCEPT=no."
            )
        if any(column_key(other) == column_key(name) and said != value for other, said in given.items()):
            raise WhyscanError(f"--set gives {name} both yes and no. Choose one.")
        given[name.strip()] = value
    return given


def corrections(said: Description, given: Mapping[str, bool]) -> Array:
    """(1, concepts). Yes to one category of a column is no to its others."""
    names = [concept.name for concept in said.concepts]
    if unknown := [name for name in given if column_key(str(name)) not in map(column_key, names)]:
        known = f"It has: {some(names, 30)}" if names else "It has none: teach some with --annotations"
        raise WhyscanError(f"The model has no concept called {some(unknown)}. {known}.")
    if wrong := [name for name, value in given.items() if not isinstance(value, bool | np.bool_)]:
        raise WhyscanError(f"Set {some(wrong)} to True or False.")
    ticks = tick_matrix(said.concepts, [{str(name): value for name, value in given.items()}])
    columns = [detector.column for detector in said.detectors]
    chosen = [column for column, tick in zip(columns, ticks[0], strict=True) if column and tick == 1]
    if len(set(chosen)) < len(chosen):
        raise WhyscanError(f"An image has one {max(chosen, key=chosen.count)}. Set only one of its categories to yes.")
    return np.where(np.isnan(ticks) & np.array([column in chosen for column in columns], bool), 0, ticks)


def _parts(head: Head, look: Look) -> Parts:
    return head.method.parts(head.weights, head.task, look.features)


def _contrast(head: Head, label: int, against: int) -> Array:
    """Takes a method's scores to the calibrated log-odds of one class against another."""
    classes = np.arange(len(head.task.classes))
    return (1.0 * (classes == label) - (classes == against)) / head.temperature


def _cases(model: Model, parts: Parts, contrast: Array, label: int, *, find: bool) -> Sequence[SimilarCase]:
    values, labels = parts.cases @ contrast, model.weights[LABELS][: len(parts.cases)]

    def case(index: int) -> SimilarCase:
        name, digest = model.description.classes[labels[index]], model.digest_of(index)
        path = place_of(digest) if find else None
        return SimilarCase(index + 1, name, float(parts.likeness[index]), float(values[index]), digest, path)

    return nearest_cases(parts.likeness, values, labels == label, case)
