"""Leaks, shortcuts and burnt-in text."""

import base64
import io
import json
import shutil

import numpy as np
import pytest
from dicoms import dicom, put
from PIL import Image, ImageDraw, ImageEnhance, ImageFont
from tiny import scan

from whyscan.arrays import unit
from whyscan.data.burnt_in import has_burnt_in_text
from whyscan.data.copies import find_copies
from whyscan.data.neighbours import nearest
from whyscan.data.survey import survey
from whyscan.images.reading import AS_SAVED


def jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def noisy(image, deviation=12, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, image.size[::-1])
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


CHANGES = {
    "identical": lambda image: image,
    "saved-again": jpeg,
    "resized": lambda image: image.resize((128, 128)),
    "flipped": lambda image: image.transpose(Image.Transpose.FLIP_TOP_BOTTOM),
    "quarter-turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "turned": lambda image: image.rotate(23, Image.Resampling.BILINEAR),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.5),
    "noisy": noisy,
    "turned-and-enlarged": lambda image: image.rotate(12, Image.Resampling.BILINEAR, expand=True),
}


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def drawn(seed, size=(240, 180)):
    return Image.fromarray(scan(seed, size))


@pytest.fixture
def leaky(tmp_path):
    for number in range(20):
        save(tmp_path / f"data/train/{'ab'[number % 2]}/{number}.png", drawn(number))
        save(tmp_path / f"data/test/{'ab'[number % 2]}/new-{number}.png", drawn(100 + number))
    for number, (name, change) in enumerate(CHANGES.items()):
        save(tmp_path / f"data/test/{'ab'[number % 2]}/{name}.png", change(drawn(number)))
    return tmp_path / "data"


def expected_leaks(data):
    return sorted(
        (str(data / f"test/{'ab'[n % 2]}/{name}.png"), str(data / f"train/{'ab'[n % 2]}/{n}.png"))
        for n, name in enumerate(CHANGES)
    )


def pairs(found):
    return sorted((leak["path"], leak["copy_of"]) for leak in found["leaks"])


def test_check_finds_each_kind_of_copy_and_nothing_else(run, leaky):
    checked = run("check", leaky, "--json")
    assert checked.status == 0
    assert checked.json["splits"] == {"train": {"a": 10, "b": 10}, "test": {"a": 15, "b": 15}}
    assert pairs(checked.json) == expected_leaks(leaky)
    assert (checked.json["conflicts"], checked.json["burnt_in_text"]) == ([], [])
    assert "copy a training image: 10" in run("check", leaky).out


def test_evaluate_scores_the_clean_rest(run, leaky, siglip, tmp_path, monkeypatch):
    model = tmp_path / "model"
    run("train", leaky, "-o", model, "--backbone", siglip, "--method", "probe", "--option", "views=1")
    scores = run("evaluate", model, leaky, "--json").json
    assert pairs(scores) == expected_leaks(leaky)
    alone = run("evaluate", model, leaky / "test", "--json").json  # the cache remembers the training images
    assert (len(alone["leaks"]), alone["clean"]) == (10, scores["clean"])
    monkeypatch.setenv("WHYSCAN_CACHE", str(tmp_path / "empty"))
    assert "Only exact copies of 19 training images" in run("evaluate", model, leaky / "test").out
    for path, _ in pairs(scores):
        (leaky / path).unlink()
    assert run("evaluate", model, leaky, "--json").json["confusion"] == scores["clean"]["confusion"]


def test_copies_stay_together_in_training_and_conflicts_are_named(run, leaky, siglip, tmp_path):
    save(leaky / "train/b/turned.png", CHANGES["turned"](drawn(0)))
    shutil.rmtree(leaky / "test")
    [conflict] = run("check", leaky, "--json").json["conflicts"]
    assert [(item["path"], item["label"]) for item in conflict] == [
        (str(leaky / "train/a/0.png"), "a"),
        (str(leaky / "train/b/turned.png"), "b"),
    ]
    trained = run("train", leaky, "-o", tmp_path / "model", "--backbone", siglip, "--method", "zero-shot")
    assert "conflicting labels" in trained.err
    assert json.loads((tmp_path / "model/model.json").read_text())["training"]["groups"] == 20


def test_a_patient_on_both_sides_is_a_leak(run, siglip, tmp_path):
    for number, (split, patient) in enumerate([*(("train", n) for n in range(8)), ("test", 0), ("test", 9)]):
        put(tmp_path / f"data/{split}/{'ab'[number % 2]}/{number}", dicom(scan(number), PatientID=f"P{patient}"))
    [shared] = run("check", tmp_path / "data", "--json").json["shared_patients"]
    assert (shared["path"], shared["patient"]) == (str(tmp_path / "data/test/a/8"), "P0")
    assert "  P0: " in run("check", tmp_path / "data").out
    run("train", tmp_path / "data", "-o", tmp_path / "model", "--backbone", siglip, "--method", "zero-shot")
    assert run("evaluate", tmp_path / "model", tmp_path / "data", "--json").json["clean"]["counts"] == [0, 1]


def test_images_that_all_look_alike_are_not_all_copies():
    images = [noisy(drawn(0, (96, 96)), 6, seed) for seed in range(30)]
    seen = survey([*images, CHANGES["flipped"](images[3])], AS_SAVED, cache=False)
    assert find_copies(seen).family.tolist() == [*range(30), 3]


def test_patients_with_one_outline_are_not_copies_but_an_image_under_two_names_is():
    x, y = np.ogrid[-64:64, -64:64]
    outlines = [Image.fromarray(np.uint8(128) * ((x / (40 + n // 2)) ** 2 + (y / 50) ** 2 < 1)) for n in range(30)]
    images = [noisy(outline, 8, seed) for seed, outline in enumerate(outlines)]
    seen = survey([*images, CHANGES["darker"](images[3])], AS_SAVED, cache=False)
    assert find_copies(seen, [f"P{number}" for number in range(31)]).family.tolist() == [*range(30), 3]


def test_blank_pictures_copy_only_their_like():
    seen = survey([Image.new("L", (50, 50), shade) for shade in (0, 200, 0)], AS_SAVED, cache=False)
    assert find_copies(seen).family.tolist() == [0, 1, 0]


def test_near_vectors_are_found_among_too_many_to_compare_all():
    draw = np.random.default_rng(0)
    vectors = draw.normal(size=(5000, 64))
    vectors = unit(np.concatenate([vectors, vectors + draw.normal(0, 0.3, vectors.shape)])).astype("f4")
    found = nearest(vectors, 1)
    assert np.sum(found[:, 1] - found[:, 0] == 5000) >= 4990


@pytest.mark.parametrize(
    ("fact", "tags"),
    [
        ("manufacturer or camera", [{"Manufacturer": "Acme"}, {"Manufacturer": "Zenith"}]),
        ("view", [{"ViewPosition": "AP"}, {"ViewPosition": "PA"}]),
        ("modality", [{"Modality": "CR"}, {"Modality": "DX"}]),
    ],
)
def test_a_scanner_that_follows_the_label_is_a_shortcut(run, siglip, tmp_path, fact, tags):
    for name, scanner in (("follows", lambda n: (n + (n < 4)) % 2), ("unrelated", lambda n: n // 2 % 2)):
        for number in range(40):
            put(tmp_path / name / "ab"[number % 2] / str(number), dicom(scan(number), **tags[scanner(number)]))
    found = run("check", tmp_path / "follows", "--json").json["shortcut"]
    assert (found["accuracy"], found["majority_accuracy"], found["facts"]) == (0.9, 0.5, [fact])
    assert not run("check", tmp_path / "unrelated", "--json").json["shortcut"]["beats_majority"]
    trained = run("train", tmp_path / "follows", "-o", tmp_path / "m", "--backbone", siglip, "--method", "zero-shot")
    for said in (trained.out, run("evaluate", tmp_path / "m", tmp_path / "follows").out):
        assert "may learn the scanner" in said


def test_a_view_that_gives_a_rare_class_away_is_a_shortcut(run, tmp_path):
    for number in range(120):
        put(tmp_path / "ab"[number >= 12] / str(number), dicom(scan(number), ViewPosition=["AP", "PA"][number >= 30]))
    found = run("check", tmp_path, "--json").json["shortcut"]
    assert (found["accuracy"], found["facts"]) == (0.9, ["view"])
    assert found["balanced_accuracy"] == pytest.approx((1 + 90 / 108) / 2)


def test_three_originals_with_many_copies_are_three_families():
    images = [
        drawn(seed, (128, 128)).rotate(angle, Image.Resampling.BILINEAR)
        for seed in range(3)
        for angle in range(0, 80, 10)
    ]
    assert find_copies(survey(images, AS_SAVED, cache=False)).family.tolist() == [0] * 8 + [1] * 8 + [2] * 8


def test_a_size_that_follows_the_label_is_a_shortcut(run, tmp_path):
    for number in range(30):
        save(tmp_path / "ab"[number % 2] / f"{number}.png", drawn(number, (60 + number + 50 * (number % 2), 64)))
    assert run("check", tmp_path, "--json").json["shortcut"]["facts"] == ["image size"]


def with_text(image, size, shade=255):
    image = image.copy()
    ImageDraw.Draw(image).text((size, size), "DOE^JANE 1961-03-04", shade, ImageFont.load_default(size))
    return image


@pytest.mark.parametrize(("side", "size"), [(224, 10), (512, 12), (512, 24), (2000, 30), (3000, 90)])
def test_burnt_in_text_is_found_light_on_dark_and_dark_on_light(side, size):
    dark = Image.fromarray(scan(0, (side, side)) // 2)
    assert not has_burnt_in_text(dark)
    assert has_burnt_in_text(with_text(dark, size))
    assert has_burnt_in_text(with_text(Image.eval(dark, lambda shade: 255 - shade), size, 0))


def test_pictures_that_may_show_a_name_are_listed_and_kept_out_of_a_report(run, model, data, tmp_path):
    save(written := data / "test/red/written.png", with_text(Image.new("L", (256, 256)), 14))
    put(declared := data / "test/red/x.dcm", dicom(scan(0), BurnedInAnnotation="YES"))
    assert run("check", data, "--json").json["burnt_in_text"] == [str(written), str(declared)]
    run("evaluate", model, data, "--report", report := tmp_path / "r.html", "--with-images")
    assert report.read_text().count("<img") == 8
    assert "Burnt-in text is likely in 2 images" in report.read_text()


def test_a_reports_pictures_have_the_window_that_was_scored(run, model, tmp_path):
    put(tmp_path / "ct/red/1", dicom(scan(0).astype(np.int16), Modality="CT"))
    for window, grey in (("5000,10", 0), ("-5000,10", 255)):
        run(
            "evaluate",
            model,
            tmp_path / "ct",
            "--report",
            page := tmp_path / f"{grey}.html",
            "--with-images",
            "--window",
            window,
        )
        shown = Image.open(io.BytesIO(base64.b64decode(page.read_text().split("base64,")[1].split('"')[0])))
        assert shown.convert("L").getextrema() == (grey, grey)
