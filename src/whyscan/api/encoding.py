"""Encoding inputs of which some may be unreadable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import Encoded, ImageEncoder
from whyscan.errors import UnreadableImageError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.progress import log
from whyscan.settings import Runtime

CHUNK = 512

F = TypeVar("F", covariant=True)


class Reader(Protocol[F]):
    def stream(self, sources: Sequence[Source]) -> Iterator[Encoded | UnreadableImageError]: ...
    def unpack(self, rows: Sequence[Array]) -> F: ...


@dataclass(frozen=True)
class Chunk(Generic[F]):
    results: list[Encoded | UnreadableImageError]
    features: F
    """A row for each result that is not an error."""


@dataclass(frozen=True)
class Embedded:
    read: list[Source]
    embeddings: Array
    unreadable: list[UnreadableImageError]


def open_encoder(backbone: Backbone, runtime: Runtime, reading: Reading, *, regions: bool = False) -> ImageEncoder:
    choice = EngineChoice.make(runtime.device, runtime.precision, regions=regions)
    return ImageEncoder(backbone, choice, reading, cache=runtime.cache)


def warn_of_another_window(reading: Reading, trained: Reading) -> None:
    if reading.window != trained.window:
        log.warning("The model was trained with another CT window, so it may not know these pictures.")


def in_chunks(encoder: Reader[F], sources: Sequence[Source]) -> Iterator[Chunk[F]]:
    """A few hundred images at a time, so that memory does not grow with the job."""
    stream = encoder.stream(sources)
    while results := list(islice(stream, CHUNK)):
        yield Chunk(results, encoder.unpack([result.rows for result in results if isinstance(result, Encoded)]))


def embed(sources: Sequence[Source], backbone: str, runtime: Runtime, reading: Reading) -> Embedded:
    """The pooled vectors of the images that can be read."""
    errors: list[UnreadableImageError | None] = []
    parts = []
    for chunk in in_chunks(open_encoder(Backbone.open(backbone), runtime, reading), sources):
        errors += [None if isinstance(result, Encoded) else result for result in chunk.results]
        parts.append(chunk.features.pooled.copy())
    read = [source for source, error in zip(sources, errors, strict=True) if error is None]
    return Embedded(read, np.concatenate(parts), [error for error in errors if error])
