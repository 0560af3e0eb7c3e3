"""Which engine serves which device and precision."""

import ctypes
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal, Protocol, get_args
from weakref import WeakValueDictionary

from filelock import FileLock

from whyscan.arrays import Array
from whyscan.encoders.backbone import Backbone, BackboneFacts
from whyscan.encoders.features import Gather
from whyscan.errors import WhyscanError
from whyscan.progress import log
from whyscan.settings import Device, Precision, cache_folder
from whyscan.store import Store

# Part of every cache key. Raise it when the graph or its tuning changes the features.
INT8_VERSION = 1
# Raise this one when only the graph's outputs change, so that it is built again and stored features stay.
OUTPUTS_VERSION = 4
LARGEST_BATCH = 64  # a larger one is no faster, and keeps the GPU waiting for its last picture
BYTES_FOR_A_VALUE = 100  # of the tokens of one block, for all that an image holds on a GPU


class Engine(Protocol):
    def __call__(self, pixels: Array, gather: Gather) -> tuple[Array, Array]:
        """(images, 3, side, side) bytes to a packed row for each, and what is gathered of their patches."""


_LOADED: WeakValueDictionary[object, Engine] = WeakValueDictionary()


@dataclass(frozen=True)
class EngineChoice:
    """Known before anything is loaded, so that a run on cached features loads no engine."""

    device: str
    numbers: Literal["int8", "float16", "float32"]

    @classmethod
    def make(cls, device: Device, precision: Precision) -> EngineChoice:
        for name, value, kind in (("device", device, Device), ("precision", precision, Precision)):
            if value not in get_args(kind):
                raise WhyscanError(f"There is no {name} {value!r}. Choose from: {', '.join(get_args(kind))}.")
        gpus = [] if device == "cpu" else _gpus()
        if device not in ("auto", "cpu", *gpus):
            raise WhyscanError(f"PyTorch finds no {device} device on this computer. Use --device cpu.")
        chosen = device if device != "auto" else next(iter(gpus), "cpu")
        if precision == "float" or chosen == "mps":
            return cls(chosen, "float32")
        return cls(chosen, "int8" if chosen == "cpu" else "float16")

    @property
    def int8(self) -> bool:
        return self.numbers == "int8"

    @property
    def key(self) -> str:
        return f"int8-{INT8_VERSION}" if self.int8 else f"{self.numbers}-{self.device}"

    def batch(self, facts: BackboneFacts) -> int:
        """On CUDA, two batches take up to half of the memory that is free."""
        if self.device != "cuda":
            return 1 if self.int8 else 8 if self.device == "cpu" else 32
        import torch

        each = BYTES_FOR_A_VALUE * facts.width * (facts.preprocessing.side // 14) ** 2
        return max(1, min(LARGEST_BATCH, torch.cuda.mem_get_info()[0] // (4 * each)))

    def load(self, backbone: Backbone, *, upper: bool = True) -> Engine:
        """Without `upper`, it stops after the lower layers. All who need the same one at a time share it."""
        way = self, backbone.key, upper, cache_folder()
        return _LOADED.get(way) or _LOADED.setdefault(way, self._load(backbone, upper))

    def _load(self, backbone: Backbone, upper: bool) -> Engine:
        if self.int8:
            if all(graphs := _int8_graphs(backbone, 1 + upper)):
                from whyscan.encoders.int8_session import Int8Engine

                return Int8Engine(backbone.facts, *graphs)
            log.warning("%s runs in float, which is slower: in int8 its answers would change.", backbone.name)
        from whyscan.encoders.torch_engine import TorchEngine

        return TorchEngine(backbone, self.device, half=self.numbers == "float16", upper=upper)


def _gpus() -> list[str]:
    """Importing PyTorch takes a second or two, so it is asked only if there can be a GPU."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if not (apple or _has_nvidia_driver() or "rocm" in version("torch")):
        return []
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = []
    for name in filter(found.get, found):
        try:
            torch.ones(1, device=name).add(1).item()
            usable.append(name)
        except RuntimeError as error:  # a card that is too old for this PyTorch, or full
            log.warning("The %s device is not used: %s", name, str(error).partition("\n")[0])
    return usable


def _has_nvidia_driver() -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    return False


def _int8_graphs(backbone: Backbone, number: int) -> list[bytes]:
    """The first so many. They are built once. Empty entries record that this backbone does not survive int8."""
    store, keys = Store("engines"), [f"{INT8_VERSION}/{OUTPUTS_VERSION}/{backbone.key}/{part}" for part in range(2)]

    def stored() -> list[bytes]:
        graphs = [graph for key in keys[:number] if (graph := store.get(key)) is not None]
        return graphs if len(graphs) == number else []

    if graphs := stored():
        return graphs
    with FileLock(store.folder / "building.lock"):
        if not (graphs := stored()):
            from whyscan.encoders.int8_build import build_graphs

            for key, graph in zip(keys, graphs := build_graphs(backbone) or [b"", b""], strict=True):
                store.put(key, graph)
    return graphs[:number]
