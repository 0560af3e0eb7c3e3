"""Questions, answers and the graph's nodes to features, by a small text model that travels in the model folder."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    """A transformers encoder with its tokenizer."""

    def __init__(self, model: Any, tokenizer: str) -> None:
        from tokenizers import Tokenizer

        self.model, self.tokenizer_text = model.eval(), tokenizer
        self.tokenizer = Tokenizer.from_str(tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(model.config.max_position_embeddings - 2)  # RoBERTa counts from 2

    @classmethod
    def open(cls, name: str) -> "TextModel":
        """Rounded to half precision, as the model folder will hold it."""
        folder, _ = locate(name, kind=TEXT)
        return cls(load_model(folder).half().float(), load_tokenizer(folder).backend_tokenizer.to_str())

    @classmethod
    def blank(cls, description: Weights) -> "TextModel":
        return cls(blank_model(description["settings"], TEXT), to_text(description["tokenizer"]))

    @classmethod
    def unpack(cls, weights: Weights) -> "TextModel":
        restore((text := cls.blank(weights)).model, part("weights", weights))
        return text

    def describe(self) -> Weights:
        """All but the weights."""
        return {"settings": settings_of(self.model), "tokenizer": from_text(self.tokenizer_text)}

    def pack(self) -> Weights:
        halves = {name: values.astype(np.float16) for name, values in arrays_of(self.model).items()}
        return self.describe() | under("weights", halves)

    def tokenize(self, texts: Sequence[str]) -> tuple["Tensor", "Tensor"]:
        """(texts, length) twice: the tokens' numbers, and false for padding."""
        import torch

        encoded = [self.tokenizer.encode(text) for text in texts]  # its own threads would warn after each fork
        longest = max(map(len, encoded))
        for one in encoded:
            one.pad(longest, pad_id=self.model.config.pad_token_id or 0)
        return torch.tensor([one.ids for one in encoded]), torch.tensor([one.attention_mask for one in encoded]) > 0

    def __call__(self, texts: Sequence[str]) -> Sentences:
        import torch

        order = np.argsort([len(text) for text in texts], kind="stable")  # for less padding
        tokens = [np.empty(0)] * len(texts)
        for start in track(range(0, len(texts), BATCH), "Encoding text"):
            rows = order[start : start + BATCH]
            numbers, real = self.tokenize([texts[row] for row in rows])
            with torch.inference_mode():
                states = self.model(input_ids=numbers, attention_mask=real).last_hidden_state
            for row, state, kept in zip(rows, states, real, strict=True):
                tokens[row] = state[kept].numpy()
        means = np.array([each.mean(axis=0) for each in tokens], np.float32).reshape(-1, self.model.config.hidden_size)
        return Sentences(texts, unit(means), tokens)
