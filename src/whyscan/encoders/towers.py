"""The backbone's two towers in PyTorch, for methods that learn through them."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

from whyscan.arrays import Array, Weights
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.pretrained import load_model, load_tokenizer
from whyscan.errors import WhyscanError

if TYPE_CHECKING:
    from torch import Tensor

TOKENS_AT_ONCE = 3200  # about 2 GB of activations for the default backbone
DEEP_SHARE = 2 / 3  # of the text blocks come before `deep`: 8 of 12


class Towers(Protocol):
    """Tensors go in and come out on the CPU, in float32, and gradients flow through."""

    def words(self, text: str) -> Array:
        """(tokens, width): the vectors that the text tower starts from."""

    def texts(self, names: Sequence[str], context: Tensor, deep: Tensor | None = None) -> Tensor:
        """(names, size), of unit length: each name after its own (tokens, width) of `context`.

        `deep` has the same shape, and replaces what has become of the context two thirds of the way up.
        """

    def norms(self) -> Weights:
        """The gains and biases of the LayerNorms in the image tower's blocks."""

    def images(self, pixels: Array, norms: Mapping[str, Tensor]) -> Tensor:
        """(images, size), of unit length, for `Features.pixels` under other values of `norms`."""


class BackboneTowers:
    """Loaded when first used. Training is in mixed precision where the processor has it, and predicting in float32."""

    def __init__(self, backbone: Backbone, device: str = "cpu") -> None:
        self.backbone, self.device = backbone, device

    def words(self, text: str) -> Array:
        numbers = self._tokenizer(text.lower(), add_special_tokens=False)["input_ids"]
        return self._model.text_model.embeddings.token_embedding.weight[numbers].cpu().numpy()

    def texts(self, names: Sequence[str], context: Tensor, deep: Tensor | None = None) -> Tensor:
        import torch

        length, tokens = self._model.config.text_config.max_position_embeddings, context.shape[1]
        if tokens > length // 2:
            raise WhyscanError(f"The context leaves no room for a class's name. Give at most {length // 2} tokens.")
        given = self._tokenizer(
            [name.replace("_", " ").lower() for name in names],
            padding="longest" if self.backbone.facts.family == "clip" else "max_length",  # SigLIP reads its padding
            max_length=length - tokens,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
        first = int(given[0, 0] == self._tokenizer.bos_token_id)
        blank = self._tokenizer("x", add_special_tokens=False)["input_ids"][0]
        numbers = torch.cat([given[:, :first], torch.full((len(names), tokens), blank), given[:, first:]], dim=1)
        inputs = numbers, context, *([] if deep is None else [deep])
        return self._in_parts(partial(self._read, first), inputs, numbers.shape[1])

    def norms(self) -> Weights:
        named = self._model.vision_model.encoder.named_parameters("encoder")
        return {name: values.cpu().numpy() for name, values in named if ".layer_norm" in name}

    def images(self, pixels: Array, norms: Mapping[str, Tensor]) -> Tensor:
        import torch

        model, facts = self._model, self.backbone.facts
        placed = {name: values.to(self.device) for name, values in norms.items()}

        def see(part: Tensor) -> Tensor:
            pooled = torch.func.functional_call(model.vision_model, placed, (part,)).pooler_output
            return model.visual_projection(pooled) if facts.family == "clip" else pooled

        patches = (facts.preprocessing.side // model.config.vision_config.patch_size) ** 2
        return self._in_parts(see, [torch.from_numpy(facts.preprocessing.normalized(pixels))], patches)

    def _read(self, first: int, numbers: Tensor, context: Tensor, deep: Tensor | None = None) -> Tensor:
        """transformers takes only token numbers, so the vectors go in through hooks."""
        import torch

        def put(vectors: Tensor, tokens: Tensor) -> Tensor:
            return torch.cat([tokens[:, :first], vectors, tokens[:, first + vectors.shape[1] :]], dim=1)

        tower = self._model.text_model
        with ExitStack() as hooks:
            hooks.enter_context(tower.embeddings.token_embedding.register_forward_hook(lambda *x: put(context, x[2])))
            if deep is not None:
                block = tower.encoder.layers[int(DEEP_SHARE * len(tower.encoder.layers))]
                hooks.enter_context(block.register_forward_pre_hook(lambda _, x: (put(deep, x[0]), *x[1:])))
            return self._model.get_text_features(input_ids=numbers).pooler_output

    def _in_parts(self, run: Callable[..., Tensor], inputs: Sequence[Tensor], tokens: int) -> Tensor:
        """Where there are several parts, each is run again for its gradient, so that memory stays that of one."""
        import torch
        from torch.utils.checkpoint import checkpoint

        self._model.to(self.device)
        learning, size = torch.is_grad_enabled(), math.ceil(TOKENS_AT_ONCE / tokens)
        parts = list(zip(*(torch.split(tensor.to(self.device), size) for tensor in inputs), strict=True))
        if learning and len(parts) > 1:
            run = partial(checkpoint, run, use_reentrant=False)
        with torch.autocast(self.device, torch.bfloat16, enabled=learning and has_bfloat16(self.device)):
            features = torch.cat([run(*part) for part in parts])
        return torch.nn.functional.normalize(features.float()).cpu()

    @cached_property
    def _model(self) -> Any:
        return load_model(self.backbone.folder)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.backbone.folder)


def has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is several times slower than float32."""
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
