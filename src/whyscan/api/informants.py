"""The models besides the backbone that a classifier asks about each image: a concept model and a captioner."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.arrays import Array
from whyscan.classify.description import CaptionerUsed, Description
from whyscan.classify.method import Task
from whyscan.encoders.concept_model import ConceptModel, open_concept_model
from whyscan.encoders.download import CAPTIONER, without_path
from whyscan.encoders.features import Features
from whyscan.errors import WhyscanError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.knowledge.captions import captions
from whyscan.knowledge.language.chat import Speaker
from whyscan.knowledge.language.local import LocalModel
from whyscan.knowledge.language.speakers import open_speaker
from whyscan.progress import log
from whyscan.settings import Runtime


@dataclass(frozen=True)
class Informants:
    """By name, folder or URL. Each is opened when it is first asked."""

    concept_model: str | None = None
    captions: str | None = None
    concept_revision: str | None = None
    captioner_revision: str | None = None
    trained_with: str | None = None
    """The captioner's name in a saved model."""

    @classmethod
    def of(cls, model: Description, folder: Path, concept_model: str | None, captions: str | None) -> Informants:
        """Those of a saved model, or those that the caller gives in their place. Only a caller can give a URL."""
        found = cls()
        if used := model.concept_model:
            revision = None if concept_model else used.revision
            found = cls(concept_model or used.name, concept_revision=revision)
            if found.domain.used.fingerprint != used.fingerprint:
                raise WhyscanError(
                    f"The concept model {found.concept_model} is not the one that {folder} was trained with. "
                    f"Give a copy of that one ({used.short_name}) with --concept-model, or train again."
                )
        elif concept_model:
            raise WhyscanError(f"The model {folder} was trained without a concept model. Leave out --concept-model.")
        if not (captioner := model.captioner):
            if captions:
                log.info("This model uses no captions, so none is asked for.")
            return found
        if captioner.served and not captions:
            raise WhyscanError(
                f"The model {folder} needs a caption for each image, and had them from a server ({captioner.name}). "
                "To send the images to one, give its URL with --captions (in Python, `captions=`)."
            )
        revision = None if captions else captioner.revision
        return replace(
            found, captions=captions or captioner.name, captioner_revision=revision, trained_with=captioner.name
        )

    @cached_property
    def domain(self) -> ConceptModel:
        return open_concept_model(self.concept_model or "", self.concept_revision)

    def seeker(self, task: Task) -> Callable[[Sequence[str]], Array]:
        """From prompts to the features that a concept is sought by, times their model's logit scale."""
        return self.domain.prompts if self.concept_model else lambda texts: task.logit_scale * task.encode_text(texts)

    def speaker(self, runtime: Runtime) -> Speaker:
        if runtime.device not in self._speakers:
            opened = open_speaker(self.captions or "", CAPTIONER, runtime.device, self.captioner_revision)
            if self.trained_with and without_path(opened.name) != (before := without_path(self.trained_with)):
                log.warning(
                    "The model learnt from the captions of %s, and may misread those of %s.", before, opened.name
                )
            self._speakers[runtime.device] = opened
        return self._speakers[runtime.device]

    def captioner_used(self, runtime: Runtime) -> CaptionerUsed:
        if isinstance(speaker := self.speaker(runtime), LocalModel):
            return CaptionerUsed(name=speaker.place, revision=speaker.revision, served=False)
        return CaptionerUsed(name=speaker.name, revision=None, served=True)

    def add_to(
        self,
        features: Features,
        sources: Sequence[Source],
        encode_text: Callable[[Sequence[str]], Array],
        runtime: Runtime,
        reading: Reading,
    ) -> Features:
        """What they say of the whole picture stands for each of its views."""
        told = {}
        if self.concept_model:
            told["domain"] = self.domain.images(sources, runtime, reading)
        if self.captions:
            told["caption"] = encode_text(captions(self.speaker(runtime), sources, reading, cache=runtime.cache))
        views = len(features) // len(sources)
        return replace(features, **{name: np.repeat(values, views, axis=0) for name, values in told.items()})

    @cached_property
    def _speakers(self) -> dict[str, Speaker]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Informants, astuple(self)
