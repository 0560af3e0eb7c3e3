import os
import subprocess
import sys
import time

import numpy as np
import pytest
from tiny import picture, save_tiny_backbone, write_classes

import whyscan
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.encoders.int8_session import Int8Engine
from whyscan.images.views import View
from whyscan.store import Store


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path / "cache"))
    return lambda: sorted((tmp_path / "cache" / "features").glob("*/[0-9a-f]*"))


@pytest.fixture
def passes(monkeypatch):
    """Counts the images that go through the engine."""
    counted, call = [], Int8Engine.__call__
    monkeypatch.setattr(
        Int8Engine, "__call__", lambda self, pixels, how: counted.extend(pixels) or call(self, pixels, how)
    )
    return counted


def encoder(folder, precision="auto", cache=True):
    return ImageEncoder(Backbone.open(str(folder)), EngineChoice.make("cpu", precision), cache=cache)


def embed(images, output, backbone):
    arguments = ["embed", images, "-o", output, "--backbone", backbone, "--device", "cpu"]
    return subprocess.Popen([sys.executable, "-m", "whyscan", *arguments])


def test_the_key_is_the_content_and_not_the_name(siglip, tmp_path, entries, passes):
    picture("red", 0).save(first := tmp_path / "first.png")
    before = encoder(siglip).encode([first]).pooled
    passes.clear()
    assert np.array_equal(encoder(siglip).encode([first.rename(tmp_path / "second.png")]).pooled, before)
    assert not passes
    picture("blue", 0).save(first)
    assert not np.allclose(encoder(siglip).encode([first]).pooled, before, atol=0.01)


def test_each_view_engine_and_backbone_has_its_own_entry(siglip, tmp_path, entries):
    images = [picture("red", 0)]
    encoder(siglip).encode(images, [View(0), View(1), View(1, flips=True)])
    encoder(siglip, "float").encode(images)
    encoder(save_tiny_backbone(tmp_path / "other", "siglip", seed=1)).encode(images)
    assert len(entries()) == 5


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-4], lambda data: data[:40] + b"?" + data[41:]]
)
def test_a_damaged_entry_is_computed_again(siglip, entries, damage):
    images = [picture("red", 0)]
    before = encoder(siglip).encode(images).pooled
    [entry] = entries()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert np.array_equal(encoder(siglip).encode(images).pooled, before)
    assert entry.read_bytes() == whole


def test_a_damaged_engine_is_built_again(siglip, tmp_path, entries):
    before = encoder(siglip, cache=False).encode([picture("red", 0)]).pooled
    engine = next((tmp_path / "cache" / "engines").glob("*/*"))
    engine.write_bytes(engine.read_bytes()[:1000])
    assert np.array_equal(encoder(siglip, cache=False).encode([picture("red", 0)]).pooled, before)


def test_no_cache_stores_nothing_about_the_images(run, siglip, data, tmp_path, entries):
    run("train", data, "-o", tmp_path / "model", "--backbone", siglip, "--method", "probe", "--no-cache")
    assert {path.name for path in (tmp_path / "cache").iterdir()} == {
        "backbones",
        "bases",
        "engines",
        "prompts",
        "whyscan.ledger",
    }


def test_two_processes_share_an_empty_cache(siglip, tmp_path, entries):
    paths = write_classes(tmp_path / "images", {"red": 300})
    processes = [embed(tmp_path / "images", tmp_path / f"{name}.npz", siglip) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    alone = encoder(siglip, cache=False).encode(sorted(paths)).pooled
    for name in "ab":
        assert np.array_equal(np.load(tmp_path / f"{name}.npz")["embeddings"], alone)
    assert len(entries()) == 300


def test_a_killed_run_resumes_where_it_stopped(siglip, tmp_path, entries, passes):
    paths = write_classes(tmp_path / "images", {"red": 1500})
    encoder(siglip, cache=False).encode(paths[:1])
    process = embed(tmp_path / "images", tmp_path / "out.npz", siglip)
    while not entries() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    done = len(entries())
    assert 0 < done < len(paths)
    assert not (tmp_path / "out.npz").exists()
    passes.clear()
    encoder(siglip).encode(paths)
    assert len(passes) == len(paths) - done


def test_past_its_limit_the_cache_drops_what_was_used_least_lately(entries, monkeypatch):
    monkeypatch.setenv("WHYSCAN_CACHE_GB", str(100 * 4096 / 1e9))
    store, engines = Store("features"), Store("engines")
    engines.put("large", bytes(200 * 4096))
    for number in range(300):
        store.put(str(number), bytes(4000))
        os.utime(store.path(str(number)), (number, number))
        assert store.get("0")
        assert len(entries()) <= 100
    assert len(entries()) >= 79
    assert store.get("299")
    assert engines.get("large")
    assert store.get("1") is None


def test_the_cache_is_shown_and_cleared_and_no_other_file_is_touched(run, siglip, tmp_path, entries):
    encoder(siglip).encode([picture("red", 0), picture("red", 1)])
    mine = [tmp_path / "cache" / name for name in ("notes.txt", "features/ab/mine.npy", "checkpoints/run/best.pt")]
    for file in mine:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    shown = run("cache", "--json").json
    assert shown["parts"]["Image features and captions"] == 2 * 4096
    assert "Engines" in run("cache").out
    assert run("cache", "--clear", "--json").json["freed"] == shown["bytes"]
    assert run("cache", "--json").json["bytes"] == 0
    assert not entries()
    assert all(file.exists() for file in mine)


def test_a_limit_that_is_no_number_is_refused(run, monkeypatch):
    monkeypatch.setenv("WHYSCAN_CACHE_GB", "10GB")
    run("cache").refused("WHYSCAN_CACHE_GB", "10GB")


@pytest.mark.parametrize("precision", ["auto", "float"])
def test_a_model_of_the_lower_layers_stops_early_and_says_the_same(run, data, siglip, tmp_path, entries, precision):
    labels, options = ["red", "blue"] * 9, {"layers": "middle", "head_weight": 0}
    model = whyscan.Classifier(backbone=str(siglip), options=options, precision=precision)
    model.fit([picture(colour, seed) for seed, colour in enumerate(labels)], labels).save(tmp_path / "model")
    new, loaded = [picture("red", 50), picture("green", 51)], whyscan.load(tmp_path / "model", precision=precision)
    assert np.isnan(next(loaded.model_.answers(new, loaded._runtime, with_features=True)).features.pooled).all()
    early, why = loaded.predict_proba(new), loaded.explain(new[0])
    whole = encoder(siglip, precision).encode(new)  # the short rows in the cache must not serve here
    assert np.isfinite(whole.pooled).all()
    np.testing.assert_allclose(early, loaded.model_.head.probabilities(whole), atol=1e-9)
    assert loaded.predict_status([picture("red", 0), new[1]]).tolist() == ["ok", "unfamiliar"]
    assert why.score == pytest.approx(np.log(early[0, 1] / early[0, 0]), abs=1e-4)
    assert np.isfinite(why.heat.grid).all()
    assert run("evaluate", tmp_path / "model", data, "--report", tmp_path / "r.html", "--with-images").status == 0
