"""A trained classifier, as the command and the scikit-learn estimator both use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from whyscan.api.encoding import in_chunks, open_encoder
from whyscan.arrays import Array, Weights
from whyscan.classify.description import Description
from whyscan.classify.head import Head
from whyscan.classify.method import Method, Task
from whyscan.classify.registry import METHODS, MethodChoice, make_method, method_class
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import UnreadableImageError, WhyscanError, first_problem
from whyscan.images.read import Slice, Source
from whyscan.images.reading import Reading
from whyscan.model_folder import damaged, read_model, write_model
from whyscan.progress import log
from whyscan.settings import Runtime

HEAD, DIGESTS = "head.", "training.digests"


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
        learnt = {name.removeprefix(HEAD): values for name, values in weights.items() if name.startswith(HEAD)}
        self.head = Head(method, task, learnt, description.calibration)
        self._encoders: dict[tuple[Runtime, Reading], ImageEncoder] = {}

    @classmethod
    def load(cls, folder: Path, method: MethodChoice | None = None, backbone: str | None = None) -> "Model":
        """`method` is needed for one that is not built in, and `backbone` where its folder has moved."""
        said, weights = read_model(folder)
        try:
            description = Description.model_validate(said)
        except ValidationError as error:
            raise damaged(folder, first_problem(error)) from error
        made = make_method(_saved_method(folder, description.method, method), description.options)
        used = description.backbone
        opened = Backbone.open(backbone) if backbone else Backbone.open(used.name, used.revision)
        if (opened.facts.fingerprint, opened.facts.preprocessing) != (used.fingerprint, description.preprocessing):
            raise WhyscanError(
                f"The backbone {opened.name} is not the one that {folder} was trained on: its weights or its "
                f"preprocessing differ. Give a copy of that one ({used.short_name}) with --backbone, or train again."
            )
        if description.calibration is None:
            log.warning("This model's probabilities are not calibrated: a class had too few training images.")
        return cls(description, weights, made, opened)

    def save(self, folder: Path, *, force: bool = False) -> None:
        from whyscan.report.card import model_card  # predicting needs no templates

        card = model_card(self.description)
        write_model(folder, self.description.model_dump(mode="json"), self.weights, card, force=force)

    def answers(
        self, sources: Sequence[Source], runtime: Runtime, reading: Reading | None = None
    ) -> Iterator[Answer | UnreadableImageError]:
        """One for each source, in order. By default they are read as the training images were."""
        way = runtime, reading or self.description.reading
        if way[1].window != self.description.reading.window:
            log.warning("The model was trained with another CT window, so it may not know these pictures.")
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
    return {HEAD + name: values for name, values in learnt.items()} | {DIGESTS: hashes}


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
