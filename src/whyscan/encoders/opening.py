"""The image encoder for a runtime: in this process, or on a cluster's workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import Encoded, ImageEncoder
from whyscan.encoders.summaries import Summary
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.images.views import View
from whyscan.settings import Runtime

type Results = Iterator[Encoded | UnreadableImageError]


def open_encoder(
    backbone: Backbone, runtime: Runtime, reading: Reading, summary: Summary | None = None, *, upper: bool = True
) -> ImageEncoder:
    choice = EngineChoice.make(runtime.device, runtime.precision)
    if runtime.ray:
        return ClusterEncoder(runtime.ray, backbone, choice, reading, cache=runtime.cache, summary=summary, upper=upper)
    return ImageEncoder(backbone, choice, reading, cache=runtime.cache, summary=summary, upper=upper)


class ClusterEncoder(ImageEncoder):
    """Each worker has an `ImageEncoder` with the same settings, and its own computer's cache."""

    def __init__(self, address: str, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.address = address

    def results(self, sources: Sequence[Source], views: Sequence[View]) -> Results:
        from whyscan.cluster import spread

        if len(sources) < 2:
            return super().results(sources, views)
        settings = {"cache": self._store is not None, "summary": self.summary, "upper": self.upper}
        setup = partial(_on_a_worker, self.backbone, self.key, views, self.choice, self.reading, **settings)
        return spread(self.address, setup, sources, gpus=self.choice.device == "cuda")


def _on_a_worker(
    backbone: Backbone, key: str, views: Sequence[View], *arguments: Any, **settings: Any
) -> Callable[[Sequence[Source]], Results]:
    encoder = ImageEncoder(Backbone.open(backbone.name, backbone.revision), *arguments, **settings)
    if encoder.key != key:
        raise WhyscanError(f"{backbone.name}, or whyscan, is not the same as here. Install the same on each machine.")
    return partial(encoder.results, views=views)
