"""A trained classifier, as the command and the scikit-learn estimator both use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whyscan.api.encoding import in_chunks, open_encoder, warn_of_another_window
from whyscan.arrays import Array, Weights, part, under
from whyscan.classify.description import Description
from whyscan.classify.head import Head
from whyscan.classify.method import Method, Task
from whyscan.classify.registry import METHODS, MethodChoice, make_method, method_class
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.read import Slice, Source
from whyscan.images.reading import Reading
from whyscan.model_folder import Saved, write_model
from whyscan.progress import log
from whyscan.settings import Runtime

HEAD, DIGESTS = "head", "training.digests"


@dataclass(frozen=True)
class Answer:
    probabilities: Array
    slice: Slice | None


class Model:
    def __init__(self, description: Description, weights: Weights, method: Method, backbone: Backbone) -> None:
        self.description, self.weights, self.backbone = description, weights, backbone
        task = Task(
            description.classes,
            TextEncoder(backbone),
            backbone.facts.logit_scale,
            description.concepts,
            description.modality,
            description.training.seed,
        )
        self.head = Head(method, task, part(HEAD, weights), description.calibration)
        self._encoders: dict[tuple[Runtime, Reading], ImageEncoder] = {}

    @classmethod
    def load(cls, saved: Saved, method: MethodChoice | None = None, backbone: str | None = None) -> "Model":
        description = saved.described(Description)
        made = make_method(_saved_method(saved.folder, description.method, method), description.options)
        opened = description.backbone.reopen(backbone, description.preprocessing, saved.folder)
        if description.calibration is None:
            log.warning("This model's probabilities are not calibrated: a class had too few training images.")
        return cls(description, saved.weights, made, opened)

    def save(self, folder: Path, *, force: bool = False) -> None:
        from whyscan.report.card import model_card  # predicting needs no templates

        card = model_card(self.description)
        write_model(folder, self.description.model_dump(mode="json"), self.weights, card, force=force)

    def answers(
        self, sources: Sequence[Source], runtime: Runtime, reading: Reading | None = None
    ) -> Iterator[Answer | UnreadableImageError]:
        """One for each source, in order. By default they are read as the training images were."""
        way = runtime, reading or self.description.reading
        warn_of_another_window(way[1], self.description.reading)
        if way not in self._encoders:
            self._encoders = {way: open_encoder(self.backbone, *way)}
        for chunk in in_chunks(self._encoders[way], sources):
            rows = iter(self.head.probabilities(chunk.features))
            for result in chunk.results:
                yield result if isinstance(result, UnreadableImageError) else Answer(next(rows), result.slice)

    @property
    def training_digests(self) -> set[str]:
        return {row.tobytes().hex() for row in self.weights[DIGESTS]}

    def __reduce__(self) -> tuple[Any, ...]:
        """For `copy` and scikit-learn's worker processes: a loaded engine cannot travel."""
        return Model, (self.description, self.weights, self.head.method, self.backbone)


def pack(learnt: Weights, digests: Sequence[str]) -> Weights:
    """All of a model's arrays."""
    hashes = np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(len(digests), -1)
    return under(HEAD, learnt) | {DIGESTS: hashes}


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
