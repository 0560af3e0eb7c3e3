"""What is kept of an image's patches besides their means: regions for questions, and textures for classes."""

import hashlib
from dataclasses import dataclass, replace
from typing import Protocol

from whyscan.arrays import Array, on
from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.features import GRID, Features, region_index, region_shares, standardized
from whyscan.encoders.textures import SPREAD, covariances, textures_of


class Summary(Protocol):
    @property
    def key(self) -> str:
        """Stands for it in a cache key."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def gather(self, patches: Array, device: str) -> Array:
        """(rows, lower layers, patches, width) to something small, on the device that holds them."""

    def finish(self, gathered: Array) -> Array:
        """(rows, *shape), in NumPy."""

    def into(self, features: Features, values: Array) -> Features: ...


@dataclass(frozen=True)
class Regions:
    facts: BackboneFacts

    @property
    def key(self) -> str:
        return f"regions-{GRID}"

    @property
    def shape(self) -> tuple[int, int]:
        return GRID**2, self.facts.width

    def gather(self, patches: Array, device: str) -> Array:
        shares = on(device, region_shares(patches.shape[2]))
        return shares @ standardized(patches[:, region_index(len(self.facts.layers))])

    def finish(self, gathered: Array) -> Array:
        return gathered

    def into(self, features: Features, values: Array) -> Features:
        return replace(features, regions=values)


@dataclass(frozen=True)
class Textures:
    basis: Array

    @property
    def key(self) -> str:
        return f"textures-{SPREAD}-{hashlib.sha256(self.basis.tobytes()).hexdigest()}"

    @property
    def shape(self) -> tuple[int, int]:
        layers, _, directions = self.basis.shape
        return layers, directions * (directions + 1) // 2

    def gather(self, patches: Array, device: str) -> Array:
        return covariances(patches, self.basis, device)

    def finish(self, gathered: Array) -> Array:
        return textures_of(gathered)

    def into(self, features: Features, values: Array) -> Features:
        return replace(features, textures=values)
