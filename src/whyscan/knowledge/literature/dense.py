"""How near in meaning a text is to a query, by a dense encoder. Each text is encoded once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.download import RETRIEVER, locate, stamp
from whyscan.encoders.pretrained import load_model, load_tokenizer
from whyscan.encoders.sentences import TextModel
from whyscan.store import Store

MEDCPT = "ncbi/MedCPT-Query-Encoder,ncbi/MedCPT-Article-Encoder"
QUERY_TOKENS, ARTICLE_TOKENS = 64, 512  # as MedCPT was trained


class Dense:
    """One name is a sentence encoder, compared by cosine.

    Two, with a comma, are a query and an article encoder like MedCPT's: the class token, and the inner product.
    """

    def __init__(self, name: str) -> None:
        first, _, second = (MEDCPT if name.lower() in ("medcpt", "ncbi/medcpt") else name).partition(",")
        self._queries = _Tower(first, QUERY_TOKENS if second else None)
        self._texts = _Tower(second, ARTICLE_TOKENS) if second else self._queries

    def nearness(self, query: str, texts: Sequence[tuple[str, str]]) -> Array:
        """For each title and text."""
        return self._texts(texts) @ self._queries([(query,)])[0] if texts else np.empty(0)


class _Tower:
    def __init__(self, name: str, tokens: int | None) -> None:
        """`tokens` is the most that one of a pair reads, and None for a sentence encoder."""
        self.folder, revision = locate(name.strip(), kind=RETRIEVER)
        self.tokens = tokens
        self._store, self._key = Store("passages"), f"1/{revision or stamp(self.folder)}/{tokens}"

    def __call__(self, texts: Sequence[tuple[str, ...]]) -> Array:
        known = {text: self._store.get(f"{self._key}/{text!r}") for text in texts}
        if new := [text for text, data in known.items() if data is None]:
            for text, vector in zip(new, self._encode(new), strict=True):
                known[text] = data = vector.astype("<f4").tobytes()
                self._store.put(f"{self._key}/{text!r}", data)
        return np.array([np.frombuffer(known[text] or b"", "<f4") for text in texts])

    def _encode(self, texts: list[tuple[str, ...]]) -> Array:
        if self.tokens is None:
            return self._sentences([" ".join(parts) for parts in texts]).vectors
        model, tokenizer = self._parts
        most = min(self.tokens, model.config.max_position_embeddings)
        each = (tokenizer(*parts, truncation=True, max_length=most, return_tensors="pt") for parts in texts)
        return np.array([model(**tokens).last_hidden_state[0, 0].numpy() for tokens in each])

    @cached_property
    def _sentences(self) -> TextModel:
        return TextModel.open(str(self.folder))

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        return load_model(self.folder), load_tokenizer(self.folder)
