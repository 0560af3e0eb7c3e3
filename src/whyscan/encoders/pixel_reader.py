"""Images to small pictures, for an encoder that is fine-tuned and so has no features to cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.image_encoder import Encoded
from whyscan.encoders.preprocess import Preprocessing
from whyscan.errors import UnreadableImageError
from whyscan.images.read import Source, fetch
from whyscan.images.reading import Reading
from whyscan.parallel import in_threads
from whyscan.progress import track


@dataclass(frozen=True)
class PixelReader:
    """It stands in for an `ImageEncoder`."""

    preprocessing: Preprocessing
    reading: Reading

    def stream(self, sources: Sequence[Source]) -> Iterator[Encoded | UnreadableImageError]:
        return track(in_threads(self._read, sources), "Reading images", len(sources))

    def unpack(self, rows: Sequence[Array]) -> Array:
        """(images, 3, side, side), in bytes."""
        return np.array(rows, np.uint8)

    def _read(self, source: Source) -> Encoded | UnreadableImageError:
        try:
            content = fetch(source, self.reading)
            picture = content.picture(at_least=self.preprocessing.decoded_side)
        except UnreadableImageError as error:
            return error.kept()
        return Encoded(content.slice, self.preprocessing.resized(picture))
