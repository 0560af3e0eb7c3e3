import csv
import json
import pickle

import numpy as np
import pytest
from dicoms import write_series
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny import scan, write_table

import whyscan
from whyscan.api.annotating import annotate
from whyscan.data.records import Case
from whyscan.data.ticks import UnclearCellError, read_column
from whyscan.images.reading import AS_SAVED
from whyscan.images.series import gather

QUICK = {"head_weight": 0, "views": 1}


@pytest.fixture
def tinted(tmp_path):
    """Red and blue pictures, of which half in each class have a green tint. Each path with whether it has."""
    truth = {}
    for seed, (split, images) in enumerate((("train", 12), ("test", 4))):
        for colour in ("red", "blue"):
            (folder := tmp_path / "data" / split / colour).mkdir(parents=True)
            for number in range(images):
                shade = np.array([200 * (colour == "red"), 150 * (number % 2), 200 * (colour == "blue")])
                drawn = scan([seed, len(colour), number])[..., None] // 5 + shade
                Image.fromarray(drawn.astype(np.uint8)).save(folder / f"{number}.png")
                truth[folder / f"{number}.png"] = bool(number % 2)
    return truth


@pytest.fixture
def train(run, tmp_path, siglip):
    options = [word for name, value in QUICK.items() for word in ("--option", f"{name}={value}")]
    return lambda *more, data=tmp_path / "data": run(
        "train", data, "-o", tmp_path / "m", "--force", "--backbone", siglip, *options, *more
    )


def sheet(tmp_path, tinted, test=lambda has: has):
    rows = [
        (
            path.relative_to(tmp_path / "data"),
            ["no", "Yes"][test(has) if "test" in path.parts[-3] else has],
            "red" in path.parts[-2],
        )
        for path, has in tinted.items()
    ]
    return write_table(tmp_path / "ticks.csv", [("File", "green tint", "=redness"), *rows])


def test_a_taught_finding_is_stated_and_one_that_copies_the_class_is_not(run, train, tinted, tmp_path):
    trained = train("--annotations", sheet(tmp_path, tinted))
    assert "Not stated as findings: =redness. The ticks may teach the class" in trained.out
    card = (tmp_path / "m" / "README.md").read_text()
    assert "| green tint | taught | 1.00 | 12 yes, 12 no |" in card
    assert "| =redness | unverified | 1.00 |" in card
    said = run("predict", tmp_path / "m", tmp_path / "data" / "test", "--json", "-o", tmp_path / "out.csv").json
    truth = [tinted[tmp_path / record["path"]] for record in said]
    assert [record["concepts"][0]["present"] for record in said] == truth
    assert [concept["source"] for concept in said[0]["concepts"]] == ["taught", "unverified"]
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert [row["has(green tint)"] == "yes" for row in rows] == truth
    assert "redness" not in str(rows) + run("predict", tmp_path / "m", tmp_path / "data" / "test").out


def test_ticks_of_test_images_teach_nothing_and_are_scored_apart(run, train, tinted, tmp_path):
    train("--annotations", sheet(tmp_path, tinted))
    honest = (tmp_path / "m" / "weights.safetensors").read_bytes()
    train("--annotations", wrong := sheet(tmp_path, tinted, test=lambda has: not has))
    assert (tmp_path / "m" / "weights.safetensors").read_bytes() == honest
    plain = run("evaluate", tmp_path / "m", tmp_path / "data", "--json").json
    options = ["--annotations", wrong, "--json", "--report", tmp_path / "r.html"]
    aided = run("evaluate", tmp_path / "m", tmp_path / "data", *options).json
    assert aided | {"annotated": None} == plain
    assert aided["annotated"]["concepts"][0] == {
        "name": "green tint",
        "n": 8,
        "accuracy": 0,
        "majority_accuracy": 0.5,
        "auroc": 0,
    }
    assert "Against the ticks" in (tmp_path / "r.html").read_text()


def test_a_tick_given_at_prediction_is_annotated_and_takes_the_detectors_place(run, train, tinted, tmp_path):
    train("--annotations", sheet(tmp_path, tinted))
    images = [tmp_path / "data" / "test" / "red" / name for name in ("empty.png", "0.png", "2.png")]
    images[0].touch()
    given = write_table(tmp_path / "new.csv", [("image", "Green_Tint", "=redness"), (images[1], "x", "no")])
    plain = run("predict", tmp_path / "m", *images, "--json").json
    _, first, second = run("predict", tmp_path / "m", *images, "--json", "--annotations", given).json
    assert [(one["source"], one["present"]) for one in first["concepts"]] == [("annotated", True), ("annotated", False)]
    assert first["probabilities"]["red"] < plain[1]["probabilities"]["red"]
    assert second == plain[2]


def test_scores_of_an_outside_model_are_learnt_and_stay_unverified(run, train, tinted, tmp_path):
    rows = [(path, "0,91" if has else "0,07") for path, has in tinted.items()]
    scores = write_table(tmp_path / "scores.csv", [("image", "tint"), *rows])
    assert "another model's scores" in train("--annotations", scores).out
    for more in ([], ["--annotations", scores]):
        said = run("predict", tmp_path / "m", tmp_path / "data" / "test", "--json", *more).json
        found = [(record["concepts"][0]["source"], record["concepts"][0]["present"]) for record in said]
        assert found == [("unverified", tinted[tmp_path / record["path"]]) for record in said]


def test_categories_mean_the_same_at_prediction(run, train, tinted, tmp_path):
    rows = [
        (path, "absent" if not has else "Thick" if "red" in path.parts[-2] else "thin") for path, has in tinted.items()
    ]
    train("--annotations", write_table(tmp_path / "a.csv", [("image", "tint"), *rows]))
    image = next(iter(tinted))

    def predict(cell):
        given = write_table(tmp_path / "b.csv", [("image", "tint"), (image, cell)])
        return run("predict", tmp_path / "m", image, "--json", "--annotations", given)

    for cell, expected in (("THIN", [False, True]), ("absent", [False, False])):
        found = [(one["name"], one["present"]) for one in predict(cell).json[0]["concepts"]]
        assert found == list(zip(["thick tint", "thin tint"], expected, strict=True))
    predict("thinn").refused("Row 2", "thinn", "thick tint, thin tint")


def test_no_finding_is_stated_for_an_image_unlike_those_that_were_ticked(run, train, tinted, tmp_path):
    train("--annotations", sheet(tmp_path, tinted))
    Image.new("RGB", (64, 64), (255, 255, 0)).save(strange := tmp_path / "strange.png")
    said = run("predict", tmp_path / "m", strange, list(tinted)[-1], "--json")
    assert [record["concepts"][0]["source"] for record in said.json] == ["unverified", "taught"]
    assert "withheld for 1 image" in said.err


def test_the_patients_of_the_annotations_count_and_their_absence_is_said(train, tinted, tmp_path):
    assert "Patients are unknown, so each ticked image" in train("--annotations", sheet(tmp_path, tinted)).out
    rows = [(path, f"{path.parts[-3:-1]}{has}", has, "M") for path, has in tinted.items()] + [("Total", "", 16, "")]
    trained = train(
        "--annotations", write_table(tmp_path / "a.csv", [("image", "Patient ID", "tint", "PatientSex"), *rows])
    )
    assert "Not stated as findings: tint. Too few ticks" in trained.out
    assert "not read as concepts: PatientSex." in trained.err


def test_of_a_series_only_the_tick_of_the_slice_that_is_read_counts(tmp_path):
    write_series(tmp_path / "ct", np.stack([scan(n).astype(int) for n in range(5)]))
    (found,) = gather(sorted((tmp_path / "ct").iterdir())).scans
    rows = [(file, number == 2) for number, file in enumerate(found.source.files)]
    for ticks, reading, expected in (
        (rows, AS_SAVED, True),
        (rows, AS_SAVED.but(None, 1, None), False),
        ([("ct", 1)], AS_SAVED, True),
    ):
        table = write_table(tmp_path / "a.csv", [("file", "tint"), *ticks])
        assert annotate([Case(found.source, "")], table, reading)[0][0].concepts == {"tint": expected}


def test_a_label_tables_own_columns_teach_too(train, tinted, tmp_path):
    rows = [[path, path.parts[-2], path.parts[-3], int(has), int(has)] for path, has in tinted.items()]
    rows[0][3] = "?"
    said = train(data=write_table(tmp_path / "t.csv", [("image", "label", "split", "tint", "male"), *rows])).out
    assert [line.split()[:2] for line in said.splitlines() if "yes," in line] == [["tint", "taught"]]


def test_ticks_that_reach_no_training_image_are_refused(train, tinted, tmp_path):
    only_test = write_table(tmp_path / "a.csv", [("image", "tint"), (list(tinted)[-1], "yes")])
    train("--annotations", only_test).refused("none of the images that are trained on")
    train("--annotations", only_test, "--predictions", only_test).refused("input")


def test_a_modality_brings_concepts_unless_others_are_given(train, tinted, tmp_path):
    def names(*more):
        assert train("--modality", "brain MR", *more).status == 0
        return [concept["name"] for concept in json.loads((tmp_path / "m" / "model.json").read_text())["concepts"]]

    assert names()[:3] == ["edema", "calcifications", "infiltration"]
    assert "| dural tail (model-labelled) | unverified |" in (tmp_path / "m" / "README.md").read_text()
    assert names("--annotations", sheet(tmp_path, tinted)) == ["green tint", "=redness"]
    assert names("--option", "knowledge=no") == []


def test_python_takes_a_file_or_a_dict_for_each_image(tinted, siglip, tmp_path):
    paths = list(tinted)[:24]
    labels, ticks = [path.parent.name for path in paths], [{"green tint": tinted[path]} for path in paths]
    rows = [(path, tinted[path]) for path in paths]
    settings = {"backbone": str(siglip), "options": QUICK}
    filed = whyscan.Classifier(annotations=write_table(tmp_path / "a.csv", [("path", "green tint"), *rows]), **settings)
    direct = whyscan.Classifier(**settings).fit(paths, labels, annotations=ticks)
    direct.save(tmp_path / "m")
    found = direct.predict_concepts(list(tinted)[24:])
    assert [one["present"] for (one,) in found] == list(tinted.values())[24:]
    for other in (filed.fit(paths, labels), whyscan.load(tmp_path / "m"), pickle.loads(pickle.dumps(direct))):
        assert other.predict_concepts(list(tinted)[24:]) == found
        np.testing.assert_array_equal(other.predict_proba(paths), direct.predict_proba(paths))
    with pytest.raises(whyscan.WhyscanError, match="a dict for each image"):
        direct.fit(paths, labels, annotations=ticks[1:])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("Yes|NO||n/a|?|1.0|0|TRUE", {"c": [True, False, None, None, None, True, False, True]}),
        ("+|-", {"c": [True, False]}),
        ("x|-|", {"c": [True, None, None]}),
        (
            "regular|absent|Regular|wavy|",
            {"regular c": [True, False, True, False, None], "wavy c": [False, False, False, True, None]},
        ),
        ("0|1|2|0", {"c 1": [False, True, False, False], "c 2": [False, False, True, False]}),
        ("0.9|0.2|1|0.5", {"c": [True, False, True, None]}),
        ("-2.5|0.2|3e-1", {"c": [False, True, True]}),
        ("Seen|not seen|Checked|Unchecked|not assessed|no c|C.", {"c": [True, False, True, False, None, False, True]}),
        ("left c|no c|left c|no data", {"left c": [True, False, True, None]}),
        ("0.0|1.0|2.0", {"c 1": [False, True, False], "c 2": [False, False, True]}),
        ("63|63|63|71", {}),
        ("12.5|3.1", {}),
        ("hard to read|ask Sam|", {}),
    ],
)
def test_a_column_is_ticks_categories_scores_or_something_else(cells, expected):
    assert {one.name: one.values for one in read_column("c", cells.split("|"))} == expected


@pytest.mark.parametrize(
    "cells", ["yes|no|yse|no", "1|0|-1", "1|-1|-1", "0|1|9|0|1", "0|1|0.5", "x|✓|x", "0.3|0.4|high"]
)
def test_an_ambiguous_cell_is_refused(cells):
    with pytest.raises(UnclearCellError):
        read_column("c", cells.split("|"))


@given(
    st.lists(st.sampled_from([True, False, None]), min_size=1),
    st.sampled_from(["yes/no", "1/0", "Y/N", "present/absent"]),
)
def test_any_ticks_come_back_as_written(ticks, words):
    cells = ["" if tick is None else words.split("/")[not tick] for tick in ticks]
    assert [one.values for one in read_column("c", cells)] == [ticks] * any(cells)


def test_rows_find_their_images_as_people_name_them_and_never_by_a_guess(tinted, tmp_path, caplog):
    (single := tmp_path / "data" / "train" / "red" / "Only.png").touch()
    cases = [Case(path, "") for path in (single, *tinted)]

    def ticked(*names, cells=("yes", "yes")):
        table = write_table(tmp_path / "a.csv", [("Scan", "tint"), *zip(names, cells, strict=False)])
        return [case.source for case in annotate(cases, table, AS_SAVED, tmp_path / "data")[0] if case.concepts]

    for name in (single, "data/train/red/Only.png", r"train\RED\only.png", "red/Only", "only"):
        assert ticked(name) == [single]
    assert ticked(single, "gone.png") == [single]
    assert "found no image: gone.png" in caplog.text
    for names, message in (
        (["red/1.png"], "could be any of"),
        (["only", "gone"], "Few rows"),
        (["only", single], "contradicts"),
    ):
        with pytest.raises(whyscan.WhyscanError, match=message):
            ticked(*names, cells=("yes", "no"))
