"""CUDA against the CPU. These run only where there is a GPU."""

import numpy as np
import pytest
import torch
from tiny import picture, questions_about

import whyscan
from whyscan.classify.registry import METHODS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="this computer has no GPU")

LABELS = ["red", "blue", "green"] * 9
IMAGES = [picture(colour, seed) for seed, colour in enumerate(LABELS)]
NEW = [picture(colour, 100 + seed) for seed, colour in enumerate(LABELS)]


@pytest.mark.parametrize(("precision", "within"), [("float", 1e-4), ("auto", 0.02)])
@pytest.mark.parametrize("family", ["siglip", "clip"])
def test_embeddings_are_the_cpus(request, run, data, tmp_path, family, precision, within):
    options = ["--backbone", request.getfixturevalue(family), "--no-cache"]
    run("embed", data, "-o", tmp_path / "cpu.npz", "--device", "cpu", "--precision", "float", *options)
    run("embed", data, "-o", tmp_path / "gpu.npz", "--device", "cuda", "--precision", precision, *options)
    ours, theirs = (np.load(tmp_path / f"{name}.npz")["embeddings"] for name in ("gpu", "cpu"))
    np.testing.assert_allclose(ours, theirs, atol=within)


@pytest.mark.parametrize("name", METHODS)
def test_a_model_trained_on_the_gpu_says_and_explains_the_same_on_the_cpu(siglip, tmp_path, name):
    options = {"steps": 5} if "steps" in METHODS[name].model_fields else {}
    model = whyscan.Classifier(name, backbone=str(siglip), options=options, device="cuda").fit(IMAGES, LABELS)
    model.save(tmp_path / "model")
    other = whyscan.load(tmp_path / "model", device="cpu", precision="float")
    np.testing.assert_allclose(model.predict_proba(NEW), other.predict_proba(NEW), atol=0.02)
    assert model.explain(NEW[0]).score == pytest.approx(other.explain(NEW[0]).score, abs=0.05, rel=0.02)


def test_an_answerer_trained_on_the_gpu_answers_the_same_on_the_cpu(siglip, bert, tmp_path):
    rows = [(image, *pair) for image, colour in zip(IMAGES, LABELS, strict=True) for pair in questions_about(colour)]
    options = {"text_encoder": str(bert), "steps": 5, "width": 16}
    model = whyscan.Answerer(backbone=str(siglip), options=options, device="cuda")
    model.fit([row[:2] for row in rows], [row[2] for row in rows]).save(tmp_path / "model")
    for one in (model, whyscan.load(tmp_path / "model", device="cpu")):
        assert [one.ask(image, "What colour is it?").answer for image in NEW] == LABELS
