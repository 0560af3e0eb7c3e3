"""What a user asks of a classifier, checked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from whyscan.api.annotating import with_ticked
from whyscan.api.informants import Informants
from whyscan.classify.method import Method
from whyscan.classify.registry import MethodChoice, make_method
from whyscan.data.records import Case
from whyscan.errors import WhyscanError, some
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.knowledge.concepts import Concept, ConceptSource, read_concepts
from whyscan.knowledge.modalities import built_in
from whyscan.learn.options import check_seed
from whyscan.progress import log
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Preset

# Rows to encode, which a small set fills with more crops of each image.
VIEW_BUDGETS: dict[Preset, int] = {"default": 512, "thorough": 6000}


@dataclass(frozen=True)
class Recipe:
    """All that decides which model comes of some images."""

    method: MethodChoice = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = DEFAULT_BACKBONE
    preset: Preset = "default"
    concepts: ConceptSource = None
    modality: str | None = None
    seed: int = 0
    reading: Reading = AS_SAVED
    annotations: str | os.PathLike[str] | None = None
    concept_model: str | None = None
    captions: str | None = None

    def prepare(self, classes: Sequence[str]) -> tuple[Method, tuple[Concept, ...]]:
        """The method and the concepts. It reads no image, so call it early to refuse a mistake at once."""
        if self.preset == "paper":
            raise WhyscanError("--preset paper is for questions. For KEEP as published, give --method keep.")
        if self.preset not in VIEW_BUDGETS:
            raise WhyscanError(f"There is no preset {self.preset!r}. Choose from: {some(VIEW_BUDGETS)}.")
        check_seed(self.seed)
        return make_method(self.method, self.options), read_concepts(self.concepts, classes)

    def knowledge(
        self, method: Method, listed: Sequence[Concept], cases: Sequence[Case]
    ) -> tuple[tuple[Concept, ...], Informants]:
        """The concepts to seek, and whom to ask."""
        if not method.reads_concepts():
            if listed or self.annotations or self.concept_model or self.captions:
                log.warning("This method does not read concepts or captions, so those given are not used.")
            return (), Informants()
        if self.annotations and not any(case.concepts for case in cases):
            raise WhyscanError(
                f"{self.annotations} ticks none of the images that are trained on, and detectors learn from those "
                "alone. Tick some of them."
            )
        concepts = with_ticked(listed, cases) or built_in(self.modality if self.concepts is None else None)
        if self.concept_model and not concepts:
            raise WhyscanError(
                "--concept-model has no concepts to seek. Give --concepts, --annotations or a known --modality."
            )
        if self.captions and not method.needs_captions(None):
            raise WhyscanError(
                "With these options the method cannot use captions. Leave out --captions, or head_weight=0."
            )
        return concepts, Informants(self.concept_model, self.captions)
