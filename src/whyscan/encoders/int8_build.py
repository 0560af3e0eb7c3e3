"""Building the int8 engine for a backbone, and proving it against the float reference."""

from collections import defaultdict
from typing import Any

import numpy as np

from whyscan.arrays import Array, unit
from whyscan.encoders.backbone import Backbone, BackboneFacts
from whyscan.encoders.features import Features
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


def build_graph(backbone: Backbone) -> bytes | None:
    """The fastest graph that keeps the float answers on the checking images, or None if none does."""
    model, facts = load_model(backbone.folder), backbone.facts
    if model.config.vision_config.hidden_act not in ACTIVATIONS:
        return None
    tuning, checking = tuning_images(), checking_images()
    pixels = np.stack([facts.preprocessing(picture) for picture in tuning + checking])
    reference, seen = _observe(model, facts, pixels, len(tuning))
    for recipe in RECIPES:
        graph = write_tower(model, facts, seen, recipe)
        rows = Int8Engine(graph)(pixels[len(tuning) :])[0]
        if _agreement(rows, reference[len(tuning) :], facts) >= LEAST_COSINE:
            return graph
    return None


def _observe(model: Any, facts: BackboneFacts, pixels: Array, tuning: int) -> tuple[Array, dict[Any, Inputs]]:
    """Float features of all images, and the layers' inputs on the first `tuning` of them."""
    summaries: dict[Any, list[Array]] = defaultdict(list)

    def note(layer: Any, given: tuple[Any, ...]) -> None:
        tokens = given[0][0].numpy()
        summaries[layer].append(np.stack([tokens.min(axis=0), tokens.mean(axis=0), tokens.max(axis=0)]))

    for layer in observed_layers(model):
        layer.register_forward_pre_hook(note)
    engine = TorchEngine(model, facts)
    rows = [engine(image[None])[0] for image in track(pixels, "Building the int8 engine (once for each backbone)")]
    seen = {}
    for layer, summary in summaries.items():
        low, means, high = np.stack(summary[:tuning], axis=1)
        mean = means.mean(axis=0)
        seen[layer] = Inputs(mean, np.maximum(high.max(axis=0) - mean, mean - low.min(axis=0)))
    return np.concatenate(rows), seen


def _agreement(rows: Array, reference: Array, facts: BackboneFacts) -> float:
    """The mean cosine of the part that agrees least: the pooled vector or a layer."""
    ours, theirs = (Features.unpack(packed, facts.size, facts.width) for packed in (rows, reference))
    layers = (unit(ours.layers) * unit(theirs.layers)).sum(axis=2).mean(axis=0)
    return float(np.append(layers, (ours.pooled * theirs.pooled).sum(axis=1).mean()).min())
