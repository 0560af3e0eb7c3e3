"""A small random model built as BiomedCLIP is. It needs the `open-clip` extra, which `make test` does not install."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from tiny import save_tiny_text_encoder

import whyscan

open_clip = pytest.importorskip("open_clip")


@pytest.mark.parametrize("weights", ["open_clip_pytorch_model.bin", "open_clip_model.safetensors"])
def test_a_folder_works_offline_and_gives_open_clips_own_answers(data, siglip, tmp_path, monkeypatch, weights):
    import safetensors.torch
    import torch

    tower = save_tiny_text_encoder(tmp_path / "tower")
    text = {"hf_proj_type": "mlp", "hf_pooler_type": "cls_last_hidden_state_pooler", "context_length": 64}
    vision = {"timm_model_name": "test_vit", "timm_pool": "", "timm_proj": "linear", "image_size": 160}
    torch.manual_seed(0)
    model = open_clip.CustomTextCLIP(16, vision, text | {"hf_model_name": str(tower)}).eval()
    folder = shutil.copytree(tower, tmp_path / "biomed", ignore=shutil.ignore_patterns("*.safetensors"))
    (safetensors.torch.save_file if "safe" in weights else torch.save)(model.state_dict(), folder / weights)
    text |= {"hf_model_name": "no-one/no-such-bert", "hf_tokenizer_name": "no-one/no-such-bert"}
    colours = {"mean": [0.48, 0.46, 0.41], "std": [0.27, 0.26, 0.28]}
    settings = {"model_cfg": {"embed_dim": 16, "vision_cfg": vision, "text_cfg": text}, "preprocess_cfg": colours}
    (folder / "open_clip_config.json").write_text(json.dumps(settings))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it went online"))

    paths, names = sorted(data.glob("train/*/*")), ["abc", "spots", "a line", "zq"]
    concepts = [{"name": name, "positive": name, "negative": f"none {name}"} for name in names]
    fitted = whyscan.Classifier(backbone=str(siglip), concepts=concepts, concept_model=folder, options={"steps": 5})
    fitted.fit(paths, [path.parent.name for path in paths]).save(tmp_path / "m")
    found = [answer.concepts.detected for answer in whyscan.load(tmp_path / "m", cache=False)._answers(paths)]

    prepare, tokenize = (
        open_clip.image_transform(160, False, **colours),
        open_clip.tokenizer.HFTokenizer(str(tower), context_length=64),
    )
    with torch.no_grad():
        images = model.encode_image(torch.stack([prepare(Image.open(path)) for path in paths]), normalize=True)
        yes, no = (
            model.encode_text(tokenize([c[side] for c in concepts]), normalize=True)
            for side in ("positive", "negative")
        )
        expected = torch.sigmoid(model.logit_scale.exp() * images @ (yes - no).T)
    assert expected.std() > 1e-3
    np.testing.assert_allclose(found, expected, atol=1e-5)
