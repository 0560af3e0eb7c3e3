"""A transformers model that runs on this computer: a language model, or one that also sees."""

from functools import cached_property
from typing import Any

from PIL import Image

from whyscan.encoders.download import CAPTIONER, Kind, locate, stamp, weight_files, without_path
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.pretrained import load_generator
from whyscan.errors import WhyscanError
from whyscan.knowledge.language.chat import Request, Said
from whyscan.settings import Device

LARGE = 1.5e9  # bytes of weights, from which a model runs in bfloat16


class LocalModel:
    """It is loaded only for a reply that is not in the cache."""

    repeats = True

    def __init__(self, name: str, kind: Kind, device: Device = "auto", revision: str | None = None) -> None:
        self.kind, self.device = kind, EngineChoice.make(device, "float").device
        self.folder, self.revision = locate(name, revision, kind)
        self.place = name if self.revision else str(self.folder)
        self.name = name if self.revision else without_path(self.place)
        self.key = self.revision or stamp(self.folder)

    def reply(self, request: Request, picture: Image.Image | None = None) -> Said:
        import torch

        model, reader = self._parts
        said = request.messages(None if picture is None else {"type": "image"})
        prompt = reader.apply_chat_template(said, add_generation_prompt=True, tokenize=False, enable_thinking=False)
        seen = {} if picture is None else {"images": [picture.convert("RGB")]}
        inputs = reader(text=[prompt], add_special_tokens=False, return_tensors="pt", **seen).to(self.device)
        inputs.pop("token_type_ids", None)
        with torch.inference_mode():
            tokens = model.generate(
                **inputs, max_new_tokens=request.tokens, do_sample=False, no_repeat_ngram_size=2 * request.varied
            )
        new = tokens[0, inputs["input_ids"].shape[1] :]
        return Said(reader.decode(new, skip_special_tokens=True), len(new) < request.tokens)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        half = sum(file.stat().st_size for file in weight_files(self.folder)) > LARGE
        model, reader = load_generator(self.folder, self.kind, half=half)
        if not reader.chat_template:
            raise WhyscanError(f"The {self.kind.noun} {self.name} has no chat template. Choose {self.kind.choices}.")
        if self.kind is CAPTIONER:
            reader.image_processor.do_image_splitting = False  # 17 tiles for each image, where one says enough
        model.generation_config.max_length = None
        if half and self.device == "cpu":
            from whyscan.knowledge.language.half import widen_large_products

            widen_large_products(model)
        return model.to(self.device), reader
