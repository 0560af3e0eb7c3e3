"""What is kept of an image's patches besides their means: regions for questions, and textures for classes."""

import hashlib
from dataclasses import dataclass, replace
from typing import Protocol

from whyscan.arrays import Array
from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.features import GRID, Features, region_index, region_shares, standardized
from whyscan.encoders.textures import SPREAD, textures_of


class Summary(Protocol):
    @property
    def key(self) -> str:
        """Stands for it in a cache key."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def of(self, patches: Array) -> Array:
        """(rows, lower layers, patches, width) to (rows, *shape)."""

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

    def of(self, patches: Array) -> Array:
        return region_shares(patches.shape[2]) @ standardized(patches[:, region_index(len(self.facts.layers))])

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

    def of(self, patches: Array) -> Array:
        return textures_of(patches, self.basis)

    def into(self, features: Features, values: Array) -> Features:
        return replace(features, textures=values)
