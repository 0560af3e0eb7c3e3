"""A SigLIP or CLIP vision tower in plain PyTorch. It needs neither transformers nor the text tower's weights."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from whyscan.encoders.backbone import Backbone
from whyscan.encoders.download import weight_files

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu_pytorch_tanh": partial(functional.gelu, approximate="tanh"),
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "gelu": functional.gelu,
    "quick_gelu": lambda x: x * torch.sigmoid(1.702 * x),
}


class TorchTower:
    """Products are in `dtype`. The norms and the sum over the blocks, where a few values are large, are in float32."""

    def __init__(self, backbone: Backbone, device: str, dtype: torch.dtype) -> None:
        self.facts, self.dtype = backbone.facts, dtype
        self.weights = {
            name.removeprefix("vision_model."): values.to(device, torch.float32 if "norm" in name else dtype)
            for file in weight_files(backbone.folder)
            for name, values in _mapped(file).items()
            if name.startswith(("vision_model.", "visual_projection."))
        }
        self.activation = _activation(self.facts.blocks.activation)

    def blocks(self, pixels: Tensor) -> Iterator[Tensor]:
        """(images, tokens, width) after each block, for normalized pixels. A block runs when it is asked for."""
        x = self._embedded(pixels)
        for block in (f"encoder.layers.{index}" for index in range(self.facts.layers[-1])):
            normed = self._norm(f"{block}.layer_norm1", x).to(self.dtype)
            parts = (self._linear(f"{block}.self_attn.{part}_proj", normed) for part in "qkv")
            x = x + self._linear(f"{block}.self_attn.out_proj", self._attention(*parts))
            x = x + self._mlp(f"{block}.mlp", self._norm(f"{block}.layer_norm2", x))
            yield x

    def pooled(self, x: Tensor) -> Tensor:
        """(images, size), of unit length, from the last block's tokens."""
        if self.facts.family == "clip":
            return functional.normalize(
                self._linear("visual_projection", self._norm("post_layernorm", x[:, 0])).float()
            )
        x = self._norm("post_layernorm", x).to(self.dtype)
        inputs = self.weights["head.probe"].expand(len(x), -1, -1), x, x
        weights, biases = (self.weights[f"head.attention.in_proj_{part}"].chunk(3) for part in ("weight", "bias"))
        x = self._linear(
            "head.attention.out_proj", self._attention(*map(functional.linear, inputs, weights, biases, strict=True))
        )
        return functional.normalize((x.float() + self._mlp("head.mlp", self._norm("head.layernorm", x)))[:, 0])

    def _embedded(self, pixels: Tensor) -> Tensor:
        """The patches as one product: a GPU's convolution would round float32 to 10 bits."""
        kernel, bias = self._parameters("embeddings.patch_embedding")
        side = kernel.shape[-1]
        patches = pixels.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
        x = functional.linear(patches.to(self.dtype), kernel.flatten(1), bias).float()
        places = self.weights["embeddings.position_embedding.weight"]
        if self.facts.family != "clip":
            return x + places
        token = self.weights["embeddings.class_embedding"].expand(len(x), 1, -1)
        return self._norm("pre_layrnorm", torch.cat([token, x], dim=1) + places)

    def _attention(self, *parts: Tensor) -> Tensor:
        query, key, value = (torch.unflatten(part, 2, (self.facts.blocks.heads, -1)).transpose(1, 2) for part in parts)
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def _mlp(self, name: str, x: Tensor) -> Tensor:
        return self._linear(f"{name}.fc2", self.activation(self._linear(f"{name}.fc1", x)))

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x.to(self.dtype), *self._parameters(name))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x.float(), x.shape[-1:], *self._parameters(name), self.facts.blocks.epsilon)

    def _parameters(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")


def _mapped(file: Path) -> dict[str, Tensor]:
    return load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)


def _activation(name: str) -> Callable[[Tensor], Tensor]:
    if name in ACTIVATIONS:
        return ACTIVATIONS[name]
    from transformers.activations import get_activation

    return get_activation(name)
