"""BERT's forward pass on saved weights. Importing transformers for it would take most of the time of `whyscan ask`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from whyscan.arrays import Weights


def is_plain_bert(settings: dict[str, Any]) -> bool:
    kind = settings.get("model_type"), settings.get("hidden_act"), settings.get("position_embedding_type", "absolute")
    return kind == ("bert", "gelu", "absolute") and not settings.get("is_decoder")


class Bert:
    def __init__(self, settings: dict[str, Any], weights: Weights) -> None:
        self.settings = settings
        self.weights = {name: torch.from_numpy(values).float() for name, values in weights.items()}

    def __call__(self, numbers: Tensor, real: Tensor) -> Tensor:
        """(texts, length) twice, to (texts, length, width)."""
        words, places, types = (
            self.weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        x = self._norm("embeddings", words[numbers] + types[0] + places[: numbers.shape[1]])
        for block in (f"encoder.layer.{n}" for n in range(self.settings["num_hidden_layers"])):
            parts = (self._linear(f"{block}.attention.self.{name}", x) for name in ("query", "key", "value"))
            query, key, value = (
                torch.unflatten(part, 2, (self.settings["num_attention_heads"], -1)).transpose(1, 2) for part in parts
            )
            mixed = scaled_dot_product_attention(query, key, value, real[:, None, None]).transpose(1, 2).flatten(2)
            x = self._norm(f"{block}.attention.output", x + self._linear(f"{block}.attention.output.dense", mixed))
            hidden = gelu(self._linear(f"{block}.intermediate.dense", x))
            x = self._norm(f"{block}.output", x + self._linear(f"{block}.output.dense", hidden))
        return x

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        gain, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return layer_norm(x, gain.shape, gain, bias, self.settings["layer_norm_eps"])
