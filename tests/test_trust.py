"""Statuses, and the figures of a report."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import recall_score
from tiny import picture, scan, write_classes

import whyscan
from whyscan.classify.contract import made_up_examples, made_up_task
from whyscan.classify.head import Head
from whyscan.classify.keep_cases import KeepCases
from whyscan.encoders.features import Features
from whyscan.evaluate.interventions import Judged, intervene
from whyscan.evaluate.reliance import Reliance
from whyscan.evaluate.scores import score
from whyscan.learn.conformal import threshold
from whyscan.learn.examples import Examples
from whyscan.learn.familiarity import fit_familiarity, is_familiar
from whyscan.learn.metrics import auroc, auroc_interval


def overlapping(images, seed, apart=1.2):
    draw, labels = np.random.default_rng(seed), np.repeat(range(len(images)), images)
    rows = draw.normal(size=(len(labels), 32 + 5 * 24)).astype("f4")
    rows[:, 32:38] += apart * labels[:, None]
    return Examples(Features.unpack(rows, 32, 24), labels, np.arange(len(labels)))


def test_a_threshold_keeps_99_in_100_or_all_that_a_small_sample_has():
    assert threshold(np.arange(1, 300) / 1000, 1) == 0.003
    assert threshold(np.array([0.5, 0.04, 0.9]), 0.1) == 0.04
    assert threshold(np.array([0.95, 0.99]), 0.1) == 0.1


def test_a_rare_class_is_not_quietly_ruled_out():
    new, missed, wrong, said_ok = overlapping([300, 300], 99), [], [], []
    for seed in range(4):
        head = Head.train(KeepCases(head_weight=0), made_up_task(2), overlapping([300, 30], seed))
        judged = head.judge(new.features)
        ok, errs = np.array(
            [(one.status == "ok", one.logits.argmax() != label) for one, label in zip(judged, new.labels, strict=True)]
        ).T
        missed.append((ok & errs)[300:].mean())
        wrong.append(errs[300:].mean())
        said_ok.append(ok.mean())
    assert np.mean(missed) < 1 / 31 < np.mean(wrong) / 2
    assert np.mean(said_ok) > 0.2


def test_near_copies_in_training_do_not_make_new_patients_unfamiliar():
    patients, new = overlapping([30], 0).features, overlapping([200], 1).features
    slices, groups = patients[np.repeat(np.arange(30), 40)], np.repeat(np.arange(30), 40)
    known = fit_familiarity(slices, groups, 0)
    assert is_familiar(known, new).mean() > 0.95
    assert not is_familiar(known, replace(new, layers=new.layers + 2)).any()


def test_every_interface_says_unfamiliar_of_another_kind_of_image(run, siglip, answerer, tmp_path):
    write_classes(tmp_path / "data", {"red": 20, "blue": 20})
    run("train", tmp_path / "data", "-o", model := tmp_path / "m", "--backbone", siglip, "--option", "head_weight=0")
    Image.fromarray(scan(0) // 128 * 255).save(strange := tmp_path / "strange.png")
    picture("red", 500).save(usual := tmp_path / "usual.png")
    said = run("predict", model, usual, strange, "--json").json
    assert [(one["status"], one["candidates"]) for one in said[:1]] == [("ok", ["red"])]
    assert said[1]["status"] == "unfamiliar"
    assert whyscan.load(model).predict_status([usual, strange]).tolist() == ["ok", "unfamiliar"]
    assert "unfamiliar" in run("predict", model, strange).out
    assert run("explain", model, strange).out.startswith("Unfamiliar")
    asked = run("ask", answerer, strange, "What colour is it?", "--json").json
    assert (asked["status"], asked["reason"]) == ("unfamiliar", "unfamiliar image")
    assert "%" not in run("ask", answerer, strange, "What colour is it?").out
    assert "prevalence of 50.0%" in (model / "README.md").read_text("utf-8")


@pytest.mark.parametrize(("each", "status"), [(2, "unsure"), (7, "unsure"), (8, "ok")])
def test_nothing_is_ok_with_fewer_than_eight_patients_a_class(siglip, each, status):
    images = [picture(colour, seed) for colour in ("red", "blue") for seed in range(each)]
    model = whyscan.Classifier(backbone=str(siglip), options={"head_weight": 0}).fit(images, [0] * each + [1] * each)
    assert set(model.predict_status(images)) == {status}


def test_a_question_that_was_never_asked_about_such_an_image_is_unfamiliar(siglip, bert):
    rows = [
        ((picture(colour, seed), question), answer)
        for colour, question in (("red", "Is the cherry ripe?"), ("blue", "Is the sky clear?"))
        for seed, answer in enumerate(["yes"] * 15 + ["no"])
    ]
    options = {"text_encoder": str(bert), "head_weight": 0}
    model = whyscan.Answerer(backbone=str(siglip), options=options).fit(*zip(*rows, strict=True))
    usual, strange = (model.ask(picture(colour, 99), "Is the cherry ripe?") for colour in ("red", "blue"))
    assert (usual.status != "unfamiliar", strange.reason) == (True, "unfamiliar pair")


def test_patients_with_images_in_both_classes_widen_the_balanced_interval_too():
    labels, patients = np.tile([0, 1], 8), np.repeat([0, 1], 8)
    found = score("ab", labels, np.eye(2)[labels], patients)
    assert found.balanced_accuracy_interval == pytest.approx(found.accuracy_interval)


def test_each_class_has_scikit_learns_sensitivity_and_specificity():
    draw = np.random.default_rng(0)
    labels = draw.integers(3, size=200)
    shares = draw.dirichlet([1] * 4, 200) + 0.3 * np.eye(4)[labels]
    *present, absent = score("abcd", labels, shares, np.arange(200)).by_class
    for label, own in enumerate(present):
        expected = recall_score(labels == label, shares.argmax(1) == label, average=None)
        assert (own.specificity, own.sensitivity) == pytest.approx(tuple(expected))
    assert (absent.n, absent.sensitivity, absent.auroc) == (0, None, None)


def test_the_auroc_interval_covers_the_truth_and_never_claims_certainty():
    draw, positive, truth = np.random.default_rng(0), np.arange(40) < 12, 0.8556  # two unit normals, 1.5 apart
    found = [auroc_interval(auroc(positive, draw.normal(size=40) + 1.5 * positive), 12, 28) for _ in range(400)]
    assert 0.92 < np.mean([low < truth < high for low, high in found]) < 0.99
    assert auroc_interval(1, 5, 5)[0] < 0.8


def test_the_curves_and_the_worst_mistakes_of_a_worked_example():
    confidence, right = np.array([0.99, 0.6, np.nan, 0.95, 0.98]), np.array([True, True, False, False, False])
    found = Reliance(confidence, right, np.array(["ok", "unsure", "unreadable", "ok", "unfamiliar"]), np.arange(5))
    assert found.hardest() == [3, 4, 1, 0]
    np.testing.assert_allclose(found.coverage()[1], [1, 1 / 2, 1 / 3, 2 / 4, 2 / 5])
    np.testing.assert_allclose(found.reliability(), [[0.6, 2.92 / 3], [1, 1 / 3], [1, 3]])
    assert (found.by_status()["ok"].share, found.by_status()["ok"].accuracy) == (0.4, 0.5)


@pytest.mark.parametrize("useful", [True, False])
def test_interventions_tell_knowledge_that_carries_the_verdict_from_knowledge_that_does_not(useful):
    """Only a concept model sees the finding. The class is that finding, or else plain to the backbone."""

    def examples(seed):
        made = made_up_examples([60, 60], 1, seed)
        finding = np.random.default_rng(seed).random(120) < 0.5
        features = replace(made.features, domain=np.where(finding, 1.0, -1.0)[:, None])
        return replace(made, features=features, labels=finding.astype(int) if useful else made.labels)

    task = replace(made_up_task(2), by_name=np.array([[1.0], [0.0]]))
    head, new = Head.train(KeepCases(head_weight=0), task, examples(0)), examples(1)
    found = intervene([Judged(head, np.arange(120), new.features)], new.labels, new.groups, 0)
    accuracies = {kind: own.accuracy for kind, own in found.scores.items()}
    expected = (
        {"none": 0.5, "random": 0.5, "general": 0.5, "ours": 1, "reversed": 0}
        if useful
        else dict.fromkeys(accuracies, 1)
    )
    assert accuracies == pytest.approx(expected, abs=0.15)
    assert ({"none", "random"} <= found.beaten, bool(found.beaten)) == (useful, useful)


def test_a_cross_validated_report_holds_what_a_paper_needs_and_no_path(run, siglip, tmp_path):
    write_classes(data := tmp_path / "Plantedname", {"red": 8, "blue": 8, "green": 8})
    (data / "red").rename(data / "$x^$ <i>")
    (data / "blue" / "notes.txt").write_text("no image")
    (data / "blue" / "empty.png").write_bytes(b"")
    files = ["--report", report := tmp_path / "r.html", "--predictions", tmp_path / "rows.csv", "--with-images"]
    run(
        "train",
        data,
        "-o",
        tmp_path / "m",
        "--backbone",
        siglip,
        "--method",
        "probe",
        "--skip-unreadable",
        "--seed",
        3,
        *files,
    )
    page = report.read_text("utf-8")
    assert not re.search(f"Plantedname|{re.escape(str(siglip.parent))}|<i>|https?:|<script", page)
    assert page.count("<svg") == 4
    for wanted in (
        f"whyscan train DATA --output MODEL --method probe --backbone {siglip.name} --seed 3 --skip-unreadable",
        "1 item: not an image",
        "1 item: unreadable",
        "Random knowledge does as well as ours",
        "Specificity",
        "$x^$ &lt;i&gt;</text>",
        f"numpy {np.__version__}",
    ):
        assert wanted in page
    key, rows = (list(csv.DictReader((tmp_path / name).open(encoding="utf-8"))) for name in ("r.key.csv", "rows.csv"))
    assert [row["path"] for row in key] == [row["path"] for row in rows]
    for number, status in re.findall(r"Case (\d+): \w+</strong>, (\w+)", page):
        assert (key[int(number) - 1]["case"], rows[int(number) - 1]["status"]) == (number, status)
    assert page.count("<img") == 12


def test_an_answerers_report_shows_questions_only_beside_pictures(run, answerer, questions, tmp_path):
    run("evaluate", answerer, questions, "--report", tmp_path / "plain.html")
    run("evaluate", answerer, questions, "--report", tmp_path / "full.html", "--with-images")
    plain, full = ((tmp_path / f"{name}.html").read_text("utf-8") for name in ("plain", "full"))
    assert (plain.count("<svg"), plain.count("<img"), "Is the picture red?" in plain) == (2, 0, False)
    assert (full.count("<img"), "Is the picture red?" in full) == (12, True)
