"""Images to features: from the cache where they are there, else through the engine."""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

import numpy as np
from PIL import Image

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import Engine, EngineChoice
from whyscan.encoders.features import LOWER_LAYERS, Features, all_patches
from whyscan.encoders.look import Look, Sight
from whyscan.encoders.summaries import Summary, Textures
from whyscan.encoders.textures import stored_basis
from whyscan.errors import UnreadableImageError
from whyscan.images.read import READER_VERSION, Content, Slice, Source, fetch
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.images.views import WHOLE, View
from whyscan.parallel import cores, in_threads, numpy_on_one_thread
from whyscan.progress import track
from whyscan.store import Store

LOWER = "/lower"  # ends the key of a row without the upper layers
MOST_IN_A_BATCH = 64  # images, with those that the cache has


@dataclass(frozen=True)
class Encoded:
    """One image: which slice it is of a volume, and a packed row of features for each view."""

    slice: Slice | None
    rows: Array


@dataclass
class _Job:
    """One image on its way."""

    key: str
    rows: dict[View, Array]
    slice: Slice | None = None
    pixels: dict[View, Array] = field(default_factory=dict)
    """Of the views that have no row yet."""
    error: UnreadableImageError | None = None


class ImageEncoder:
    def __init__(
        self,
        backbone: Backbone,
        choice: EngineChoice,
        reading: Reading = AS_SAVED,
        *,
        cache: bool = True,
        summary: Summary | None = None,
        upper: bool = True,
    ) -> None:
        """By default the summary is textures, under this computer's basis. `upper` is whether to run every block."""
        self.backbone, self.choice, self.reading, self.upper = backbone, choice, reading, upper
        self._store = Store("features") if cache else None
        self._engine: Engine | None = None
        self._loading = threading.Lock()
        self.summary = summary or Textures(stored_basis(f"{backbone.key}/{choice.key}", self._patches_of))
        self.key = f"{READER_VERSION}/{backbone.key}/{choice.key}/{self.summary.key}"
        self._means_length = backbone.facts.size + len(backbone.facts.layers) * backbone.facts.width
        self._row_length = self._means_length + math.prod(self.summary.shape)

    def encode(self, sources: Sequence[Source], views: Sequence[View] = WHOLE) -> Features:
        """The first image's views, then the second's, and so on. An unreadable image is an error."""
        rows = np.empty((len(sources), len(views), self._row_length), np.float32)
        for index, result in enumerate(self.stream(sources, views)):
            if isinstance(result, UnreadableImageError):
                raise result
            rows[index] = result.rows
        return self.unpack(rows)

    def stream(
        self, sources: Sequence[Source], views: Sequence[View] = WHOLE
    ) -> Iterator[Encoded | UnreadableImageError]:
        """A result for each source, in order, as soon as it is ready."""
        results = self.results(sources, views)
        first = list(islice(results, 1))  # outside the bar, whose time left would count the engine's build
        yield from track(chain(first, results), "Encoding images", len(sources))

    def results(self, sources: Sequence[Source], views: Sequence[View]) -> Iterator[Encoded | UnreadableImageError]:
        """`stream`, without its bar. Some threads read and decode, while others run the engine."""
        with numpy_on_one_thread():
            jobs = in_threads(lambda source: self._read(source, views), sources)
            for job in chain.from_iterable(in_threads(self._finish, self._batches(jobs))):
                yield job.error or Encoded(job.slice, np.stack([job.rows[view] for view in views]))

    def seconds_for(self, wanted: Iterable[tuple[Source, Sequence[View]]]) -> float:
        """How long the views that are not in the cache will take, by a short trial of the engine."""
        missing = sum(len(views) - len(self._stored(fetch(source, self.reading), views)) for source, views in wanted)
        if not missing:
            return 0
        side = self.backbone.facts.preprocessing.side
        batches = [np.zeros((self._batch, 3, side, side), np.uint8)] * (cores() if self.choice.int8 else 1)
        self._loaded()
        for _ in range(2):  # the first warms it up
            start = time.perf_counter()
            with numpy_on_one_thread():
                list(in_threads(self._run, batches))
        return missing * (time.perf_counter() - start) / (len(batches) * self._batch)

    def pixels(self, sources: Sequence[Source], views: Sequence[View] = WHOLE) -> Array:
        """What `encode` gives the engine, row by row, in bytes."""
        prepare = self.backbone.facts.preprocessing

        def read(source: Source) -> list[Array]:
            picture = (content := fetch(source, self.reading)).picture(at_least=prepare.decoded_side)
            return [prepare.resized(view.of(picture, content.digest)) for view in views]

        return np.array([row for rows in track(in_threads(read, sources), "Reading", len(sources)) for row in rows])

    def look(self, source: Source) -> Look:
        """It goes through the engine, since the cache holds no patches."""
        with numpy_on_one_thread():
            return self._look(fetch(source, self.reading))

    def patches(self, sources: Sequence[Source]) -> list[Array]:
        """Those of `look`, in half precision, for the few training images that heat maps are compared with."""

        def stored(content: Content) -> bytes | None:
            return self._store.get(f"{self.key}/{content.key}/patches") if self._store else None

        def make(job: Content | bytes) -> Array:
            if isinstance(job, Content):
                key, job = f"{self.key}/{job.key}/patches", self._look(job).patches.astype("<f2").tobytes()
                if self._store:
                    self._store.put(key, job)
            layers = min(LOWER_LAYERS, len(self.backbone.facts.layers))
            return np.frombuffer(job, "<f2").reshape(layers, -1, self.backbone.facts.width).astype(np.float32)

        def jobs() -> Iterator[Content | bytes]:
            for content in (fetch(source, self.reading) for source in sources):
                if not (data := stored(content)):
                    self._loaded()
                yield data or content

        with numpy_on_one_thread():
            return list(track(in_threads(make, jobs()), "Preparing heat maps", len(sources)))

    def unpack(self, rows: Array | Sequence[Array]) -> Features:
        """From each image's packed rows."""
        packed = np.asarray(rows, np.float32).reshape(-1, self._row_length)
        means, rest = np.hsplit(packed, [self._means_length])
        features = Features.unpack(means, self.backbone.facts.size, self.backbone.facts.width)
        return self.summary.into(features, rest.reshape(len(rest), *self.summary.shape))

    @cached_property
    def _batch(self) -> int:
        return self.choice.batch(self.backbone.facts)

    def _batches(self, jobs: Iterable[_Job]) -> Iterator[list[_Job]]:
        """Runs on the caller's thread, where Ctrl-C can stop the engine's build."""
        batch, waiting = [], 0
        for job in jobs:
            batch.append(job)
            if job.pixels:
                self._loaded()
                waiting += len(job.pixels)
            if len(batch) >= MOST_IN_A_BATCH or (waiting and waiting >= self._batch):
                yield batch
                batch, waiting = [], 0
        yield batch

    def _loaded(self) -> Engine:
        with self._loading:
            self._engine = self._engine or self.choice.load(self.backbone, upper=self.upper)
            return self._engine

    def _look(self, content: Content) -> Look:
        sight = Sight.of(content, self.backbone.facts.preprocessing)
        means, patches = self._loaded()(sight.pixels[None].copy(), all_patches)
        features = self.unpack(self._rows(means, self.summary.gather(patches, "cpu")))
        return Look(**vars(sight), features=features, patches=patches[0])

    def _run(self, pixels: Array) -> Array:
        return self._rows(*self._loaded()(pixels, self.summary.gather))

    def _rows(self, means: Array, gathered: Array) -> Array:
        return np.hstack([means, self.summary.finish(gathered).reshape(len(means), -1)])

    def _patches_of(self, picture: Image.Image) -> Array:
        return self._loaded()(self.backbone.facts.preprocessing.resized(picture)[None].copy(), all_patches)[1][0]

    def _stored(self, content: Content, views: Sequence[View]) -> dict[View, Array]:
        """A row of all layers serves every model."""
        if not (store := self._store):
            return {}
        keys = {view: f"{self.key}/{content.key}/{view.key}" for view in views}
        found = {view: store.get(key) or (not self.upper and store.get(key + LOWER)) for view, key in keys.items()}
        return {view: np.frombuffer(data, "<f4") for view, data in found.items() if data}

    def _read(self, source: Source, views: Sequence[View]) -> _Job:
        prepare = self.backbone.facts.preprocessing
        try:
            content = fetch(source, self.reading)
            job = _Job(f"{self.key}/{content.key}", self._stored(content, views), content.slice)
            if missing := [view for view in views if view not in job.rows]:
                picture = content.picture(at_least=prepare.decoded_side)
                job.pixels = {view: prepare.resized(view.of(picture, content.digest)) for view in missing}
        except UnreadableImageError as error:
            return _Job("", {}, error=error.kept())
        return job

    def _finish(self, jobs: list[_Job]) -> list[_Job]:
        if wanted := [(job, view) for job in jobs for view in job.pixels]:
            rows = self._run(np.stack([job.pixels.pop(view) for job, view in wanted]))
            for (job, view), row in zip(wanted, rows, strict=True):
                job.rows[view] = row
                if self._store:
                    self._store.put(f"{job.key}/{view.key}" + LOWER * (not self.upper), row.astype("<f4").tobytes())
        return jobs
