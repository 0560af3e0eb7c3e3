"""A trained classifier, as the command and the scikit-learn estimator both use it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.api.annotating import tick_matrix
from whyscan.api.encoding import in_chunks, warn_of_another_window
from whyscan.api.informants import Informants
from whyscan.arrays import Array, Weights, part, under
from whyscan.classify.description import Description
from whyscan.classify.head import Head
from whyscan.classify.method import Method, Task
from whyscan.classify.registry import METHODS, MethodChoice, make_method, method_class
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.download import own_files
from whyscan.encoders.features import Features
from whyscan.encoders.image_encoder import ImageEncoder, open_encoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.read import Slice, Source
from whyscan.images.reading import Reading
from whyscan.knowledge.detectors import Sightings
from whyscan.model_folder import Saved, write_model
from whyscan.progress import log
from whyscan.settings import Runtime

HEAD, DETECTORS, DIGESTS = "head", "detectors", "training.digests"


@dataclass(frozen=True)
class Answer:
    slice: Slice | None
    probabilities: Array
    concepts: Sightings
    unaided: Array
    """What `probabilities` would be without the ticks."""


class Model:
    def __init__(
        self, description: Description, weights: Weights, method: Method, backbone: Backbone, informants: Informants
    ) -> None:
        self.description, self.weights, self.backbone, self.informants = description, weights, backbone, informants
        task = Task(
            description.classes,
            TextEncoder(backbone),
            backbone.facts.logit_scale,
            description.concepts,
            description.modality,
            description.training.seed,
        )
        self.head = Head(method, task, part(HEAD, weights), description.calibration, {}, part(DETECTORS, weights))
        self._encoders: dict[tuple[Runtime, Reading], ImageEncoder] = {}

    @classmethod
    def load(
        cls,
        saved: Saved,
        method: MethodChoice | None = None,
        backbone: str | None = None,
        concept_model: str | None = None,
        captions: str | None = None,
    ) -> "Model":
        description = saved.described(Description)
        made = make_method(_saved_method(saved.folder, description.method, method), description.options)
        opened = description.backbone.reopen(backbone, description.preprocessing, saved.folder)
        if description.calibration is None:
            log.warning("This model's probabilities are not calibrated: a class had too few training images.")
        return cls(
            description, saved.weights, made, opened, Informants.of(description, saved.folder, concept_model, captions)
        )

    def save(self, folder: Path, *, force: bool = False) -> None:
        from whyscan.report.card import model_card  # predicting needs no templates

        card = model_card(self.description)
        write_model(folder, self.description.model_dump(mode="json"), self.weights, card, force=force)

    def answers(
        self,
        sources: Sequence[Source],
        runtime: Runtime,
        reading: Reading | None = None,
        ticks: Sequence[Mapping[str, bool]] = (),
    ) -> Iterator[Answer | UnreadableImageError]:
        """One for each source, in order. By default they are read as the training images were.

        A concept that a source's `ticks` name is taken from there, and not from its detector.
        """
        way = runtime, reading or self.description.reading
        warn_of_another_window(way[1], self.description.reading)
        if way not in self._encoders:
            self._encoders = {way: open_encoder(self.backbone, *way)}
        for chunk in in_chunks(self._encoders[way], sources):
            rows = self._judge(
                chunk.features,
                [sources[place] for place in chunk.read],
                [ticks[place] if ticks else {} for place in chunk.read],
                *way,
            )
            for result in chunk.results.values():
                yield result if isinstance(result, UnreadableImageError) else Answer(result.slice, *next(rows))

    def _judge(
        self,
        features: Features,
        sources: Sequence[Source],
        ticks: Sequence[Mapping[str, bool]],
        runtime: Runtime,
        reading: Reading,
    ) -> Iterator[tuple[Array, Sightings, Array]]:
        if not sources:
            return
        features = self.informants.add_to(features, sources, self.head.task.encode_text, runtime, reading)
        detected, given = self.head.detect(features), tick_matrix(self.description.concepts, ticks)
        unaided = aided = self.head.probabilities(features, detected > 0.5)
        if not np.isnan(given).all():
            aided = self.head.probabilities(features, np.where(np.isnan(given), detected, given) > 0.5)
        yield from zip(aided, map(Sightings, detected, self.head.within_reach(features), given), unaided, strict=True)

    @property
    def own_files(self) -> list[Path]:
        """Of the models that it needs and that are given as folders."""
        names = self.backbone.name, self.informants.concept_model, self.informants.captions
        return [file for name in names for file in own_files(name)]

    @property
    def training_digests(self) -> set[str]:
        return {row.tobytes().hex() for row in self.weights[DIGESTS]}

    def __reduce__(self) -> tuple[Any, ...]:
        """For `copy` and scikit-learn's worker processes: a loaded engine cannot travel."""
        return Model, (self.description, self.weights, self.head.method, self.backbone, self.informants)


def pack(head: Head, digests: Sequence[str]) -> Weights:
    """All of a model's arrays."""
    hashes = np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(len(digests), -1)
    return under(HEAD, head.weights) | under(DETECTORS, head.detector_weights) | {DIGESTS: hashes}


def _saved_method(folder: Path, name: str, given: MethodChoice | None) -> type[Method]:
    """A model folder may come from anyone, so the code that it names is never imported."""
    if given is None and name in METHODS:
        return METHODS[name]
    if given is None:
        raise WhyscanError(
            f"The model {folder} uses the method {name}, which is not built in. "
            "If you trust that code, name it with --method (in Python, `method=`)."
        )
    kind = method_class(given)
    if kind is not METHODS.get(name) and kind.__qualname__ != name.partition(":")[2]:
        raise WhyscanError(f"The model {folder} was trained with the method {name}, not the one given. Give that one.")
    return kind
