"""Prompts to features, each distinct prompt once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whyscan.arrays import Array, unit
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.pretrained import load_model, load_tokenizer
from whyscan.progress import log, track
from whyscan.store import Store

BATCH = 16


class TextEncoder:
    """Always in float on the CPU, so that a prompt has the same features under every engine."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self._store = Store("prompts")
        self._known: dict[str, Array] = {}
        self._warned = False

    def __call__(self, prompts: Sequence[str]) -> Array:
        """(prompts, size), of unit length. The text tower is loaded only for a prompt that is new."""
        new = [prompt for prompt in dict.fromkeys(prompts) if not self._recall(prompt)]
        for start in track(range(0, len(new), BATCH), "Encoding prompts"):
            batch = new[start : start + BATCH]
            for prompt, vector in zip(batch, self._encode(batch), strict=True):
                self._known[prompt] = vector
                self._store.put(self._key(prompt), vector.astype("<f4").tobytes())
        vectors = np.array([self._known[prompt] for prompt in prompts], np.float32)
        return vectors.reshape(len(prompts), self.backbone.facts.size)

    def _recall(self, prompt: str) -> bool:
        if prompt not in self._known and (data := self._store.get(self._key(prompt))):
            self._known[prompt] = np.frombuffer(data, "<f4")
        return prompt in self._known

    def _key(self, prompt: str) -> str:
        return f"1/{self.backbone.facts.fingerprint}/{prompt}"

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        return load_model(self.backbone.folder), load_tokenizer(self.backbone.folder)

    def _encode(self, prompts: list[str]) -> Array:
        model, tokenizer = self._parts
        length = model.config.text_config.max_position_embeddings
        prompts = [prompt.lower() for prompt in prompts]
        if not self._warned and max(map(len, tokenizer(prompts, verbose=False)["input_ids"])) > length:
            self._warned = True
            log.warning("The backbone reads %d tokens of a prompt, and some are longer. Use fewer words.", length)
        tokens = tokenizer(prompts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        # SigLIP was trained on padded text without a mask. CLIP's attention is causal, so it needs none.
        return unit(model.get_text_features(input_ids=tokens["input_ids"]).pooler_output.numpy())
