"""Images to features: from the cache where they are there, else through the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import Engine, EngineChoice
from whyscan.encoders.features import GRID, Features
from whyscan.encoders.look import Look, Sight
from whyscan.errors import UnreadableImageError
from whyscan.images.read import READER_VERSION, Content, Slice, Source, fetch
from whyscan.images.reading import AS_SAVED, Reading
from whyscan.images.views import WHOLE, View
from whyscan.parallel import in_threads
from whyscan.progress import track
from whyscan.settings import Runtime
from whyscan.store import Store

LOWER_LAYERS = 3  # of those that are kept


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
        self, backbone: Backbone, choice: EngineChoice, reading: Reading = AS_SAVED, *, cache: bool = True
    ) -> None:
        self.backbone, self.choice, self.reading = backbone, choice, reading
        self._store = Store("features") if cache else None
        self._prefix = f"{READER_VERSION}/{backbone.key}/{choice.key}" + f"/regions-{GRID}" * choice.regions
        self._regions = GRID**2 * choice.regions
        self._row_length = backbone.facts.size + (len(backbone.facts.layers) + self._regions) * backbone.facts.width
        self._engine: Engine | None = None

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
        for job in track(chain(first, jobs), "Encoding images", len(sources)):
            yield job.error or Encoded(job.slice, np.stack([job.rows[view] for view in views]))

    def look(self, source: Source) -> Look:
        """It goes through the engine, since the cache holds no patches."""
        return self._look(fetch(source, self.reading))

    def patches(self, sources: Sequence[Source]) -> list[Array]:
        """Those of `look`, in half precision, for the few training images that heat maps are compared with."""

        def stored(content: Content) -> bytes | None:
            return self._store.get(f"{self._prefix}/{content.key}/patches") if self._store else None

        def make(job: Content | bytes) -> Array:
            if isinstance(job, Content):
                key, job = f"{self._prefix}/{job.key}/patches", self._look(job).patches.astype("<f2").tobytes()
                if self._store:
                    self._store.put(key, job)
            layers = min(LOWER_LAYERS, len(self.backbone.facts.layers))
            return np.frombuffer(job, "<f2").reshape(layers, -1, self.backbone.facts.width).astype(np.float32)

        def jobs() -> Iterator[Content | bytes]:
            for content in (fetch(source, self.reading) for source in sources):
                if not (data := stored(content)):
                    self._loaded()
                yield data or content

        return list(track(in_threads(make, jobs()), "Preparing heat maps", len(sources)))

    def unpack(self, rows: Array | Sequence[Array]) -> Features:
        """From each image's packed rows."""
        packed = np.asarray(rows, np.float32).reshape(-1, self._row_length)
        return Features.unpack(packed, self.backbone.facts.size, self.backbone.facts.width, self._regions)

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
        row, patches = self._loaded().with_patches(prepare.normalized(sight.pixels))
        return Look(**vars(sight), features=self.unpack(row), patches=patches[:LOWER_LAYERS])

    def _look_up(self, source: Source, views: Sequence[View]) -> _Job:
        try:
            content = fetch(source, self.reading)
        except UnreadableImageError as error:
            return _Job("", {}, error=error)
        key = f"{self._prefix}/{content.key}"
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
            rows = self._loaded()(np.stack([pixels for _, _, pixels in wanted]))
            for (job, view, _), row in zip(wanted, rows, strict=True):
                job.rows[view] = row
                if self._store:
                    self._store.put(f"{job.key}/{view.key}", row.astype("<f4").tobytes())
        return jobs


def open_encoder(backbone: Backbone, runtime: Runtime, reading: Reading, *, regions: bool = False) -> ImageEncoder:
    choice = EngineChoice.make(runtime.device, runtime.precision, regions=regions)
    return ImageEncoder(backbone, choice, reading, cache=runtime.cache)
