"""The words that go to the text tower."""

from collections.abc import Sequence

from whyscan.knowledge.concepts import Concept


def class_prompt(name: str, modality: str | None, present: Sequence[str] = ()) -> str:
    """KEEP's prompt: "a photo of melanoma, with irregular streaks, blue whitish veil"."""
    plain = f"{_opening(modality)} of {name.replace('_', ' ')}"
    return f"{plain}, with {', '.join(present)}" if present else plain


def prompt_words(name: str, modality: str | None, present: Sequence[str]) -> list[tuple[str, int]]:
    """Those of `class_prompt`, each with what it belongs to: 0 for nothing, 1 for the class, then the concepts."""
    owners = [0] * (len(_opening(modality).split()) + 1) + [1] * len(name.replace("_", " ").split())
    owners += [0] + [owner for owner, concept in enumerate(present, 2) for _ in concept.split()]
    return list(zip(class_prompt(name, modality, present).split(), owners, strict=False))


def concept_prompts(concept: Concept, modality: str | None) -> tuple[str, str]:
    """What an image with the concept looks like, and one without it."""
    name = concept.name.replace("_", " ")
    return (
        concept.positive or f"{_opening(modality)} with {name}",
        concept.negative or f"{_opening(modality)} with no {name}",
    )


def _opening(modality: str | None) -> str:
    return f"a {modality} image" if modality else "a photo"
