"""What another model than the backbone makes of each picture, kept by the picture's content."""

from collections.abc import Callable, Iterator, Sequence

from PIL import Image

from whyscan.images.read import READER_VERSION, Source, fetch
from whyscan.images.reading import Reading
from whyscan.progress import track
from whyscan.store import Store


def for_each_picture(
    sources: Sequence[Source],
    reading: Reading,
    side: int,
    make: Callable[[Image.Image], bytes],
    key: str | None,
    doing: str,
) -> Iterator[bytes]:
    """`make` gets an RGB picture of at least `side` pixels, where the file has them. Without a key, nothing is kept."""
    store = Store("pictures") if key else None
    for source in track(sources, doing):
        content = fetch(source, reading)
        whole = f"{READER_VERSION}/{key}/{content.key}"
        if not (store and (data := store.get(whole))):
            data = make(content.picture(at_least=side).convert("RGB"))
            if store:
                store.put(whole, data)
        yield data
