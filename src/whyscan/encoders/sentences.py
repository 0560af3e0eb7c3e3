"""Questions, answers and the graph's nodes to features, by a small text model that travels in the model folder."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from whyscan.arrays import Array, Weights, from_text, part, to_text, under, unit
from whyscan.encoders.download import TEXT, locate
from whyscan.encoders.packing import arrays_of, blank_model, restore, settings_of
from whyscan.encoders.pretrained import load_model, load_tokenizer
from whyscan.progress import track

if TYPE_CHECKING:
    from torch import Tensor

BATCH = 64


@dataclass(frozen=True)
class Sentences:
    texts: Sequence[str]
    vectors: Array
    """(texts, width): the mean token, of unit length."""
    tokens: Sequence[Array]
    """(length, width) for each text."""


class TextModel:
    """An encoder with its tokenizer. `model` is transformers' own, which is made only where it is needed."""

    def __init__(self, description: Weights, weights: Weights | None = None) -> None:
        from tokenizers import Tokenizer

        self.description, self.weights = description, weights
        self.settings = json.loads(to_text(description["settings"]))
        self.tokenizer = Tokenizer.from_str(to_text(description["tokenizer"]))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.settings["max_position_embeddings"] - 2)  # RoBERTa counts from 2

    @classmethod
    def open(cls, name: str) -> TextModel:
        """Rounded to half precision, as the model folder will hold it."""
        folder, _ = locate(name, kind=TEXT)
        model, tokenizer = load_model(folder), load_tokenizer(folder).backend_tokenizer
        return cls(
            {"settings": settings_of(model), "tokenizer": from_text(tokenizer.to_str())}, arrays_of(model.half())
        )

    @classmethod
    def unpack(cls, packed: Weights) -> TextModel:
        """Of a `description` alone, `model` has no weights yet."""
        return cls({name: packed[name] for name in ("settings", "tokenizer")}, part("weights", packed) or None)

    def pack(self) -> Weights:
        return self.description | under("weights", self.weights or {})

    @cached_property
    def model(self) -> Any:
        model = blank_model(self.description["settings"], TEXT).eval()
        if self.weights:
            restore(model, self.weights)
        return model

    @cached_property
    def _states(self) -> Callable[[Tensor, Tensor], Tensor]:
        from whyscan.encoders.bert import Bert, is_plain_bert

        if self.weights and is_plain_bert(self.settings):
            return Bert(self.settings, self.weights)
        model = self.model
        return lambda numbers, real: model(input_ids=numbers, attention_mask=real).last_hidden_state

    def tokenize(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(texts, length) twice: the tokens' numbers, and false for padding."""
        import torch

        encoded = [self.tokenizer.encode(text) for text in texts]  # its own threads would warn after each fork
        longest = max(map(len, encoded))
        for one in encoded:
            one.pad(longest, pad_id=self.settings.get("pad_token_id") or 0)
        return torch.tensor([one.ids for one in encoded]), torch.tensor([one.attention_mask for one in encoded]) > 0

    def __call__(self, texts: Sequence[str]) -> Sentences:
        import torch

        order = np.argsort([len(text) for text in texts], kind="stable")  # for less padding
        tokens, encode = [np.empty(0)] * len(texts), self._states
        for start in track(range(0, len(texts), BATCH), "Encoding text"):
            rows = order[start : start + BATCH]
            numbers, real = self.tokenize([texts[row] for row in rows.tolist()])
            with torch.inference_mode():
                states = encode(numbers, real)
            for row, state, kept in zip(rows, states, real, strict=True):
                tokens[row] = state[kept].numpy()
        means = np.array([each.mean(axis=0) for each in tokens], np.float32)
        return Sentences(texts, unit(means), tokens)
