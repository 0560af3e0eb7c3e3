"""End to end, as whole processes, on the default backbone. The first run downloads it. The demo is the wheel's."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest
import transformers
from served import served
from tiny import picture, scan

from whyscan import load, read_image
from whyscan.encoders.backbone import Backbone
from whyscan.settings import DEFAULT_BACKBONE

ROOT = Path(__file__).parents[1]
HEAVY = {"torch", "transformers", "sklearn", "scipy", "pandas"}
# Runs the command with Python's sockets shut, and then says what was imported.
WATCHED = """
import atexit, json, sys
def shut(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("NETWORK", file=sys.stderr)
        raise OSError("no network")
sys.addaudithook(shut)
atexit.register(lambda: print(json.dumps(sorted(sys.modules)), file=sys.stderr))
from whyscan.cli.main import main
main()
"""


def whyscan(*arguments, **options):
    done = subprocess.run([sys.executable, "-m", "whyscan", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def offline(*arguments):
    done = subprocess.run([sys.executable, "-c", WATCHED, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "NETWORK" not in done.stderr
    return done.stdout, set(json.loads(done.stderr.splitlines()[-1]))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command of the wheel, in a new environment that sees this one's libraries and not the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    venv.create(folder / "env")
    paths = sysconfig.get_paths("venv", dict.fromkeys(("base", "platbase"), folder / "env"))
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    install = ["install", "-q", "--no-index", "--no-deps", "--ignore-installed", "--no-compile", *folder.glob("*.whl")]
    subprocess.run([python, "-m", "pip", *install], check=True)
    where = subprocess.check_output([python, "-c", "import whyscan; print(whyscan.__file__)"], cwd=folder, text=True)
    assert Path(where).is_relative_to(folder)
    return shutil.which("whyscan", path=paths["scripts"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory, installed):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "whyscan-demo", subprocess.check_output([installed, "demo"], cwd=folder, text=True)


def test_the_wheel_declares_all_that_it_imports():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    project, owners = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"], packages_distributions()
    declared = set(map(plain, project["dependencies"]))
    nodes = [node for file in ROOT.glob("src/**/*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    outside = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"whyscan"}
    assert {name for name in outside if declared.isdisjoint(map(plain, owners.get(name, ())))} == {"open_clip", "ray"}


def test_the_wheel_serves_the_page_and_a_flipped_finding_changes_the_verdict(demo, installed):
    with served(demo[0], "model", command=[installed]) as server:
        assert [server.get(path).status_code for path in ("/", "/docs", "/static/main.js")] == [200] * 3
        image = demo[0] / "images/test/suspicious/lesion-084.png"
        said = server.upload("explain", image, html=True).json()
        present = [f"{one['name']}=no" for one in said["concepts"] if one["present"]]
        assert (said["label"], len(present)) == ("suspicious", 2)
        assert server.upload("explain", image, set=present).json()["label"] == "harmless"


def test_the_demo_learns_and_ends_with_its_report(demo):
    folder, said = demo
    assert "synthetic" in said
    assert "whyscan train YOUR_FOLDER" in said
    assert "synthetic" in Path(said.splitlines()[-1].removeprefix("Report: ")).read_text("utf-8")
    scores = json.loads(whyscan("evaluate", folder / "model", folder / "images", "--json"))
    assert (scores["n"], scores["majority_accuracy"], scores["trained_on"]) == (40, 0.5, 0)
    assert scores["accuracy"] >= 0.85


def test_the_demos_findings_are_taught_from_sixteen_images_and_are_right(demo):
    options = ["--annotations", demo[0] / "annotations.csv", "--json"]
    scores = json.loads(whyscan("evaluate", demo[0] / "model", demo[0] / "images", *options))["annotated"]["concepts"]
    assert [(score["n"], score["accuracy"] >= 0.9) for score in scores] == [(40, True)] * 3
    assert len(re.findall(r"taught +[\d.]+ +8 yes, 8 no", demo[1])) == 3


def test_the_demos_heat_lies_in_the_lesion_and_a_scan_is_unfamiliar(demo):
    model, hits = load(demo[0] / "model"), []
    for image in sorted(demo[0].glob("images/test/*/*"))[::2]:
        pixels, heat = np.asarray(read_image(image), float), model.explain(image).heatmap
        hits.append(np.abs(pixels.reshape(-1, 3)[heat.argmax()] - np.median(pixels[:16], axis=(0, 1))).max() > 40)
    assert sum(hits) >= 18, hits  # of 20. A peak on a ragged border can fall in a notch
    assert model.predict_status([image, scan(0)]).tolist() == ["ok", "unfamiliar"]
    assert "Finding: a blue patch" in (demo[0] / "explanation.html").read_text("utf-8")
    assert "does better than random" in (demo[0] / "report.html").read_text("utf-8")


def test_explain_works_offline_and_imports_nothing_heavy(demo, tmp_path):
    image = min(demo[0].glob("images/test/suspicious/*"))
    said, imported = offline("explain", demo[0] / "model", image, "-o", tmp_path / "page.html", "--device", "cpu")
    assert said.startswith("The model says suspicious")
    assert not imported & (HEAVY | {"matplotlib"})


def test_the_demo_answers_a_question_in_new_words(demo):
    assert re.search(r"Is there a blue patch in this lesion\?'?\nyes \(", demo[1])


def test_an_answerer_works_offline_and_beats_the_blind_model(demo):
    scores = json.loads(offline("evaluate", demo[0] / "answerer", demo[0] / "questions.csv", "--json")[0])
    assert scores["accuracy"] >= 0.75
    assert scores["blind_accuracy"] <= 0.55


def test_ask_does_without_transformers_and_reads_questions_as_it_would(demo):
    image = min(demo[0].glob("images/test/suspicious/*"))
    said, imported = offline("ask", demo[0] / "answerer", image, "Is it harmless or suspicious?")
    assert said.startswith("suspicious")
    assert not imported & (HEAVY - {"torch"})
    text = load(demo[0] / "answerer").model_.text
    theirs = text.model(text.tokenize(["which organ is this"])[0]).last_hidden_state[0]
    np.testing.assert_allclose(text(["which organ is this"]).tokens[0], theirs.detach(), atol=1e-4)


def test_questions_unlike_those_of_training_are_unfamiliar(demo):
    model, image = load(demo[0] / "answerer"), min(demo[0].glob("images/test/suspicious/*"))
    for question in ("does the lesion have black dots", "Are there black dots in the lesion?"):
        assert model.ask(image, question).status == "ok", question
    assert model.ask(image, "How many signs?").reason in (None, "rivals")  # the count may be in doubt, not the question
    strange = ("What is the patient's name?", "Is the patient pregnant?", "Does the lesion not have black dots?")
    for question in (*strange, "Is it malignant or inflamed?", "Does the lesion have hair?"):
        reply = model.ask(image, question)
        assert (reply.status, reply.support) == ("unfamiliar", ()), question
        assert reply.probability <= 0.5


def test_predict_works_offline_and_imports_nothing_heavy(demo):
    image = min(demo[0].glob("images/test/suspicious/*"))
    said, imported = offline("predict", demo[0] / "model", image, "--no-cache", "--device", "cpu")
    assert "suspicious" in said.removeprefix(f"  {image}")
    assert "onnxruntime" in imported
    assert not imported & HEAVY


def test_predict_in_float_needs_no_transformers(demo):
    image = min(demo[0].glob("images/test/suspicious/*"))
    said, imported = offline("predict", demo[0] / "model", image, "--no-cache", "--precision", "float")
    assert "suspicious" in said.removeprefix(f"  {image}")
    assert imported & HEAVY == {"torch"}


def test_train_works_offline_with_new_prompts(demo, tmp_path):
    _, imported = offline("train", demo[0] / "images", "-o", tmp_path / "model", "--method", "zero-shot")
    assert "transformers" in imported


def test_help_imports_no_numerical_library():
    said, imported = offline("--help")
    assert "train" in said
    assert not imported & (HEAVY | {"numpy", "onnxruntime"})


def test_int8_agrees_with_float(demo, tmp_path):
    images = sorted(demo[0].glob("images/test/*/*"))[::7]
    for precision in ("auto", "float"):
        whyscan("embed", *images, "-o", tmp_path / f"{precision}.npz", "--precision", precision, "--device", "cpu")
    int8, reference = (np.load(tmp_path / f"{name}.npz")["embeddings"] for name in ("auto", "float"))
    assert 0.995 <= (int8 * reference).sum(axis=1).mean() < 0.99999


def test_preprocessing_is_the_real_processors(demo):
    backbone, image = Backbone.open(DEFAULT_BACKBONE), picture("green", 0, (500, 300))
    theirs = transformers.AutoImageProcessor.from_pretrained(backbone.folder)(image, return_tensors="np").pixel_values
    np.testing.assert_allclose(backbone.facts.preprocessing(image), theirs[0], atol=1e-6)


def test_telemetry_is_off_whatever_the_environment_says():
    code = (
        "import whyscan, os, huggingface_hub.constants as hub;"
        "print(hub.HF_HUB_DISABLE_TELEMETRY, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    wanting = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "0", "ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=wanting, text=True).split() == ["True", "1"]
