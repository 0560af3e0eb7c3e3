"""The backbone under PyTorch: the float reference, and the engine for GPUs."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from queue import SimpleQueue

import numpy as np
import torch

from whyscan.arrays import Array, back
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.features import LOWER_LAYERS, Gather, packed
from whyscan.encoders.torch_tower import TorchTower
from whyscan.errors import WhyscanError

LANES = 2  # batches on a GPU at once, so that one is copied while the other runs


class TorchEngine:
    def __init__(self, backbone: Backbone, device: str = "cpu", *, half: bool = False, upper: bool = True) -> None:
        self.facts, self.device, self.upper = backbone.facts, device, upper
        self.tower = TorchTower(backbone, device, torch.float16 if half else torch.float32)
        prepare = self.facts.preprocessing
        self.mean, self.std = torch.tensor([prepare.mean, prepare.std], device=device)[..., None, None]
        self._lanes: SimpleQueue[torch.cuda.Stream | None] = SimpleQueue()
        for lane in [torch.cuda.Stream() for _ in range(LANES)] if device == "cuda" else [None]:  # type: ignore[no-untyped-call]
            self._lanes.put(lane)
        if device == "cuda":
            torch.cuda.synchronize()  # the weights have arrived

    def __call__(self, pixels: Array, gather: Gather) -> tuple[Array, Array]:
        facts, given = self.facts, torch.from_numpy(pixels)
        given = given.pin_memory() if self.device == "cuda" else given
        with self._lane(), torch.inference_mode():
            blocks = self.tower.blocks((given.to(self.device, non_blocking=True) / 255 - self.mean) / self.std)
            numbered = enumerate(islice(blocks, None if self.upper else facts.lower_depth), 1)
            tokens = [x for number, x in numbered if number in facts.layers]
            layers = [x[:, int(facts.family == "clip") :] for x in tokens]
            patches = torch.stack(layers[:LOWER_LAYERS], dim=1)
            gathered = back(gather(patches.numpy() if self.device == "cpu" else patches, self.device))
            pooled = back(self.tower.pooled(tokens[-1])) if self.upper else None
            means = back(torch.cat([layer.mean(dim=1) for layer in layers], dim=1))
        if not np.isfinite(means).all() or (pooled is not None and not np.isfinite(pooled).all()):
            raise WhyscanError("The backbone gave values that are not numbers. Try --precision float.")
        return packed(pooled, means, facts.size, len(facts.layers) * facts.width), gathered

    @contextmanager
    def _lane(self) -> Iterator[None]:
        """Other threads decode meanwhile."""
        lane = self._lanes.get()
        try:
            with torch.cuda.stream(lane) if lane else nullcontext():
                yield
        except torch.OutOfMemoryError as error:
            raise WhyscanError("The GPU has run out of memory. Stop what else uses it, or use --device cpu.") from error
        finally:
            self._lanes.put(lane)
