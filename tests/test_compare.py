"""`whyscan compare`: the same footing for all, the same scores as `train`, and a memory that is never stale."""

import csv
import os
import shutil
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from tiny import picture, scan, write_classes, write_table

import whyscan
from whyscan.api.comparing.entrants import ABLATIONS
from whyscan.classify.probe import Probe

OWN = """
import numpy as np
import whyscan
from helper import SIGN


class Centres(whyscan.Method, frozen=True):
    def fit(self, task, examples):
        pooled = examples.whole.pooled
        return {"centres": np.stack([pooled[examples.labels == n].mean(0) for n in range(len(task.classes))])}

    def score(self, weights, task, features):
        return SIGN * ((features.pooled[:, None] - weights["centres"]) ** 2).sum(2)
"""


@pytest.fixture
def compare(run, siglip):
    return lambda data, *options: run("compare", data, "--backbone", siglip, *options)


@pytest.fixture
def hard(tmp_path):
    """Classes of unequal size that overlap, so that seeds and methods differ."""
    for split, first, sizes in (("train", 0, (14, 7)), ("test", 100, (12, 18))):
        for label, size in enumerate(sizes):
            (folder := tmp_path / "hard" / split / f"class {label}").mkdir(parents=True)
            for number in range(size):
                Image.fromarray(scan(first + 50 * label + number) // 2 + 14 * label).save(folder / f"{number}.png")
    return tmp_path / "hard"


@pytest.mark.parametrize(("method", "amount"), [("keep-cases", "--shots=4"), ("probe", "--fraction=0.4")])
def test_each_seed_scores_what_train_and_evaluate_would(run, compare, hard, siglip, tmp_path, method, amount):
    steps = ["--option", "steps=10"] * (method == "keep-cases")
    plural = amount.replace("fraction", "fractions")
    [row] = compare(hard, "--methods", method, plural, "--seed", 3, "--json", *steps).json
    assert [own["seed"] for own in row["seeds"]] == [3, 4, 5]
    for own in row["seeds"]:
        model = tmp_path / f"model{own['seed']}"
        run("train", hard, "-o", model, "--backbone", siglip, "--method", method, amount, "--seed", own["seed"], *steps)
        alone = run("evaluate", model, hard, "--json").json
        assert [own["accuracy"], own["balanced_accuracy"]] == pytest.approx(
            [alone["accuracy"], alone["balanced_accuracy"]]
        )
    each = [own["accuracy"] for own in row["seeds"]]
    assert len(set(each)) > 1
    assert [row["accuracy"], row["accuracy_std"]] == pytest.approx([statistics.mean(each), statistics.stdev(each)])
    assert (row["n"], row["majority_accuracy"]) == (30, 0.6)


def test_the_table_the_spreadsheet_and_the_page(compare, hard, tmp_path):
    table, page = tmp_path / "table.csv", tmp_path / "page.html"
    options = ["--methods", "gda,zero-shot,gda+views=1", "--shots", "2,1", "--fractions", "1", "--seeds", 2]
    said = compare(hard, *options, "-o", table, "--report", page)
    assert said.status == 0
    assert "18 fits will take about" in said.err
    for words in (
        "Learning curves",
        "majority class scores 60.0%",
        "zero-shot: learns from no",
        "1 view of an image, not 8",
    ):
        assert words in said.out
    rows, again = list(csv.DictReader(table.open())), compare(hard, *options, "--json").json
    assert [row["seed"] for row in rows] == ["0", "1", "mean"] * 9
    assert [float(row["accuracy"]) for row in rows[2::3]] == [row["accuracy"] for row in again]
    assert [(row["shots"], row["fraction"]) for row in again[:3]] == [(2, None), (1, None), (None, 1)]
    assert "<svg" in (text := page.read_text("utf-8"))
    assert str(tmp_path) not in text
    compare(hard, *options, "-o", table).refused(table, "--force")


def test_all_methods_get_the_same_examples_and_no_others(hard, siglip):
    given = []

    class Spy(Probe, frozen=True):
        def fit(self, task, examples):
            given.append((examples.features.pooled.tobytes(), examples.labels.tolist(), examples.views))
            return super().fit(task, examples)

    whyscan.compare(hard, [Spy(c=1), Spy(c=2)], shots=2, seeds=2, backbone=siglip, cache=False)
    assert given[0] == given[1] != given[2] == given[3]
    assert given[0][1:] == ([0, 0, 1, 1], 8)


def test_without_a_split_patients_are_held_out_in_turn(compare, tmp_path):
    """Labels drawn at random for each patient: only a leak can beat chance."""
    rows = [("image", "label", "patient")]
    for patient, label in enumerate(np.random.default_rng(0).permutation(40) % 2):
        for number in range(2):
            Image.fromarray(np.roll(scan(patient), number, 0)).save(tmp_path / f"{patient}-{number}.png")
            rows.append((f"{patient}-{number}.png", "ab"[label], patient))
    method = "keep-cases+head_weight=0+views=1"
    [row] = compare(write_table(tmp_path / "all.csv", rows), "--methods", method, "--seeds", 2, "--json").json
    assert (row["n"], row["split"], row["trained_on"]) == (80, "cross-validated", 64)
    assert row["accuracy"] < 0.7


def test_by_default_slow_methods_are_left_out_and_named(compare, data, monkeypatch):
    monkeypatch.setattr("whyscan.api.comparing.running.LONGEST_THROUGH_BACKBONE", 0)
    said = compare(data, "--shots", 1, "--seeds", 1, "--option", "steps=2", "--json")
    quick = [
        "keep-cases",
        "keep",
        "probe",
        "zero-shot",
        "tip-adapter",
        "tip-adapter-f",
        "gda",
        "proker",
        "graph-adapter",
    ]
    assert [row["method"] for row in said.json] == quick
    assert said.err.index("Left out as too slow on this computer: coop (") < said.err.index("fits will take")
    named = compare(data, "--methods", "coop,lasp", "--shots", 1, "--seeds", 1, "--option", "steps=2", "--json")
    assert len(named.json) == 2
    assert "coop, lasp: stops after 2 of its schedule's 50 steps" in named.err


def test_a_killed_comparison_goes_on_and_ends_as_an_unbroken_one(compare, hard, siglip, own_cache):
    options = ["--methods", "gda", "--shots", "3", "--seeds", "25", "--device", "cpu"]
    process = subprocess.Popen([sys.executable, "-m", "whyscan", "compare", hard, "--backbone", siglip, *options])
    while not list(own_cache.glob("comparisons/*/[!.]*")) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    done = len(list(own_cache.glob("comparisons/*/[!.]*")))
    assert 0 < done < 25
    resumed = compare(hard, *options, "--json")
    assert f"{done} of 25 fits are taken from an earlier run" in resumed.err
    shutil.rmtree(own_cache / "comparisons")
    runs = (said.json[0]["seeds"] for said in (resumed, compare(hard, *options, "--json")))
    first, second = ([own["accuracy"] for own in seeds] for seeds in runs)
    assert first == second


def test_no_row_is_taken_from_other_data_settings_or_code(compare, data, clip, own_cache, monkeypatch):
    def reused(*options):
        said = compare(data, "--methods", "keep", "--seeds", 1, "--option", "steps=1", *options)
        assert said.status == 0, said.err
        return "from an earlier run" in said.err

    assert (reused(), reused()) == (False, True)
    others = ["--option=beta=0.5", "--seed=1", "--shots=2", "--limit=4", "--precision=float", "--modality=scan"]
    for option in (*others, "--option=flips=yes", f"--backbone={clip}", "--no-cache"):
        assert not reused("--device=cpu", option), option
    picture("red", 77).save(data / "train" / "red" / "0.png")
    assert not reused()
    (data / "test" / "red" / "4.png").rename(data / "test" / "blue" / "4.png")
    assert (reused(), reused()) == (False, True)
    monkeypatch.setattr("whyscan.api.comparing.memory._shared_code", lambda: "a later release")
    assert not reused()


def test_a_researchers_own_method_runs_again_when_a_file_beside_it_changes(data, siglip, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    command = [sys.executable, "-B", "-m", "whyscan", "compare", data, "--backbone", siglip, "--methods", "own:Centres"]
    for sign, accuracy in ((-1, "100.0%"), (1, " 0.0%")):
        (tmp_path / "helper.py").write_text(f"SIGN = {sign}")
        said = subprocess.run([*command, "--seeds", "1"], cwd=tmp_path, capture_output=True, text=True, check=True)
        assert accuracy in next(line for line in said.stdout.splitlines() if line.startswith("  own:Centres"))


def test_keeps_ablations_are_methods_with_settings(compare, data):
    names = ",".join(name for name in ABLATIONS if name.startswith("keep"))
    found = compare(data, "--methods", names, "--shots", 2, "--seeds", 1, "--option", "steps=1", "--json").json
    assert [row["method"] for row in found[:4]] == ABLATIONS["keep-table-4"]
    assert len(found) == 4 + 6 + 6


def test_answerers_and_lapas_ablations(run, questions, small, answerer):
    said = run("compare", questions, "--methods", "lapa-cases,lapa-table-2", "--seeds", 1, *small, "--json")
    assert [row["method"] for row in said.json] == ["lapa-cases", *ABLATIONS["lapa-table-2"]]
    alone = run("evaluate", answerer, questions, "--json").json
    for key in ("n", "accuracy", "open", "closed", "blind_accuracy"):
        assert said.json[0][key] == pytest.approx(alone[key])
    run("compare", questions, "--shots", 2, *small).refused("--fraction")
    run("compare", questions, "--methods", "gda").refused("does not answer questions")


def test_unreadable_and_leaked_images_are_said(compare, data):
    (data / "test" / "red" / "0.png").write_bytes(b"")
    shutil.copy(data / "train" / "blue" / "0.png", data / "test" / "blue" / "0.png")
    said = compare(data, "--methods", "probe", "--seeds", 1, "--json")
    assert (said.status, said.json[0]["accuracy"]) == (1, 7 / 8)
    assert "Leak: 1 of the 7" in said.err
    (data / "train" / "red" / "1.png").write_bytes(b"")
    compare(data, "--methods", "probe").refused("1.png", "--skip-unreadable")
    assert compare(data, "--methods", "probe", "--seeds", 1, "--skip-unreadable", "--json").json[0]["trained_on"] == 11


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--methods", "kep"], "no method kep"),
        (["--methods", ","], "no method to compare"),
        (["--methods", "keep+beta"], "NAME=VALUE"),
        (["--methods", "keep+beta=2"], "beta"),
        (["--methods", "probe", "--option", "beta=1"], "None of these methods has the option beta"),
        (["--shots", "1;4"], "commas"),
        (["--shots", "1,7"], "only 6 training images"),
        (["--shots", "0"], "too few"),
        (["--fractions", "10"], "at most 1"),
        (["--fractions", "nan"], "at most 1"),
        (["--seeds", "0"], "--seeds"),
        (["--seed", "-1"], "seed"),
        (["--split", "val"], "no val split"),
        (["--split", "train", "--limit", "3"], "--limit"),
        (["--graph", "x"], "--graph is not for classes"),
    ],
)
def test_a_mistake_is_refused_before_any_encoding(compare, data, own_cache, options, words):
    compare(data, *options).refused(words)
    assert not (own_cache / "features").exists()


def test_too_few_images_to_cross_validate(compare, tmp_path):
    write_classes(tmp_path / "few", {"red": 1, "blue": 3})
    compare(tmp_path / "few", "--methods", "probe").refused("too few images")


TWIN = """
import numpy as np, whyscan
class Mine(whyscan.Method, frozen=True):
    def fit(self, task, examples):
        means = np.stack([examples.whole.pooled[examples.labels == n].mean(0) for n in range(2)])
        examples.features.pooled[:] = 0
        return {"means": means}
    def score(self, weights, task, features):
        return SCORE ((features.pooled[:, None] - weights["means"]) ** 2).sum(2)
"""


def test_methods_of_one_name_share_no_row_and_none_spoils_anothers_features(compare, data, tmp_path, monkeypatch):
    for name, score in (("nearest", "-"), ("farthest", "+"), ("narrow", "np.ones((1, 1)) or")):
        (tmp_path / f"{name}.py").write_text(TWIN.replace("SCORE", score))
        os.utime(tmp_path / f"{name}.py", (0, 0))
    monkeypatch.syspath_prepend(tmp_path)
    rows = [
        compare(data, "--methods", f"{name}:Mine,probe", "--seeds", 1, "--json").json
        for name in ("nearest", "farthest")
    ]
    assert [[row["accuracy"] for row in own] for own in rows] == [[1, 1], [0, 1]]
    compare(data, "--methods", "narrow:Mine").refused("narrow:Mine failed", "shape (1, 1)")
