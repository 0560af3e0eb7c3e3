"""Building the int8 engine for a backbone, and proving it against the float reference."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch

from whyscan.arrays import Array, unit
from whyscan.encoders.backbone import Backbone, BackboneFacts
from whyscan.encoders.features import Features, all_patches
from whyscan.encoders.fixed_images import checking_images, tuning_images
from whyscan.encoders.int8_session import Int8Engine
from whyscan.encoders.int8_tower import ACTIVATIONS, StaysFloat, observed_layers, write_tower
from whyscan.encoders.pretrained import load_model
from whyscan.encoders.quantize import Inputs
from whyscan.encoders.torch_engine import TorchEngine
from whyscan.progress import track

# The checking images lose about twice as much as scans and photographs do, so this stands for 0.995 on real data.
LEAST_COSINE = 0.99

# Fastest first. In SigLIP and SigLIP 2, rounding the first block's attention output costs more than any other layer.
RECIPES: tuple[StaysFloat, ...] = (
    lambda block, layer: block == 0 and layer == "out",
    lambda block, layer: block == 0 or layer == "out",
    lambda block, layer: block == 0 or layer in ("out", "fc2"),
)


def build_graphs(backbone: Backbone) -> list[bytes] | None:
    """The fastest that keep the float answers on the checking images, or None if none do."""
    facts = backbone.facts
    if facts.blocks.activation not in ACTIVATIONS:
        return None
    model = load_model(backbone.folder)
    seen, pixels = _observe(model, facts), np.stack(list(map(facts.preprocessing.resized, checking_images())))
    reference = TorchEngine(backbone)(pixels, all_patches)[0]
    for recipe in RECIPES:
        graphs = write_tower(model, facts, seen, recipe)
        if _agreement(Int8Engine(facts, *graphs)(pixels, all_patches)[0], reference, facts) >= LEAST_COSINE:
            return graphs
    return None


def _observe(model: Any, facts: BackboneFacts) -> dict[Any, Inputs]:
    """The layers' inputs on the tuning images."""
    summaries: dict[Any, list[Array]] = defaultdict(list)

    def note(layer: Any, given: tuple[Any, ...]) -> None:
        tokens = given[0][0].numpy()
        summaries[layer].append(np.stack([tokens.min(axis=0), tokens.mean(axis=0), tokens.max(axis=0)]))

    for layer in observed_layers(model):
        layer.register_forward_pre_hook(note)
    for picture in track(tuning_images(), "Building the int8 engine (once for each backbone)"):
        model.vision_model(pixel_values=torch.from_numpy(facts.preprocessing(picture)[None]))
    seen = {}
    for layer, summary in summaries.items():
        low, means, high = np.stack(summary, axis=1)
        mean = means.mean(axis=0)
        seen[layer] = Inputs(mean, np.maximum(high.max(axis=0) - mean, mean - low.min(axis=0)))
    return seen


def _agreement(rows: Array, reference: Array, facts: BackboneFacts) -> float:
    """The mean cosine of the part that agrees least: the pooled vector or a layer."""
    ours, theirs = (Features.unpack(packed, facts.size, facts.width) for packed in (rows, reference))
    layers = (unit(ours.layers) * unit(theirs.layers)).sum(axis=2).mean(axis=0)
    return float(np.append(layers, (ours.pooled * theirs.pooled).sum(axis=1).mean()).min())
