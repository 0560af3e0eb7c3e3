"""A backbone: where it is, which weights it has and what it expects."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from whyscan.encoders.download import BACKBONE, Kind, locate, stamp, weight_files, without_path
from whyscan.encoders.features import LOWER_LAYERS
from whyscan.encoders.preprocess import Preprocessing
from whyscan.encoders.pretrained import load_image_processor, load_model
from whyscan.errors import WhyscanError
from whyscan.store import Store


class Blocks(BaseModel, frozen=True):
    """What the image tower's weights do not say."""

    heads: int
    activation: str
    epsilon: float


class BackboneFacts(BaseModel, frozen=True):
    """All that a run needs to know without loading the weights."""

    fingerprint: str
    """A hash of the weights, the same for a download and for a copy of it in a folder."""
    family: str
    size: int
    width: int
    layers: tuple[int, ...]
    """The blocks, counted from 1, whose mean token is kept."""
    logit_scale: float
    preprocessing: Preprocessing
    blocks: Blocks

    @property
    def lower_depth(self) -> int:
        """The blocks that give the lower layers."""
        return self.layers[:LOWER_LAYERS][-1]


@dataclass(frozen=True)
class Backbone:
    name: str
    revision: str | None
    folder: Path
    facts: BackboneFacts

    @classmethod
    def open(cls, name: str, revision: str | None = None, kind: Kind = BACKBONE) -> Backbone:
        """By hub name or folder. Its facts are read once, and again when any of its files changes."""
        folder, revision = locate(name, revision, kind)
        store, key = Store("backbones"), f"2/{stamp(folder)}"
        if stored := store.get(key):
            facts = BackboneFacts.model_validate_json(stored)
        else:
            facts = _read_facts(folder)
            store.put(key, facts.model_dump_json().encode())
        return cls(name if revision else str(folder), revision, folder, facts)

    @property
    def key(self) -> str:
        """Stands for the weights, the preprocessing and the layers in a cache key."""
        return hashlib.sha256(self.facts.model_dump_json(exclude={"logit_scale", "blocks"}).encode()).hexdigest()


class BackboneUsed(BaseModel, frozen=True):
    """What a model folder says of its backbone."""

    name: str
    revision: str | None
    """None for a folder."""
    fingerprint: str

    @classmethod
    def of(cls, backbone: Backbone) -> BackboneUsed:
        return cls(name=backbone.name, revision=backbone.revision, fingerprint=backbone.facts.fingerprint)

    @property
    def short_name(self) -> str:
        return self.name if self.revision else without_path(self.name)

    def reopen(self, moved: str | None, preprocessing: Preprocessing, model: Path) -> Backbone:
        opened = Backbone.open(moved) if moved else Backbone.open(self.name, self.revision)
        if (opened.facts.fingerprint, opened.facts.preprocessing) != (self.fingerprint, preprocessing):
            raise WhyscanError(
                f"The backbone {opened.name} is not the one that {model} was trained on: its weights or its "
                f"preprocessing differ. Give a copy of that one ({self.short_name}) with --backbone, or train again."
            )
        return opened


def chosen_layers(depth: int) -> tuple[int, ...]:
    """Five blocks from a third of the way up to the top: 4, 6, 8, 10 and 12 of 12."""
    return tuple(sorted({max(1, round(depth * sixth / 6)) for sixth in range(2, 7)}))


def fingerprint(folder: Path, kind: Kind = BACKBONE) -> str:
    whole = hashlib.sha256()
    for path in weight_files(folder, kind):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _read_facts(folder: Path) -> BackboneFacts:
    model = load_model(folder)
    vision = model.config.vision_config
    return BackboneFacts(
        fingerprint=fingerprint(folder),
        family=model.config.model_type,
        size=model.config.projection_dim if model.config.model_type == "clip" else vision.hidden_size,
        width=vision.hidden_size,
        layers=chosen_layers(vision.num_hidden_layers),
        logit_scale=float(model.logit_scale.exp()),
        preprocessing=Preprocessing.of(load_image_processor(folder), vision.image_size),
        blocks=Blocks(heads=vision.num_attention_heads, activation=vision.hidden_act, epsilon=vision.layer_norm_eps),
    )
