"""The words that go to the text tower."""

from collections.abc import Sequence

from whyscan.knowledge.concepts import Concept


def class_prompt(name: str, modality: str | None, present: Sequence[str] = ()) -> str:
    """KEEP's prompt: "a photo of melanoma, with irregular streaks, blue whitish veil"."""
    plain = f"{_opening(modality)} of {name.replace('_', ' ')}"
    return f"{plain}, with {', '.join(present)}" if present else plain


def concept_prompts(concept: Concept, modality: str | None) -> tuple[str, str]:
    """What an image with the concept looks like, and one without it."""
    name = concept.name.replace("_", " ")
    return (
        concept.positive or f"{_opening(modality)} with {name}",
        concept.negative or f"{_opening(modality)} with no {name}",
    )


def _opening(modality: str | None) -> str:
    return f"a {modality} image" if modality else "a photo"
