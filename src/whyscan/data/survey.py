"""A look at each image before any is encoded: whether it can be read, how it was taken, and its sketch."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from whyscan.arrays import Array
from whyscan.data.sketch import ANGLES, RINGS, sketch
from whyscan.errors import UnreadableImageError
from whyscan.images.pixels import picture_digest
from whyscan.images.read import READER_VERSION, Content, Slice, Source, fetch
from whyscan.images.reading import Reading, Window
from whyscan.images.stack import Acquisition
from whyscan.parallel import in_threads
from whyscan.progress import track
from whyscan.store import Store

# Part of each entry's key. Raise it when the sketch or the search for text changes.
SURVEY_VERSION = 1
DECODED_SIDE = 700  # enough to see burnt-in text in a large JPEG


@dataclass(frozen=True)
class Seen:
    """An image that can be read."""

    digest: str
    pixels: str
    """A hash of the picture, which another format or other tags leave the same."""
    acquisition: Acquisition
    sketch: Array
    has_text: bool | None
    """None if it was not searched for text."""
    slice: Slice | None = None


def survey(
    sources: Sequence[Source], reading: Reading, *, cache: bool = True, text: bool = False, ray: str | None = None
) -> list[Seen | UnreadableImageError]:
    """In each file's own window, so that what is seen of an image does not depend on a model."""
    work = partial(_surveyed, reading=reading, cache=cache, text=text)
    if ray and len(sources) > 1:
        from whyscan.cluster import spread

        return list(track(spread(ray, lambda: work, sources), "Reading images", len(sources)))
    return list(track(work(sources), "Reading images", len(sources)))


def safe_to_show(sources: Sequence[Source], reading: Reading, *, cache: bool) -> list[bool]:
    """For each: whether it can be read, and has no burnt-in text, which may be a name."""
    return [isinstance(seen, Seen) and not seen.has_text for seen in survey(sources, reading, cache=cache, text=True)]


def _surveyed(
    sources: Sequence[Source], reading: Reading, cache: bool, text: bool
) -> Iterator[Seen | UnreadableImageError]:
    store, unwindowed = Store("surveys") if cache else None, Reading(reading.series, reading.slice)

    def look(source: Source) -> Seen | UnreadableImageError:
        try:
            content = fetch(source, unwindowed)
            seen = _recall(store, content.digest) if store else None
            if seen is None or (text and seen.has_text is None):
                seen = _see(content, text)
                if store:
                    _keep(store, seen)
        except UnreadableImageError as error:
            return error.kept()
        return replace(seen, slice=content.slice)

    return in_threads(look, sources)


def recall(digests: Sequence[str]) -> list[Seen]:
    """Those of these images that were surveyed on this computer before."""
    store = Store("surveys")
    return [seen for digest in digests if (seen := _recall(store, digest))]


def _see(content: Content, text: bool) -> Seen:
    picture, acquisition, has_text = content.picture(DECODED_SIDE), content.acquisition(), None
    if text:
        from whyscan.data.burnt_in import has_burnt_in_text  # SciPy's filters are slow to import

        has_text = acquisition.declares_text or has_burnt_in_text(picture)
    return Seen(content.digest, picture_digest(picture), acquisition, sketch(picture), has_text)


def _keep(store: Store, seen: Seen) -> None:
    said = json.dumps([seen.pixels, seen.acquisition, seen.has_text])
    store.put(_key(seen.digest), said.encode() + b"\n" + seen.sketch.tobytes())


def _recall(store: Store, digest: str) -> Seen | None:
    if (data := store.get(_key(digest))) is None:
        return None
    said, _, rings = data.partition(b"\n")
    pixels, facts, has_text = json.loads(said)
    acquisition = Acquisition(*facts)
    acquisition = acquisition._replace(ct_window=acquisition.ct_window and Window(*acquisition.ct_window))
    return Seen(digest, pixels, acquisition, np.frombuffer(rings, np.int8).reshape(-1, RINGS, ANGLES), has_text)


def _key(digest: str) -> str:
    return f"{READER_VERSION}/{SURVEY_VERSION}/{digest}"
