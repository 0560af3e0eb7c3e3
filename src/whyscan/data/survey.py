"""A look at each image before any is encoded, so that a bad file is found in seconds and not after an hour."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyscan.errors import UnreadableImageError
from whyscan.images.read import READER_VERSION, Source, fetch
from whyscan.parallel import in_threads
from whyscan.progress import track
from whyscan.store import Store


@dataclass(frozen=True)
class Seen:
    """An image that can be read."""

    digest: str


def survey(sources: Sequence[Source], *, cache: bool = True) -> list[Seen | UnreadableImageError]:
    store = Store("surveys") if cache else None

    def look(source: Source) -> Seen | UnreadableImageError:
        try:
            content = fetch(source)
            key = f"{READER_VERSION}/{content.digest}"
            if store is None or store.get(key) is None:
                content.picture()
                if store:
                    store.put(key, b"")
        except UnreadableImageError as error:
            return UnreadableImageError(error.name, error.cause)  # its traceback would hold the whole file
        return Seen(content.digest)

    return list(track(in_threads(look, sources), "Reading images", len(sources)))
