import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import scipy.linalg
import scipy.stats
import torch
import transformers
from tiny import picture, save_tiny_text_encoder

import whyscan
from whyscan import WhyscanError
from whyscan.arrays import unit
from whyscan.encoders.backbone import Backbone, chosen_layers
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.int8_session import Int8Engine
from whyscan.encoders.quantize import Inputs, Linear
from whyscan.encoders.sentences import TextModel
from whyscan.encoders.summaries import Regions
from whyscan.encoders.text_encoder import TextEncoder

PICTURES = [picture("red", 0, (90, 50)), picture("blue", 1, (33, 77)), picture("green", 2, (20, 20))]


@pytest.fixture(params=["siglip", "clip"])
def folder(request):
    return request.getfixturevalue(request.param)


def encode(folder, precision, pictures=PICTURES):
    return ImageEncoder(Backbone.open(str(folder)), EngineChoice.make("cpu", precision), cache=False).encode(pictures)


def test_preprocessing_matches_the_librarys_processor(folder):
    theirs = transformers.AutoImageProcessor.from_pretrained(folder)(PICTURES, return_tensors="np").pixel_values
    ours = np.stack([Backbone.open(str(folder)).facts.preprocessing(image) for image in PICTURES])
    assert np.abs(ours - theirs).max() < 0.04  # two grey levels


def test_float_features_are_the_librarys(folder):
    model, facts = transformers.AutoModel.from_pretrained(folder), Backbone.open(str(folder)).facts
    pixels = torch.tensor(np.stack([facts.preprocessing(image) for image in PICTURES]))
    with torch.no_grad():
        pooled = model.get_image_features(pixel_values=pixels).pooler_output.numpy()
        second = model.vision_model(pixel_values=pixels, output_hidden_states=True).hidden_states[2]
    ours = encode(folder, "float")
    np.testing.assert_allclose(ours.pooled, unit(pooled), atol=1e-5)
    np.testing.assert_allclose(ours.layers[:, 0], second[:, -16:].mean(1), atol=1e-5)


@pytest.mark.parametrize(("precision", "within"), [("float", 1e-4), ("auto", 0.1)])
def test_regions_are_the_means_of_a_middle_blocks_standardized_patches(folder, precision, within):
    model, backbone = transformers.AutoModel.from_pretrained(folder), Backbone.open(str(folder))
    pixels = torch.tensor(np.stack([backbone.facts.preprocessing(image) for image in PICTURES]))
    with torch.no_grad():
        third = model.vision_model(pixel_values=pixels, output_hidden_states=True).hidden_states[3][:, -16:]
    quarters = torch.nn.functional.avg_pool2d(torch.layer_norm(third, [32]).mT.reshape(3, 32, 4, 4), 2)
    ours = ImageEncoder(backbone, EngineChoice.make("cpu", precision), summary=Regions(backbone.facts)).encode(PICTURES)
    np.testing.assert_allclose(ours.coarse(2), quarters.flatten(2).mT, atol=within)
    np.testing.assert_array_equal(ours.layers, encode(folder, precision).layers)


def test_a_texture_is_the_root_of_the_patches_covariance_under_a_bell(folder):
    model, backbone = transformers.AutoModel.from_pretrained(folder), Backbone.open(str(folder))
    encoder = ImageEncoder(backbone, EngineChoice.make("cpu", "float"))
    pixels = torch.tensor(backbone.facts.preprocessing(PICTURES[0]))[None]
    with torch.no_grad():
        third = model.vision_model(pixel_values=pixels, output_hidden_states=True).hidden_states[3][0, -16:]
    bell = scipy.stats.norm.pdf([0.125, 0.375, 0.625, 0.875], 0.5, 0.25)
    placed = torch.layer_norm(third, [32]).numpy() @ encoder.summary.basis[1]
    root = scipy.linalg.sqrtm(np.cov(placed.T, aweights=np.outer(bell, bell).ravel(), ddof=0))
    np.testing.assert_allclose(encoder.encode(PICTURES).textures[0, 1], root[np.triu_indices(8)], atol=1e-3)


def test_a_model_keeps_its_textures_where_the_basis_comes_out_otherwise(siglip, tmp_path, monkeypatch):
    images = [picture(colour, seed) for colour in ("red", "blue") for seed in range(4)]
    model = whyscan.Classifier(backbone=str(siglip), options={"layers": "middle", "head_weight": 0})
    model.fit(images, ["red"] * 4 + ["blue"] * 4).save(tmp_path / "model")
    here = model.predict_proba(PICTURES)
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path / "elsewhere"))
    monkeypatch.setattr("whyscan.encoders.textures.fit_basis", lambda patches: np.ones((3, 32, 8), "f4"))
    np.testing.assert_allclose(whyscan.load(tmp_path / "model").predict_proba(PICTURES), here, atol=1e-9)


def test_int8_features_agree_with_float(folder):
    assert isinstance(EngineChoice.make("cpu", "auto").load(Backbone.open(str(folder))), Int8Engine)
    ours, reference = encode(folder, "auto"), encode(folder, "float")
    assert not np.array_equal(ours.pooled, reference.pooled)
    assert (ours.pooled * reference.pooled).sum(1).min() > 0.995
    assert (unit(ours.layers) * unit(reference.layers)).sum(2).min() > 0.995


def test_half_precision_agrees_with_float(folder):
    backbone = Backbone.open(str(folder))
    half = ImageEncoder(backbone, EngineChoice("cpu", "float16"), cache=False).encode(PICTURES)
    assert 0 < np.abs(half.pooled - encode(folder, "float").pooled).max() < 0.005


def test_weights_in_pytorchs_own_format_give_the_same_features(folder, tmp_path):
    weights = shutil.copytree(folder, tmp_path / "copy") / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    np.testing.assert_allclose(encode(weights.parent, "float").pooled, encode(folder, "float").pooled, atol=1e-6)


def test_int8_features_do_not_depend_on_the_batch(folder):
    assert np.array_equal(encode(folder, "auto").pooled[1], encode(folder, "auto", PICTURES[1:2]).pooled[0])


def test_a_backbone_that_int8_would_change_runs_in_float(siglip, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path))
    monkeypatch.setattr("whyscan.encoders.int8_build.LEAST_COSINE", 1.1)
    np.testing.assert_allclose(encode(siglip, "auto").pooled, encode(siglip, "float").pooled, atol=1e-5)


def test_smoothing_keeps_a_layers_function():
    draw = np.random.default_rng(0)
    layer, x = Linear(draw.normal(size=(4, 6)), draw.normal(size=4)), draw.normal(size=(5, 6))
    seen = Inputs(draw.normal(size=6), draw.uniform(1, 50, 6))
    scale = layer.smoothing(seen)
    smooth = layer.expecting(seen.mean, scale)
    np.testing.assert_allclose((x - seen.mean) / scale @ smooth.weight.T + smooth.bias, x @ layer.weight.T + layer.bias)


def test_text_features_are_the_librarys_for_lower_case_padded_text(folder):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        ["a photo of red", "blue"], padding="max_length", max_length=96, return_tensors="pt"
    )
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(folder).get_text_features(input_ids=tokens.input_ids)
    ours = TextEncoder(Backbone.open(str(folder)))(["A Photo of RED", "blue"])
    np.testing.assert_allclose(ours, unit(theirs.pooler_output.numpy()), atol=1e-5)


def test_layers_are_spread_over_any_depth():
    assert chosen_layers(12) == (4, 6, 8, 10, 12)
    assert chosen_layers(27)[-1] == 27
    assert chosen_layers(1) == (1,)


def test_a_backbone_of_another_kind_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(WhyscanError, match="is a bert model"):
        Backbone.open(str(tmp_path))


def test_a_backbone_with_cut_weights_is_refused(siglip, tmp_path):
    weights = shutil.copytree(siglip, tmp_path / "copy") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(WhyscanError, match="cannot be loaded"):
        Backbone.open(str(weights.parent))


@pytest.mark.skipif(torch.cuda.is_available(), reason="this computer has a GPU")
def test_a_missing_gpu_is_refused():
    with pytest.raises(WhyscanError, match="no cuda device"):
        EngineChoice.make("cuda", "auto")


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet", "distilbert"])
def test_a_saved_text_encoder_gives_the_librarys_features(family, tmp_path):
    folder, texts = save_tiny_text_encoder(tmp_path, family), ["is it a ct", "no"]
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    ours = TextModel.unpack(TextModel.open(str(folder)).pack())(texts)
    for text, tokens in zip(texts, ours.tokens, strict=True):
        theirs = model.half().float()(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0]
        np.testing.assert_allclose(tokens, theirs.detach(), atol=1e-5)
