"""BiomedCLIP and its kin, which load only through open_clip. They run in float32."""

import json
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from whyscan.arrays import Array, unit
from whyscan.encoders.backbone import BackboneUsed, fingerprint
from whyscan.encoders.download import OPEN_CLIP, TEXT_TOWER, locate
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.pictures import for_each_picture
from whyscan.encoders.pretrained import loading
from whyscan.errors import WhyscanError
from whyscan.images.read import Source
from whyscan.images.reading import Reading
from whyscan.settings import Runtime

BIOMEDCLIP = "microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"
HUB = "hf-hub:"  # as open_clip's own documents write a name
DECODED_SIDE = 768


def is_open_clip(name: str) -> bool:
    if (folder := Path(name).expanduser()).is_dir():
        return (folder / OPEN_CLIP.settings).is_file() and not (folder / "preprocessor_config.json").is_file()
    return name.startswith(HUB) or name.lower() in ("biomedclip", BIOMEDCLIP.lower())


class OpenClip:
    def __init__(self, name: str, revision: str | None = None) -> None:
        if not find_spec("open_clip"):
            raise WhyscanError(
                f"The concept model {name} needs open_clip. In whyscan's folder, run: pip install '.[open-clip]'"
            )
        name = BIOMEDCLIP if name.lower() == "biomedclip" and not Path(name).is_dir() else name.removeprefix(HUB)
        self._folder, revision = locate(name, revision, OPEN_CLIP)
        place = HUB + name if revision else str(self._folder)
        self.used = BackboneUsed(name=place, revision=revision, fingerprint=fingerprint(self._folder, OPEN_CLIP))

    def prompts(self, prompts: Sequence[str]) -> Array:
        model, _, tokenizer = self._parts
        model.cpu()
        vectors = [model.encode_text(tokenizer([prompt]))[0].numpy() for prompt in prompts]
        return float(model.logit_scale.exp()) * unit(np.array(vectors))

    def images(self, sources: Sequence[Source], runtime: Runtime, reading: Reading) -> Array:
        device = EngineChoice.make(runtime.device, "float").device

        def encode(picture: Image.Image) -> bytes:
            model, prepare, _ = self._parts
            vector = model.to(device).encode_image(prepare(picture)[None].to(device))[0]
            return unit(vector.cpu().numpy()).astype("<f4").tobytes()

        key = f"{self.used.fingerprint}/{self._settings!r}/{device}" if runtime.cache else None
        stored = for_each_picture(sources, reading, DECODED_SIDE, encode, key, "Encoding for concepts")
        return np.array([np.frombuffer(data, "<f4") for data in stored])

    @cached_property
    def _settings(self) -> bytes:
        return (self._folder / OPEN_CLIP.settings).read_bytes()

    @cached_property
    def _parts(self) -> tuple[Any, Any, Any]:
        with loading(self._folder):
            import open_clip

            text = json.loads(self._settings)["model_cfg"]["text_cfg"]
            if tower := text.get("hf_model_name"):  # another repository's settings, unless the folder has a copy
                text["hf_model_pretrained"] = False  # its weights are in this model's file
                own = (self._folder / TEXT_TOWER.settings).is_file()
                text["hf_model_name"] = str(locate(str(self._folder) if own else tower, kind=TEXT_TOWER)[0])
            name = f"local-dir:{self._folder}"
            model, prepare = open_clip.create_model_from_pretrained(name, text_cfg=text)
            return model.eval().requires_grad_(False), prepare, open_clip.get_tokenizer(name)
