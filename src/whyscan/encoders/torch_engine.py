"""The backbone as transformers runs it: the float reference, and the engine for GPUs."""

import threading
from typing import Any

import torch

from whyscan.arrays import Array
from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.features import LOWER_LAYERS


class TorchEngine:
    def __init__(self, model: Any, facts: BackboneFacts, device: str = "cpu") -> None:
        self.facts, self.device = facts, device
        self.tower = model.vision_model.to(device)
        self.projection = (model.visual_projection if facts.family == "clip" else torch.nn.Identity()).to(device)
        self.busy = threading.Lock()  # one batch uses the whole device, while other threads decode the next

    def __call__(self, pixels: Array) -> tuple[Array, Array]:
        first_patch = 1 if self.facts.family == "clip" else 0
        with self.busy, torch.inference_mode():
            output = self.tower(pixel_values=torch.from_numpy(pixels).to(self.device), output_hidden_states=True)
            pooled = torch.nn.functional.normalize(self.projection(output.pooler_output))
            layers = [output.hidden_states[layer][:, first_patch:] for layer in self.facts.layers]
            rows = torch.cat([pooled, *(patches.mean(1) for patches in layers)], dim=1).cpu().numpy()
            return rows, torch.stack(layers[:LOWER_LAYERS], dim=1).cpu().numpy()
