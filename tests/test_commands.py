"""The commands at work, on a tiny backbone."""

import csv
import json
import shutil

import numpy as np
import pytest
from tiny import picture, write_classes

from whyscan.classify.registry import METHODS

OWN_METHOD = """
import numpy as np
import whyscan

class Centres(whyscan.Method, frozen=True):
    scale: float = 1

    def fit(self, task, examples):
        pooled = examples.whole.pooled
        return {"centres": np.stack([pooled[examples.labels == n].mean(0) for n in range(len(task.classes))])}

    def score(self, weights, task, features):
        return -self.scale * ((features.pooled[:, None] - weights["centres"]) ** 2).sum(2)
"""


def described(model):
    return json.loads((model / "model.json").read_text("utf-8"))


def test_train_then_evaluate(run, model, data):
    assert {path.name for path in model.iterdir()} == {"model.json", "weights.safetensors", "README.md"}
    assert "Prompts name the class alone" in (model / "README.md").read_text()
    scores = run("evaluate", model, data, "--json").json
    assert {key: scores[key] for key in ("n", "split", "accuracy", "balanced_accuracy", "auroc", "confusion")} == {
        "n": 8,
        "split": "test",
        "accuracy": 1,
        "balanced_accuracy": 1,
        "auroc": 1,
        "confusion": [[3, 0], [0, 5]],
    }
    shown = run("evaluate", model, data).out
    assert "100.0% (95% interval 67.6% to 100.0%)  majority class 62.5%" in shown
    assert "patients are unknown" in shown


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", ["siglip", "clip"])
def test_an_image_gets_the_same_answer_alone_in_a_batch_and_renamed(run, data, tmp_path, request, method, family):
    (concepts := tmp_path / "concepts.yaml").write_text("- spots\n- stripes\n")
    quick = ["--option", "steps=10"] if method.startswith("keep") else []
    backbone, model = request.getfixturevalue(family), tmp_path / "model"
    run("train", data, "-o", model, "--backbone", backbone, "--method", method, "--concepts", concepts, *quick)
    assert len(described(model)["concepts"]) == (2 if quick else 0)
    batch = run("predict", model, data / "test", "--json").json
    assert [item["path"] for item in batch] == sorted(str(path) for path in data.glob("test/*/*"))
    renamed = shutil.copy(batch[4]["path"], tmp_path / "blue.jpg")
    [alone] = run("predict", model, renamed, "--json", "--no-cache").json
    assert alone["probabilities"] == pytest.approx(batch[4]["probabilities"], abs=1e-4)
    assert alone["probability"] == alone["probabilities"][alone["label"]]
    assert sum(alone["probabilities"].values()) == pytest.approx(1)


def test_test_labels_have_no_say_in_the_model(run, model, data, siglip, tmp_path):
    shutil.rmtree(data / "test" / "blue")
    (data / "test" / "red").rename(data / "test" / "blue")
    run("train", data, "-o", tmp_path / "again", "--backbone", siglip, "--option", "steps=10")
    assert described(tmp_path / "again") == described(model)


def test_without_a_test_split_train_cross_validates_and_evaluate_owns_up(run, data, siglip, tmp_path):
    shutil.copy(data / "train/red/0.png", data / "train/red/copy.png")
    model, rows = tmp_path / "model", tmp_path / "rows.csv"
    trained = run(
        "train", data / "train", "-o", model, "--backbone", siglip, "--method", "probe", "--predictions", rows
    )
    assert "Cross-validated on 13 images" in trained.out
    assert "Cross-validated on 13 images: accuracy 100.0%" in (model / "README.md").read_text()
    assert described(model)["training"]["groups"] == 12
    assert [row["truth"] for row in csv.DictReader(rows.read_text().splitlines())] == ["blue"] * 6 + ["red"] * 7
    assert "These are training images" in run("evaluate", model, data / "train").out


def test_training_images_among_the_test_images_are_scored_apart(run, model, data):
    shutil.copy(data / "train/red/0.png", data / "test/red/copy.png")
    scores = run("evaluate", model, data, "--json").json
    assert (scores["n"], scores["clean"]["n"]) == (9, 8)


def test_classes_are_matched_by_name_when_one_is_missing(run, model, data):
    shutil.rmtree(data / "test" / "blue")
    scores = run("evaluate", model, data / "test", "--json").json
    assert (scores["confusion"], scores["auroc"]) == ([[0, 0], [0, 5]], None)


def test_with_shots_no_other_label_is_seen(run, data, siglip, tmp_path):
    write_classes(data / "val", {"red": 2, "blue": 2}, seed=2)
    trained = run("train", data, "-o", tmp_path / "model", "--backbone", siglip, "--shots", 2)
    said = described(tmp_path / "model")
    assert (said["training"]["images"], said["held_out"], said["calibration"]) == ([2, 2], [], None)
    assert "not calibrated" in trained.err
    assert "not calibrated" in run("predict", tmp_path / "model", data / "test").err


def test_one_unreadable_file_does_not_cost_the_rest(run, model, data, siglip, tmp_path):
    (bad := data / "test/blue/1.png").write_bytes(b"")
    predicted = run("predict", model, data / "test", "--json")
    assert predicted.status == 1
    assert [item["label"] for item in predicted.json] == ["blue", None, "blue"] + ["red"] * 5
    assert (predicted.json[1]["status"], predicted.json[1]["error"][:17]) == ("unreadable", "the file is empty")
    scored = run("evaluate", model, data, "--json")
    assert (scored.status, scored.json["n"], scored.json["accuracy"]) == (1, 8, 7 / 8)
    embedded = run("embed", data / "test", "-o", tmp_path / "out.npz", "--backbone", siglip)
    assert embedded.status == 1
    assert str(bad) in embedded.err
    arrays = np.load(tmp_path / "out.npz")
    assert arrays["paths"].tolist() == [item["path"] for item in predicted.json if item["label"]]
    np.testing.assert_allclose(np.linalg.norm(arrays["embeddings"], axis=1), np.ones(7), atol=1e-5)


def test_a_researchers_own_method_is_imported_only_when_named(run, data, siglip, tmp_path, monkeypatch):
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    monkeypatch.chdir(tmp_path)
    own = ["--method", "own_method:Centres"]
    run("train", data, "-o", "model", "--backbone", siglip, *own, "--option", "scale=2")
    assert described(tmp_path / "model")["options"]["scale"] == 2
    run("evaluate", "model", data).refused("own_method:Centres", "--method")
    run("evaluate", "model", data, "--method", "probe").refused("own_method:Centres")
    assert run("evaluate", "model", data, *own, "--json").json["accuracy"] == 1


def test_names_stay_text_in_every_output(run, siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula, markup = "=1+1 é", "<img src=x onerror=alert(1)>|[red]\x1b[2J"
    write_classes(tmp_path / "data", {"red": 4, "blue": 4})
    (tmp_path / "data/red").rename(tmp_path / "data" / formula)
    (tmp_path / "data/blue").rename(tmp_path / "data" / markup)
    trained = run("train", "data", "-o", "model", "--backbone", siglip, "--method", "probe", "--report", "report.html")
    assert "|[red]\\x1b[2J" in trained.out
    assert "<img" not in (tmp_path / "report.html").read_text("utf-8")
    assert r"\<img src=x onerror=alert(1)\>\|\[red\]" in (tmp_path / "model/README.md").read_text("utf-8")
    picture("red", 99).save("@new.png")
    run("predict", "model", "@new.png", "-o", "out.csv")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["path"], row["label"]) == ("'@new.png", f"'{formula}")


def test_no_file_name_reaches_a_model_or_a_report_and_no_picture_unless_asked(run, data, siglip, tmp_path):
    for path in list(data.glob("*/*/*")):
        path.rename(path.with_name(f"Plantedname {path.name}"))
    (data / "test/red/Plantedname bad.png").write_bytes(b"")
    data, out = data.rename(tmp_path / "Plantedname"), tmp_path / "out"
    run("train", data, "-o", out / "model", "--backbone", siglip, "--method", "probe", "--report", out / "plain.html")
    run("evaluate", out / "model", data, "--report", out / "pictures.html", "--with-images")
    files = [path for path in out.rglob("*") if path.is_file() and not path.name.endswith(".key.csv")]
    assert len(files) == 5
    assert not [path for path in files if b"Plantedname" in path.read_bytes()]
    assert "<img" not in (out / "plain.html").read_text()
    assert (out / "pictures.html").read_text().count("<img") == 8
    assert "contains pictures" in (out / "pictures.html").read_text()
