"""A second image-text model, which knows the field and is asked only whether concepts are present."""

from collections.abc import Sequence
from typing import Protocol

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone, BackboneUsed
from whyscan.encoders.download import CONCEPT_MODEL
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.open_clip_model import OpenClip, is_open_clip
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.settings import Runtime


class ConceptModel(Protocol):
    used: BackboneUsed

    def prompts(self, prompts: Sequence[str]) -> Array:
        """(prompts, size), times the model's logit scale."""

    def images(self, sources: Sequence[Source], runtime: Runtime, reading: Reading) -> Array:
        """(images, size), of unit length."""


def open_concept_model(name: str, revision: str | None = None) -> ConceptModel:
    return OpenClip(name, revision) if is_open_clip(name) else _AsABackbone(name, revision)


class _AsABackbone:
    """A SigLIP or CLIP model, such as MedSigLIP, gets the backbone's engine and cache."""

    def __init__(self, name: str, revision: str | None) -> None:
        self._backbone = Backbone.open(name, revision, CONCEPT_MODEL)
        self._encoders: dict[tuple[Runtime, Reading], ImageEncoder] = {}
        self.used = BackboneUsed.of(self._backbone)

    def prompts(self, prompts: Sequence[str]) -> Array:
        return self._backbone.facts.logit_scale * TextEncoder(self._backbone)(prompts)

    def images(self, sources: Sequence[Source], runtime: Runtime, reading: Reading) -> Array:
        if (runtime, reading) not in self._encoders:
            self._encoders = {(runtime, reading): open_encoder(self._backbone, runtime, reading)}
        return self._encoders[runtime, reading].encode(sources).pooled.copy()
