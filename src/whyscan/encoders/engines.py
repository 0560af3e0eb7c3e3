"""Which engine serves which device and precision."""

import platform
import sys
from dataclasses import dataclass
from importlib.metadata import version
from typing import Protocol, get_args

from filelock import FileLock

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.pretrained import load_model
from whyscan.errors import WhyscanError
from whyscan.progress import log
from whyscan.settings import Device, Precision
from whyscan.store import Store

# Part of every cache key. Raise it when the graph or its tuning changes the features.
INT8_VERSION = 1
# Raise this one when only the graph's outputs change, so that it is built again and stored features stay.
OUTPUTS_VERSION = 3


class Engine(Protocol):
    def __call__(self, pixels: Array) -> tuple[Array, Array]:
        """(images, 3, side, side) to a packed row for each, and its (lower layers, patches, width) tokens."""


@dataclass(frozen=True)
class EngineChoice:
    """Known before anything is loaded, so that a run on cached features loads no engine."""

    device: str
    int8: bool

    @classmethod
    def make(cls, device: Device, precision: Precision) -> "EngineChoice":
        for name, value, kind in (("device", device, Device), ("precision", precision, Precision)):
            if value not in get_args(kind):
                raise WhyscanError(f"There is no {name} {value!r}. Choose from: {', '.join(get_args(kind))}.")
        gpus = [] if device == "cpu" else _gpus()
        if device not in ("auto", "cpu", *gpus):
            raise WhyscanError(f"PyTorch finds no {device} device on this computer. Use --device cpu.")
        chosen = device if device != "auto" else next(iter(gpus), "cpu")
        return cls(chosen, int8=chosen == "cpu" and precision == "auto")

    @property
    def key(self) -> str:
        return f"int8-{INT8_VERSION}" if self.int8 else f"float32-{self.device}"

    @property
    def batch(self) -> int:
        return 1 if self.int8 else 8 if self.device == "cpu" else 32

    def load(self, backbone: Backbone) -> Engine:
        if self.int8:
            if graph := _int8_graph(backbone):
                from whyscan.encoders.int8_session import Int8Engine

                return Int8Engine(graph)
            log.warning("%s runs in float, which is slower: in int8 its answers would change.", backbone.name)
        from whyscan.encoders.torch_engine import TorchEngine

        return TorchEngine(load_model(backbone.folder), backbone.facts, self.device)


def _gpus() -> list[str]:
    """Importing PyTorch takes a second or two, so it is asked only if its build can have a GPU."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if version("torch").endswith("+cpu") and not apple:
        return []
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, available in found.items() if available]


def _int8_graph(backbone: Backbone) -> bytes:
    """Built once. An empty entry records that this backbone does not survive int8."""
    store, key = Store("engines"), f"{INT8_VERSION}/{OUTPUTS_VERSION}/{backbone.key}"
    if (graph := store.get(key)) is None:
        with FileLock(store.folder / f"{store.path(key).name}.lock"):
            if (graph := store.get(key)) is None:
                from whyscan.encoders.int8_build import build_graph

                graph = build_graph(backbone) or b""
                store.put(key, graph)
    return graph
