"""Encoding inputs of which some may be unreadable."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.image_encoder import Encoded
from whyscan.encoders.opening import open_encoder
from whyscan.errors import UnreadableImageError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.progress import log
from whyscan.settings import Runtime

CHUNK = 512


class Reader[F](Protocol):
    def stream(self, sources: Sequence[Source]) -> Iterator[Encoded | UnreadableImageError]: ...
    def unpack(self, rows: Sequence[Array]) -> F: ...


@dataclass(frozen=True)
class Chunk[F]:
    results: dict[int, Encoded | UnreadableImageError]
    """By their places among all the sources."""
    read: dict[int, Encoded]
    """Those that are no error."""
    features: F
    """A row for each of `read`."""


@dataclass(frozen=True)
class Embedded:
    read: list[Source]
    embeddings: Array
    unreadable: list[UnreadableImageError]


def warn_of_another_window(reading: Reading, trained: Reading) -> None:
    if reading.window != trained.window:
        log.warning("The model was trained with another CT window, so it may not know these pictures.")


def in_chunks[F](encoder: Reader[F], sources: Sequence[Source]) -> Iterator[Chunk[F]]:
    """A few hundred images at a time, so that memory does not grow with the job."""
    stream = enumerate(encoder.stream(sources))
    while results := dict(islice(stream, CHUNK)):
        read = {place: result for place, result in results.items() if isinstance(result, Encoded)}
        yield Chunk(results, read, encoder.unpack([result.rows for result in read.values()]))


def embed(sources: Sequence[Source], backbone: str, runtime: Runtime, reading: Reading) -> Embedded:
    """The pooled vectors of the images that can be read."""
    read: list[Source] = []
    errors: list[UnreadableImageError] = []
    opened = Backbone.open(backbone)
    with tempfile.TemporaryFile() as file:  # millions of vectors need not fit in memory
        for chunk in in_chunks(open_encoder(opened, runtime, reading), sources):
            read += [sources[place] for place in chunk.read]
            errors += [result for result in chunk.results.values() if isinstance(result, UnreadableImageError)]
            file.write(chunk.features.pooled.tobytes())
        file.flush()
        shape = len(read), opened.facts.size
        return Embedded(read, np.memmap(file, np.float32, "r", shape=shape) if read else np.empty(shape), errors)
