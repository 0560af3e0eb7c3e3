"""Images to features: from the cache where they are there, else through the engine."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from PIL import Image

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import Engine, EngineChoice
from whyscan.encoders.features import LOWER_LAYERS, Features
from whyscan.encoders.look import Look, Sight
from whyscan.encoders.summaries import Summary, Textures
from whyscan.encoders.textures import stored_basis
from whyscan.errors import UnreadableImageError
from whyscan.images.read import READER_VERSION, Content, Slice, Source, fetch
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.images.views import WHOLE, View
from whyscan.parallel import cores, in_threads, numpy_on_one_thread
from whyscan.progress import track
from whyscan.settings import Runtime
from whyscan.store import Store


@dataclass(frozen=True)
class Encoded:
    """One image: which slice it is of a volume, and a packed row of features for each view."""

    slice: Slice | None
    rows: Array


@dataclass
class _Job:
    """One image on its way. It holds no file content once all its views have a row."""

    key: str
    rows: dict[View, Array]
    slice: Slice | None = None
    content: Content | None = None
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
    ) -> None:
        """By default the summary is textures, under this computer's basis."""
        self.backbone, self.choice, self.reading = backbone, choice, reading
        self._store = Store("features") if cache else None
        self._engine: Engine | None = None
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
        batches = in_threads(lambda jobs: self._finish(jobs, views), self._batches(sources, views))
        jobs = chain.from_iterable(batches)
        first = list(islice(jobs, 1))  # outside the bar, whose time left would count the engine's build
        with numpy_on_one_thread():
            for job in track(chain(first, jobs), "Encoding images", len(sources)):
                yield job.error or Encoded(job.slice, np.stack([job.rows[view] for view in views]))

    def seconds_for(self, wanted: Iterable[tuple[Source, Sequence[View]]]) -> float:
        """How long the views that are not in the cache will take, by a short trial of the engine."""
        missing = sum(len(views) - len(self._look_up(source, views).rows) for source, views in wanted)
        if not missing:
            return 0
        side = self.backbone.facts.preprocessing.side
        batches = [np.zeros((self.choice.batch, 3, side, side), np.float32)] * (cores() if self.choice.int8 else 1)
        self._loaded()
        for _ in range(2):  # the first warms it up
            start = time.perf_counter()
            with numpy_on_one_thread():
                list(in_threads(self._run, batches))
        return missing * (time.perf_counter() - start) / (len(batches) * self.choice.batch)

    def pixels(self, sources: Sequence[Source], views: Sequence[View] = WHOLE) -> Array:
        """What `encode` gives the engine, row by row, in bytes."""
        prepare = self.backbone.facts.preprocessing

        def read(source: Source) -> list[Array]:
            picture = (content := fetch(source, self.reading)).picture(at_least=prepare.decoded_side)
            return [prepare.resized(view.of(picture, content.digest)) for view in views]

        return np.array([row for rows in track(in_threads(read, sources), "Reading", len(sources)) for row in rows])

    def look(self, source: Source) -> Look:
        """It goes through the engine, since the cache holds no patches."""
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

    def _batches(self, sources: Sequence[Source], views: Sequence[View]) -> Iterator[list[_Job]]:
        """Runs on the caller's thread, where Ctrl-C can stop the engine's build."""
        size = max(1, self.choice.batch // len(views))
        for start in range(0, len(sources), size):
            jobs = [self._look_up(source, views) for source in sources[start : start + size]]
            if any(job.content for job in jobs):
                self._loaded()
            yield jobs

    def _loaded(self) -> Engine:
        self._engine = self._engine or self.choice.load(self.backbone)
        return self._engine

    def _look(self, content: Content) -> Look:
        sight = Sight.of(content, prepare := self.backbone.facts.preprocessing)
        rows, patches = self._run(prepare.normalized(sight.pixels)[None])
        return Look(**vars(sight), features=self.unpack(rows), patches=patches[0])

    def _run(self, pixels: Array) -> tuple[Array, Array]:
        means, patches = self._loaded()(pixels)
        return np.hstack([means, self.summary.of(patches).reshape(len(means), -1)]), patches

    def _patches_of(self, picture: Image.Image) -> Array:
        return self._loaded()(self.backbone.facts.preprocessing(picture)[None])[1][0]

    def _look_up(self, source: Source, views: Sequence[View]) -> _Job:
        try:
            content = fetch(source, self.reading)
        except UnreadableImageError as error:
            return _Job("", {}, error=error)
        key = f"{self.key}/{content.key}"
        stored = {view: self._store.get(f"{key}/{view.key}") for view in views} if self._store else {}
        rows = {view: np.frombuffer(data, "<f4") for view, data in stored.items() if data}
        return _Job(key, rows, content.slice, content if len(rows) < len(views) else None)

    def _finish(self, jobs: list[_Job], views: Sequence[View]) -> list[_Job]:
        wanted: list[tuple[_Job, View, Array]] = []
        prepare = self.backbone.facts.preprocessing
        for job in jobs:
            content, job.content = job.content, None
            if content is None:
                continue
            try:
                picture = content.picture(at_least=prepare.decoded_side)
            except UnreadableImageError as error:
                job.error = error.kept()
                continue
            wanted += [(job, view, prepare(view.of(picture, content.digest))) for view in views if view not in job.rows]
        if wanted:
            rows, _ = self._run(np.stack([pixels for _, _, pixels in wanted]))
            for (job, view, _), row in zip(wanted, rows, strict=True):
                job.rows[view] = row
                if self._store:
                    self._store.put(f"{job.key}/{view.key}", row.astype("<f4").tobytes())
        return jobs


def open_encoder(
    backbone: Backbone, runtime: Runtime, reading: Reading, summary: Summary | None = None
) -> ImageEncoder:
    choice = EngineChoice.make(runtime.device, runtime.precision)
    return ImageEncoder(backbone, choice, reading, cache=runtime.cache, summary=summary)
