"""A trained classifier, as the command and the scikit-learn estimator both use it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.api.annotating import tick_matrix
from whyscan.api.encoding import in_chunks, warn_of_another_window
from whyscan.api.informants import Informants
from whyscan.arrays import Array, Weights, part, under
from whyscan.classify.description import Description
from whyscan.classify.head import Head, Judgement
from whyscan.classify.method import Method, Task
from whyscan.classify.registry import METHODS, MethodChoice, make_method, method_class
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.download import own_files
from whyscan.encoders.features import Features
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.look import Look
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.summaries import Textures
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.encoders.towers import BackboneTowers
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.read import Slice, Source
from whyscan.images.reading import Reading
from whyscan.knowledge.detectors import Sightings
from whyscan.model_folder import Saved, write_model
from whyscan.progress import log
from whyscan.report.concepts import concept_records
from whyscan.report.predictions import prediction
from whyscan.settings import Runtime

HEAD, DETECTORS, FAMILIARITY, REFERENCE = "head", "detectors", "familiarity", "reference"
DIGESTS, LABELS, BASIS = "training.digests", "training.labels", "textures.basis"


@dataclass(frozen=True)
class Answer:
    slice: Slice | None
    judgement: Judgement
    concepts: Sightings
    unaided: Judgement
    """What `judgement` would be without the ticks."""
    features: Features | None = None


class Model:
    def __init__(
        self, description: Description, weights: Weights, method: Method, backbone: Backbone, informants: Informants
    ) -> None:
        self.description, self.weights, self.backbone, self.informants = description, weights, backbone, informants
        self._towers = BackboneTowers(backbone)
        task = Task(
            description.classes,
            TextEncoder(backbone),
            backbone.facts.logit_scale,
            description.concepts,
            description.modality,
            description.training.seed,
            towers=self._towers,
        )
        familiarity = part(FAMILIARITY, weights)
        familiarity["points"] = familiarity["points"].astype(float)  # once, and not for each image
        learnt = method.prepared(part(HEAD, weights)), description.calibration, familiarity
        detectors, upper = part(DETECTORS, weights), description.reads_upper_layers
        self.head = Head(method, task, *learnt, detector_weights=detectors, reads_upper_layers=upper)
        self.reference = part(REFERENCE, weights) | {"basis": weights[BASIS]}
        self._encoders: dict[tuple[Runtime, Reading, bool], ImageEncoder] = {}
        self.lock = threading.RLock()
        """Threads may encode at once, but take turns at the head."""

    @classmethod
    def load(
        cls,
        saved: Saved,
        method: MethodChoice | None = None,
        backbone: str | None = None,
        concept_model: str | None = None,
        captions: str | None = None,
    ) -> Model:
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
        *,
        with_features: bool = False,
    ) -> Iterator[Answer | UnreadableImageError]:
        """One for each source, in order. By default they are read as the training images were.

        A concept that a source's `ticks` name is taken from there, and not from its detector.
        """
        way = runtime, reading or self.description.reading
        for chunk in in_chunks(self._encoder(*way), sources):
            features, read = chunk.features, [sources[place] for place in chunk.read]
            rows = []
            if read:
                features = self._completed(features, read, *way)
                with self.lock:
                    rows = list(self._judge(features, [ticks[place] if ticks else {} for place in chunk.read]))
            judged = enumerate(rows)
            for result in chunk.results.values():
                if isinstance(result, UnreadableImageError):
                    yield result
                else:
                    row, judgements = next(judged)
                    yield Answer(result.slice, *judgements, features[row : row + 1] if with_features else None)

    def look(self, source: Source, runtime: Runtime, reading: Reading, *, upper: bool = False) -> Look:
        """With `upper`, it has all layers even if this model reads only the lower ones."""
        look = self._encoder(runtime, reading, upper).look(source)
        return replace(look, features=self._completed(look.features, [source], runtime, reading))

    def _completed(self, features: Features, sources: Sequence[Source], runtime: Runtime, reading: Reading) -> Features:
        if self.head.method.reads_pixels:
            features = replace(features, pixels=self._encoder(runtime, reading).pixels(sources))
        with self.lock:
            return self.informants.add_to(features, sources, self.head.task.encode_text, runtime, reading)

    def _encoder(self, runtime: Runtime, reading: Reading, upper: bool = False) -> ImageEncoder:
        way = runtime, reading, (upper := upper or self.head.reads_upper_layers)
        if (encoder := self._encoders.get(way)) is None:
            warn_of_another_window(reading, self.description.reading)
            encoder = open_encoder(self.backbone, runtime, reading, Textures(self.weights[BASIS]), upper=upper)
            self._encoders, self._towers.device = {way: encoder}, encoder.choice.device
            self.head = replace(self.head, task=replace(self.head.task, device=encoder.choice.device))
        return encoder

    def _judge(
        self, features: Features, ticks: Sequence[Mapping[str, bool]]
    ) -> Iterator[tuple[Judgement, Sightings, Judgement]]:
        detected, given = self.head.detect(features), tick_matrix(self.description.concepts, ticks)
        unaided = self.head.judge(features)
        aided = unaided if np.isnan(given).all() else self.head.judge(features, given)
        in_reach = self.head.within_reach(features) & [[one.familiar] for one in unaided]
        yield from zip(aided, map(Sightings, detected, in_reach, given, strict=True), unaided, strict=True)

    @property
    def own_files(self) -> list[Path]:
        """Of the models that it needs and that are given as folders."""
        names = self.backbone.name, self.informants.concept_model, self.informants.captions
        return [file for name in names for file in own_files(name)]

    @property
    def training_digests(self) -> set[str]:
        return {row.tobytes().hex() for row in self.weights[DIGESTS]}

    def digest_of(self, image: int) -> str:
        return self.weights[DIGESTS][image].tobytes().hex()

    def __reduce__(self) -> tuple[Any, ...]:
        """For `copy` and scikit-learn's worker processes: a loaded engine cannot travel."""
        return Model, (self.description, self.weights, self.head.method, self.backbone, self.informants)


def record_of(said: Description, source: object, answer: Answer | UnreadableImageError) -> dict[str, Any]:
    """One item of `predict --json`."""
    if isinstance(answer, UnreadableImageError):
        return prediction(source, said.classes, answer)
    return prediction(source, said.classes, answer.judgement, answer.slice, concept_records(said, answer.concepts))


def pack(head: Head, reference: Weights, textures: Textures, digests: Sequence[str], labels: Array) -> Weights:
    """All of a model's arrays."""
    hashes = np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(len(digests), -1)
    learnt = under(HEAD, head.weights) | under(DETECTORS, head.detector_weights) | under(FAMILIARITY, head.familiarity)
    return learnt | under(REFERENCE, reference) | {DIGESTS: hashes, LABELS: labels, BASIS: textures.basis}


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
