"""Explanations are the computation, and their pages are safe to send."""

import base64
import csv
import io
import re
import shutil

import numpy as np
import pytest
from dicoms import write_series
from PIL import Image
from tiny import picture, scan

import whyscan
from whyscan.encoders.textures import covariances, texture_steps, textures_of

QUICK = {"views": 2, "steps": 10}
MARKS = {"red": (255, 0, 0), "green": (0, 255, 0)}


def marked(seed, size=(96, 96), **places):
    """A grey texture, with a square of each colour at (across, down), from 0 to 1."""
    pixels = np.repeat(scan(seed, size)[..., None] // 4 + 96, 3, axis=2)
    for colour, (across, down) in places.items():
        rows, columns = (
            np.abs(np.linspace(0, 1, n) - at) < 0.11 for n, at in zip(size[::-1], (down, across), strict=True)
        )
        pixels[np.ix_(rows, columns)] = MARKS[colour]
    return Image.fromarray(pixels)


def fitted(backbone, method="keep-cases", shuffle=False, **options):
    """Sick images have a red square. A green one is a finding, which most sick images have and few others."""
    draw, images, ticks = np.random.default_rng(0), [], []
    for number in range(48):
        spots = np.array(np.divmod(draw.permutation(16)[:2], 4)).T / 4 + 0.125
        ticks.append({"green spot": (number // 2 % 4 > 0) == bool(number % 2)})
        places = {"red": spots[0]} if number % 2 else {}
        images.append(marked(number, **places, **({"green": spots[1]} if ticks[-1]["green spot"] else {})))
    labels = ["well", "sick"] * 24
    options = {} if method in ("probe", "zero-shot") else QUICK | options
    model = whyscan.Classifier(method, backbone=str(backbone), concepts=["haze"], options=options)
    return model.fit(images, draw.permutation(labels) if shuffle else labels, annotations=ticks)


@pytest.fixture(scope="module")
def spotter(siglip):
    return fitted(siglip, head_weight=0, retakes=False)  # a random backbone sees little else than tones


def peak(heat):
    down, across = np.unravel_index(heat.argmax(), heat.shape)
    return across / heat.shape[1], down / heat.shape[0]


def log_odds(model, image, found):
    shares = dict(zip(model.classes_, model.predict_proba([image])[0], strict=True))
    return np.log(shares[found.label] / shares[found.against])


@pytest.mark.parametrize("method", ["keep-cases", "keep", "probe", "zero-shot"])
def test_the_parts_add_up_to_what_predict_says(siglip, method):
    model = fitted(siglip, method, **({"head_weight": 0.1} if method == "keep-cases" else {}))
    for image in (marked(100, red=(0.4, 0.6), green=(0.9, 0.1)), marked(101)):
        found = model.explain(image)
        assert found.label == model.predict([image])[0]
        assert found.base + sum(part.value for part in found.contributions) == pytest.approx(found.score, abs=1e-6)
        assert found.score == pytest.approx(log_odds(model, image, found), abs=1e-6)
        assert ("case" in {part.kind for part in found.contributions}) == (method == "keep-cases")
        assert (found.label in [word.word.rstrip(",") for word in found.words]) == (method != "probe")
        assert np.ptp(found.heatmap) > 0


def test_without_a_head_the_cases_and_concepts_leave_nothing_to_appearance(spotter):
    found = spotter.explain(marked(100, red=(0.4, 0.6)))
    assert found.contributions[-1].kind == "appearance"
    assert abs(found.contributions[-1].value) < 1e-6 < abs(found.score)
    assert [(case.label == "sick", case.value > 0) for case in found.cases] == [(True, True)] * 3 + [(False, False)] * 3
    assert all((case.number % 2 == 0) == (case.label == "sick") for case in found.cases)


def test_a_training_image_is_its_own_nearest_case(model, data):
    found = whyscan.load(model).explain(image := data / "train" / "red" / "4.png")
    assert (found.cases[0].path, found.cases[0].label) == (str(image), "red")
    assert found.cases[0].likeness == pytest.approx(1, abs=1e-3)
    assert "trained on this very image" in found.text
    with pytest.raises(whyscan.WhyscanError, match="input"):
        found.save(image, force=True)


def test_a_word_of_keeps_prompt_is_worth_what_the_score_loses_without_it(siglip):
    model, image = fitted(siglip, "keep"), marked(100, red=(0.4, 0.6), green=(0.9, 0.1))
    found, head = model.explain(image), model.model_.head
    words, encode = [word.word for word in found.words], head.task.encode_text
    assert "green spot" in " ".join(words)
    shorter = " ".join(word for word in words if word != "green")
    object.__setattr__(
        head.task, "encode_text", lambda texts: encode([shorter if t == " ".join(words) else t for t in texts])
    )
    lost = found.score - log_odds(model, image, found)
    assert found.words[words.index("green")].importance == pytest.approx(lost, rel=1e-2)


@pytest.mark.parametrize("size", [(96, 96), (240, 80), (70, 200)])
def test_heat_lies_on_what_made_the_verdict_and_the_finding_whatever_the_shape(spotter, size):
    for red, green in (((0.875, 0.125), (0.125, 0.625)), ((0.375, 0.875), (0.875, 0.375))):
        alone, other = spotter.explain(marked(8, size, red=red)), spotter.explain(marked(7, size, green=green))
        assert (alone.label, alone.heatmap.shape) == ("sick", size[::-1])
        assert peak(alone.heatmap) == pytest.approx(red, abs=0.15)
        assert peak(other.finding_heats["green spot"].at(size)) == pytest.approx(green, abs=0.15)


def test_a_textures_step_is_what_swapping_that_patch_changes():
    patches, others, basis = (
        np.random.default_rng(n).normal(size=shape) for n, shape in enumerate([(2, 196, 16), (2, 196, 16), (2, 16, 4)])
    )
    swapped = patches.copy()
    swapped[:, 90] = others[:, 90]
    before, after = textures_of(covariances(np.stack([patches, swapped]), basis, "cpu")).reshape(2, -1)
    step = texture_steps(patches, others, basis)[90]
    assert np.linalg.norm(step - (before - after)) < 0.1 * np.linalg.norm(step)


def test_clip_sees_only_the_middle_of_a_wide_image(clip):
    wide = marked(5, (288, 96))
    wide.paste(marked(6, red=(0.875, 0.125)), (96, 0))
    heat = fitted(clip, head_weight=0).explain(wide).heatmap
    assert not heat[:, :96].any()
    assert not heat[:, 192:].any()
    assert peak(heat[:, 96:192]) == pytest.approx((0.875, 0.125), abs=0.15)


def test_a_large_turned_jpeg_gets_the_map_of_its_upright_picture(spotter, tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    marked(8, (901, 603), red=(0.875, 0.125)).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=tags)
    heat = spotter.explain(tmp_path / "turned.jpg").heatmap
    assert heat.shape == whyscan.read_image(tmp_path / "turned.jpg").size[::-1] == (603, 901)
    assert peak(heat) == pytest.approx((0.875, 0.125), abs=0.15)


def test_maps_change_when_the_labels_are_shuffled(spotter, siglip):
    shuffled = fitted(siglip, shuffle=True, head_weight=0)
    images = [marked(seed, red=(0.625, 0.375)) for seed in range(200, 206)]
    alike = [np.corrcoef([one.explain(image).heatmap.ravel() for one in (spotter, shuffled)])[0, 1] for image in images]
    assert np.mean(alike) < 0.7


def test_setting_a_finding_moves_the_score_by_exactly_its_term(run, spotter, tmp_path):
    spotter.save(tmp_path / "m")
    marked(100, red=(0.4, 0.6), green=(0.9, 0.1)).save(image := tmp_path / "image.png")
    found, without = (
        run("explain", tmp_path / "m", image, "--json", *more).json for more in ([], ["--set", "Green Spot=no"])
    )
    terms = [
        next(part["value"] for part in one["contributions"] if part["name"] == "green spot") for one in (found, without)
    ]
    sign = 1 if without["label"] == "sick" else -1
    assert terms[0] > 0 > sign * terms[1]
    assert found["score"] - sign * without["score"] == pytest.approx(terms[0] - sign * terms[1])
    assert without["before"] == {"label": "sick", "probability": pytest.approx(found["probability"])}
    sources = [{one["name"]: (one["source"]) for one in said["concepts"]} for said in (found, without)]
    assert sources == [{"haze": "unverified", "green spot": kind} for kind in ("taught", "annotated")]
    assert "green spot (present)" in found["text"]
    assert "haze" not in found["text"]
    for wrong, cause in (("mist=yes", "green spot"), ("haze=maybe", "CONCEPT=yes"), ("haze", "CONCEPT=yes")):
        run("explain", tmp_path / "m", image, "--set", wrong).refused(cause)
    run("explain", tmp_path / "m", image, "--set", "haze=yes", "--set", "Haze=no").refused("both")
    with pytest.raises(whyscan.WhyscanError, match="True or False"):
        spotter.explain(image, set={"haze": "no"})


def test_labels_come_back_as_they_were_given(siglip):
    images = [picture(colour, seed) for colour in ("red", "blue") for seed in range(4)]
    found = whyscan.Classifier("probe", backbone=str(siglip)).fit(images, [7] * 4 + [3] * 4).explain(images[0])
    assert (found.label, found.against) == (7, 3)
    assert '"verdict">7 ' in found._repr_html_()


def pictures_in(page):
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)', page)]


def test_a_page_has_case_numbers_and_only_the_picture_asked_about(run, data, siglip, tmp_path):
    for split in ("train", "test"):
        (data / split / "red").rename(data / split / "<u>red")
    data = data.rename(tmp_path / "Plantedname")
    run("train", data, "-o", tmp_path / "m", "--backbone", siglip, "--option", "head_weight=0")
    picture("red", 77).save(image := data / "asked.jpg", comment=b"Plantedname")
    said = run("explain", tmp_path / "m", image, "-o", tmp_path / "one.html", "--heatmap", tmp_path / "heat", "--json")
    run("explain", tmp_path / "m", image, "-o", tmp_path / "all.html", "--with-images")
    plain, full = ((tmp_path / f"{name}.html").read_text("utf-8") for name in ("one", "all"))
    for page in (plain, full, whyscan.load(tmp_path / "m").explain(image)._repr_html_()):
        assert not re.search("Plantedname|<u>|https?:|<script", page)
        assert not [one for one in pictures_in(page) if "comment" in one.info or one.getexif()]
    assert (len(pictures_in(plain)), len(pictures_in(full))) == (3, 3 + len(said.json["cases"]))
    assert pictures_in(plain)[-1].size == (32, 32)
    assert np.load(tmp_path / "heat").shape == (40, 48)
    key = list(csv.DictReader((tmp_path / "one.key.csv").open(encoding="utf-8")))
    assert [(row["case"], row["path"]) for row in key] == [(str(c["number"]), c["path"]) for c in said.json["cases"]]
    assert all(f"case {row['case']}<" in plain and "Plantedname" in row["path"] for row in key)

    shutil.rmtree(data / "train")
    run("explain", tmp_path / "m", image, "-o", tmp_path / "all.html", "--with-images", "--force")
    assert len(pictures_in((tmp_path / "all.html").read_text("utf-8"))) == 3


def test_a_similar_volume_is_shown_by_the_slice_that_was_trained_on(siglip, tmp_path):
    for number in range(6):
        write_series(tmp_path / str(number), [scan([number, layer]).astype("i2") for layer in range(3)])
    folders = [tmp_path / str(number) for number in range(6)]
    model = whyscan.Classifier(backbone=str(siglip), options={"head_weight": 0}).fit(folders, [0, 1] * 3, range(6))
    found = model.explain(folders[2])
    assert found.as_json()["slice"] == 2
    found.save(tmp_path / "page.html", with_images=True)
    assert len(pictures_in((tmp_path / "page.html").read_text("utf-8"))) == 3 + len(found.cases) > 3


def test_bad_calls_are_refused_and_nothing_is_lost(run, model, answerer, data, tmp_path):
    image = data / "test" / "red" / "0.png"
    run("explain", model, image, "Is it red?").refused("classifier")
    run("explain", answerer, image).refused("needs a question")
    run("explain", model, tmp_path / "none.png").refused("does not exist")
    run("explain", model, image, "--heatmap", image, "--force").refused("input")
    run("explain", model, image, "--with-images").refused("-o")
    (tmp_path / "page.key.csv").write_text("mine")
    run("explain", model, image, "-o", tmp_path / "page.html").refused("page.key.csv")
    (empty := tmp_path / "empty.png").write_bytes(b"")
    ran = run("explain", model, empty, "--json")
    assert (ran.status, ran.json["status"]) == (1, "unreadable")


@pytest.mark.parametrize(
    "options", [["--option", "head_weight=0"], ["--option", "head_weight=0.4"], ["--method", "lapa"]]
)
def test_an_answer_adds_up_to_what_ask_says(run, questions, small, tmp_path, options):
    run("train", questions, "-o", tmp_path / "m", *small, *options)
    asking = tmp_path / "m", questions.parent / "pictures-1" / "green" / "0.png", "What colour is it?", "--json"
    reply, found = run("ask", *asking).json, run("explain", *asking, "-o", tmp_path / "page.html").json
    rival = next(other for other in reply["alternatives"] if other["answer"] == found["against"])
    assert {case["question"] for case in found["cases"]} <= {"What colour is it?"}
    parts = {part["kind"]: part["value"] for part in found["contributions"]}
    assert (found["label"], found["status"]) == (reply["answer"], reply["status"])
    assert found["score"] == pytest.approx(np.log(reply["probability"] / rival["probability"]), abs=1e-4)
    assert found["base"] + sum(part["value"] for part in found["contributions"]) == pytest.approx(found["score"])
    has_network = "head_weight=0" not in options
    assert (abs(parts["appearance"]) > 1e-6, len(found["nodes"]), "case" in parts) == (
        has_network,
        5 * has_network,
        "lapa" not in options,
    )
    assert [word["word"] for word in found["words"]] == ["What", "colour", "is", "it?"]
    assert "Which fruit" not in (tmp_path / "page.html").read_text("utf-8")


def test_an_unfamiliar_question_has_no_parts_and_its_page_no_answer(answerer, questions):
    found = whyscan.load(answerer).explain(questions.parent / "pictures-1" / "green" / "0.png", "Is it 7 or 9?")
    assert (found.status, found.score, found.cases, found.heatmap.any()) == ("unfamiliar", 0, [], False)
    assert "No verdict" in found._repr_html_()
