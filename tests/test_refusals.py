"""A mistake gets one message and status 2, and loses nothing."""

import json
import shutil
from pathlib import Path

import pytest
from tiny import save_tiny_backbone, write_classes


@pytest.fixture
def train(run, siglip, tmp_path):
    def train(data, *more, output=tmp_path / "model"):
        return run("train", data, "-o", output, "--backbone", siglip, "--method", "probe", *more)

    return train


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_data_that_cannot_be_trained_on(train, tmp_path):
    train(tmp_path / "nowhere").refused("nowhere", "does not exist")
    (tmp_path / "empty").mkdir()
    train(tmp_path / "empty").refused("empty", "holds no images")
    write_classes(tmp_path / "one", {"red": 3})
    train(tmp_path / "one").refused("only the class red")
    train(tmp_path / "one" / "red").refused("in no class folder")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--shots", 7], "has only 6 training images"),
        (["--shots", 0], "1 or more"),
        (["--fraction", 10], "at most 1"),
        (["--shots", 2, "--fraction", 0.5], "one of them"),
        (["--seed", -1], "0 or more"),
        (["--method", "magic"], "no method magic"),
        (["--option", "c"], "NAME=VALUE"),
        (["--concepts", "missing.yaml"], "missing.yaml"),
        (["--backbone", "./missing"], "does not exist"),
        (["--backbone", "not a hub name"], "could not be downloaded"),
    ],
)
def test_a_wrong_option(train, data, tmp_path, arguments, words):
    train(data, *arguments).refused(words)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_class_that_training_lacks(run, train, model, data, tmp_path):
    write_classes(data / "test", {"green": 1})
    train(data, output=tmp_path / "other").refused("green")
    run("evaluate", model, data).refused("green", "blue, red")
    run("evaluate", model, data, "--split", "val").refused("no val split", "train, test")


def test_train_lists_every_unreadable_file_before_encoding_unless_told_to_skip(train, data, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path / "cache"))
    bad = [data / "train/blue/0.png", data / "train/red/5.png"]
    for path in bad:
        path.write_bytes(path.read_bytes()[:200])
    train(data).refused(*bad, "--skip-unreadable")
    assert not (tmp_path / "cache" / "features").exists()
    assert train(data, "--skip-unreadable").status == 1
    assert json.loads((tmp_path / "model/model.json").read_text())["training"]["images"] == [5, 5]


def test_force_replaces_a_model_and_nothing_else(train, model, data, tmp_path):
    before = contents(tmp_path)
    train(data).refused("already holds a model", "--force")
    train(data, "--force", output=data).refused("contains the input")
    train(data, "--force", output=tmp_path).refused("contains the input")
    train(data, "--force", output=data / "train/red/0.png").refused("contains the input")
    train(data / "train", "--force", output=data / "test").refused("not a whyscan model")
    train(data, "--force", "--report", model / "report.html").refused("overlap")
    train(data, "--force", "--report", tmp_path / "x", "--predictions", tmp_path / "x").refused("overlap")
    train(data, output=data / "train/red/0.png/model").refused("cannot be written")
    assert contents(tmp_path) == before
    (model / "notes.txt").write_text("mine")
    train(data, "--force").refused("notes.txt")
    (model / "notes.txt").unlink()
    assert train(data, "--force").status == 0
    assert json.loads((model / "model.json").read_text())["method"] == "probe"
    assert {path.name for path in tmp_path.iterdir()} == {"data", "model"}


def test_an_output_file_replaces_no_input_and_no_other_file(run, model, data, tmp_path):
    (kept := tmp_path / "kept.csv").write_text("mine")
    before, image = contents(tmp_path), data / "test/red/0.png"
    run("predict", model, data, "-o", kept).refused(kept, "--force")
    run("predict", model, data, "-o", image, "--force").refused("contains the input")
    run("predict", model, data, "-o", model / "model.json", "--force").refused("overlap")
    run("evaluate", model, data, "--report", image, "--force").refused("contains the input")
    run("embed", image, "-o", kept).refused(kept)
    run("demo", "-o", data).refused("already exists")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["write_bytes", "write_text", "rename"])
def test_ctrl_c_while_saving_leaves_the_older_model_whole(train, model, data, tmp_path, monkeypatch, step):
    before, real = contents(tmp_path), getattr(Path, step)

    def interrupted(path, *arguments):
        if ".model." in str(path) and ".partial" in str(path):
            raise KeyboardInterrupt
        return real(path, *arguments)

    monkeypatch.setattr(Path, step, interrupted)
    assert train(data, "--force").status == 130
    assert contents(tmp_path) == before
    assert {path.name for path in tmp_path.iterdir()} == {"data", "model"}


def edit(model, **changes):
    (model / "model.json").write_text(json.dumps(json.loads((model / "model.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda model: (model / "model.json").unlink(), "has no model.json"),
        (lambda model: (model / "model.json").write_text("{"), "damaged"),
        (lambda model: (model / "weights.safetensors").unlink(), "damaged"),
        (lambda model: (model / "weights.safetensors").write_bytes(b"\0" * 64), "damaged"),
        (lambda model: edit(model, classes=["red", "blue"]), "damaged"),
        (lambda model: edit(model, calibration={"temperature": -1}), "damaged"),
        (lambda model: edit(model, format_version=99), "upgrade whyscan"),
        (lambda model: edit(model, format_version=1), "Train it again"),
        (lambda model: edit(model, method="zero-shot"), "damaged"),
    ],
)
def test_a_damaged_or_newer_model(run, model, data, harm, words):
    harm(model)
    run("predict", model, data).refused(model, words)


def test_a_moved_backbone_is_accepted_and_another_one_is_not(run, model, data, siglip, tmp_path):
    moved = shutil.copytree(siglip, tmp_path / "moved")
    assert run("evaluate", model, data, "--backbone", moved, "--json").json["accuracy"] == 1
    other = save_tiny_backbone(tmp_path / "other", "siglip", seed=1)
    run("predict", model, data, "--backbone", other).refused("is not the one")


def test_an_output_does_not_replace_the_backbone(run, data, siglip, tmp_path):
    weights = shutil.copytree(siglip, tmp_path / "copy") / "model.safetensors"
    run("embed", data, "-o", weights, "--force", "--backbone", weights.parent).refused("contains the input")


def test_an_unreadable_validation_split_does_not_cost_the_model(train, data, tmp_path):
    write_classes(data / "val", {"red": 1})[0].write_bytes(b"")
    assert train(data).status == 1
    assert (tmp_path / "model/model.json").exists()


def test_a_model_survives_other_line_ends(run, model, data):
    (model / "model.json").write_bytes((model / "model.json").read_bytes().replace(b"\n", b"\r\n"))
    assert run("evaluate", model, data).status == 0


def test_a_missing_input(run, model, tmp_path):
    run("predict", model, tmp_path / "gone.png").refused("gone.png", "does not exist")
