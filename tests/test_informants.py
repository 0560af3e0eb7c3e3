"""Captions and concept models."""

import base64
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from servers import chatting, serving

import whyscan
from whyscan.arrays import unit
from whyscan.classify.contract import made_up_examples, made_up_task
from whyscan.classify.keep import Keep
from whyscan.model_folder import read_model, write_model


def describing(content):
    picture = Image.open(io.BytesIO(base64.b64decode(content[0]["image_url"]["url"].partition(",")[2])))
    return f"Something {'warm' if np.asarray(picture).mean((0, 1)).argmax() == 0 else 'cold'}. It is a picture."


@pytest.fixture
def captioned(run, data, siglip, tmp_path, own_cache):
    with serving(chatting(describing)) as server:
        options = ["--backbone", siglip, "--method", "keep", "--option", "steps=10", "--captions", server.url]
        assert run("train", data, "-o", tmp_path / "m", *options).status == 0
        yield server


def test_each_image_is_captioned_once_and_without_its_class(run, captioned, data, tmp_path):
    asked = [heard.json["messages"] for heard in captioned.heard if heard.body]
    assert len(asked) == 12
    assert {message["content"][1]["text"] for (message,) in asked} == {"Describe this image in one short sentence."}
    for folder, options, more in (("train", [], 0), ("test", [], 8), ("test", [], 0), ("test", ["--no-cache"], 8)):
        captioned.heard.clear()
        assert (
            run("predict", tmp_path / "m", data / folder, "--captions", f"{captioned.url}#tiny", *options).status == 0
        )
        assert len(captioned.heard) == more


def test_another_captioner_is_announced(run, captioned, data, tmp_path):
    said = run("predict", tmp_path / "m", data / "test", "--captions", f"{captioned.url}#other")
    assert "captions of tiny, and may misread those of other" in said.err


def test_a_model_folder_never_causes_an_upload(run, captioned, data, tmp_path):
    captioned.heard.clear()
    assert "127.0.0.1" not in "".join((tmp_path / "m" / name).read_text() for name in ("model.json", "README.md"))
    run("predict", tmp_path / "m", data / "test").refused("--captions")
    run("evaluate", tmp_path / "m", data).refused("--captions")
    saved = read_model(tmp_path / "m")
    for served in (True, False):
        planted = saved.description | {"captioner": {"name": captioned.url, "revision": None, "served": served}}
        write_model(tmp_path / "theirs", planted, saved.weights, "", force=True)
        with pytest.raises(whyscan.WhyscanError, match="may not name a server"):
            whyscan.load(tmp_path / "theirs")
    assert not captioned.heard


def test_a_model_that_does_without_its_captions_asks_for_none(run, captioned, data, siglip, tmp_path):
    options = ["--backbone", siglip, "--option", "steps=0", "--captions", captioned.url]
    run("train", data, "-o", tmp_path / "n", *options, "--option", "head_weight=0").refused("cannot use captions")
    assert "does without them" in run("train", data, "-o", tmp_path / "n", *options).err
    captioned.heard.clear()
    assert run("predict", tmp_path / "n", data / "test", "--captions", captioned.url).status == 0
    assert not captioned.heard


@pytest.mark.parametrize("reply", [" ", "I'm sorry, I cannot help with medical images."])
def test_an_empty_or_declined_caption_is_an_error(run, captioned, data, tmp_path, reply):
    captioned.answer = chatting(lambda _: reply)
    run("predict", tmp_path / "m", data / "test", "--captions", captioned.url).refused("Choose one that describes")


def test_a_caption_is_added_to_each_classs_prompt():
    task, examples = replace(made_up_task(2), concepts=()), made_up_examples([4, 4], 1, 0)
    features = replace(examples.features, caption=task.encode_text([f"thing {n}" for n in range(8)]))
    method = Keep(beta=0, adapter_scale=0, steps=2)
    scores = method.score(method.fit(task, replace(examples, features=features)), task, features)
    prompts = unit(task.class_features() + features.caption[:, None])
    np.testing.assert_allclose(scores, 30 * np.einsum("ij,ikj->ik", features.pooled, prompts), atol=1e-4)


def test_a_concept_model_decides_presence_and_must_be_the_same_one_later(run, data, siglip, clip, tmp_path):
    import torch
    import transformers

    own, names = shutil.copytree(clip, tmp_path / "domain"), [f"spot {letter}" for letter in "abcdefgh"]
    (tmp_path / "c.yaml").write_text(json.dumps([{"name": n, "positive": n, "negative": n[::-1]} for n in names]))
    options = ["--backbone", siglip, "--concepts", tmp_path / "c.yaml", "--option", "head_weight=0"]
    assert run("train", data, "-o", tmp_path / "m", *options, "--concept-model", own).status == 0
    moved = own.rename(tmp_path / "moved")
    run("predict", tmp_path / "m", data / "test").refused("--concept-model")
    run("predict", tmp_path / "m", data / "test", "--concept-model", siglip).refused("is not the one")
    said = run(
        "predict", tmp_path / "m", data / "test", "--concept-model", moved, "--json", "--precision", "float"
    ).json

    images = transformers.AutoImageProcessor.from_pretrained(clip)(
        [Image.open(one["path"]) for one in said], return_tensors="pt"
    )
    texts = transformers.AutoTokenizer.from_pretrained(clip)([*names, *(n[::-1] for n in names)], return_tensors="pt")
    with torch.no_grad():
        logits = transformers.AutoModel.from_pretrained(clip)(**images, input_ids=texts.input_ids).logits_per_image
    expected = (logits[:, :8] > logits[:, 8:]).numpy()
    assert 0 < expected.mean() < 1
    assert [[concept["present"] for concept in one["concepts"]] for one in said] == expected.tolist()


def test_biomedclip_without_its_extra_says_how_to_get_it(run, data, siglip, tmp_path, monkeypatch):
    monkeypatch.setattr("whyscan.encoders.open_clip_model.find_spec", lambda _: None)
    options = ["--backbone", siglip, "--modality", "brain MRI", "--concept-model", "biomedclip"]
    run("train", data, "-o", tmp_path / "m", *options).refused("[open-clip]")
