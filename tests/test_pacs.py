"""A PACS export with a sheet of labels."""

import csv
import json
import shutil
from collections import Counter

import nibabel
import numpy as np
import pytest
from dicoms import NAME, dicom, put, write_export, write_series
from tiny import scan

import whyscan


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("pacs"))


@pytest.fixture
def train(run, siglip, tmp_path):
    def train(*arguments):
        quick = ["--backbone", siglip, "--option", "steps=10", "--option", "views=2"]
        return run("train", *arguments, "-o", tmp_path / "model", *quick)

    return train


def described(model):
    return json.loads((model / "model.json").read_text("utf-8"))


def test_forty_patients_train_as_forty_cases_and_no_identifier_is_saved(run, train, export, tmp_path, cache):
    data = [export[0], "--labels", export[1], "--match", "Hospital no=PatientID"]
    trained = train(*data, "--report", tmp_path / "train.html", "--with-images")
    assert "Cross-validated on 40 images (grouped by patient and copies)" in trained.out
    assert "all get the window 40,400" in trained.err
    said = described(tmp_path / "model")
    assert (said["training"]["images"], said["training"]["groups"]) == ([20, 20], 40)
    assert said["reading"]["window"] == [40, 400]
    assert said["held_out"][0]["accuracy"] >= 0.9
    run("evaluate", tmp_path / "model", *data, "--report", tmp_path / "evaluate.html")
    saved = [
        path
        for folder in (tmp_path, cache)
        for path in folder.rglob("*")
        if path.is_file() and ".key" not in path.suffixes
    ]
    for identifier in (NAME, "007712", "ACC12"):
        assert not [path for path in saved if identifier.encode() in path.read_bytes().replace(bytes(tmp_path), b"")]

    [one] = run("predict", tmp_path / "model", export[0] / f"{NAME}_1", "--json").json
    assert (one["path"], one["label"]) == (str(export[0] / f"{NAME}_1/study/2"), "sick")
    assert (one["slice"], one["slices"]) == (3, 5)
    assert whyscan.load(tmp_path / "model").predict_proba([export[0] / f"{NAME}_1"]).max() == one["probability"]


@pytest.mark.parametrize("match", ["hospital no=PatientID", "Accession=AccessionNumber"])
def test_check_counts_what_is_no_scan(run, export, match):
    found = run("check", export[0], "--labels", export[1], "--match", match, "--json").json
    assert found["splits"] == {"train": {"sick": 20, "well": 20}}
    assert (found["kinds"], found["patients"]) == ({"CT DICOM series": 40}, 40)
    assert sorted(Counter(item["reason"] for item in found["left_out"]).items()) == [
        ("a DICOM object that is no scan, such as a report", 40),
        ("a dose screen", 40),
        ("a localizer", 80),
    ]


def test_what_does_not_match_is_listed_and_never_guessed(run, export, tmp_path):
    rows = ["007700,a", "007701,b", "007702,a", "007702,A", "7703,b", "007704,a", "007704,b", "007705,", "9999,a"]
    rows += ["007706,a", "007707,b"]
    sheet = put(tmp_path / "t.csv", "\n".join(["id,label", *rows]).encode())
    found = run("check", export[0], "--labels", sheet, "--match", "id=PatientID", "--json").json
    assert found["splits"] == {"train": {"a": 3, "b": 2}}
    reasons = {item.get("key"): item["reason"] for item in found["left_out"]}
    assert "leading zeros" in reasons["7703"]
    assert "leading zeros" in reasons["007703"]
    assert "disagree" in reasons["007704"]
    assert reasons["007705"] == "its label is empty"
    assert reasons["9999"] == "a row without images"
    assert reasons["007739"] == "no row has its PatientID"
    put(sheet, b"id,label\n7700,a\n7701,b")
    run("check", export[0], "--labels", sheet, "--match", "id=PatientID").refused("leading zeros", "7700", "007700")
    run("check", export[0], "--labels", sheet).refused("--match COLUMN=KEY", "id, label")
    run("check", export[0], "--labels", sheet, "--match", "id=PatientName").refused("AccessionNumber")


def test_folders_match_at_one_depth(run, tmp_path):
    for patient in "12345":
        put(tmp_path / "data" / "site" / patient / "2" / "image", dicom(scan(int(patient))))
    sheet = put(tmp_path / "t.csv", b"no,label\n1,a\n2,b\n3,a\n4,a\n5,b")
    found = run("check", tmp_path / "data", "--labels", sheet, "--match", "no=folder", "--json").json
    assert found["splits"] == {"train": {"a": 3, "b": 2}}


def test_patients_folders_are_not_classes(train, export, tmp_path):
    train(export[0]).refused("one patient", "--labels")
    for number in range(6):
        put(tmp_path / "photos" / f"Patient {number}" / "a.png", b"")
        put(tmp_path / "anonymous" / "abcdef"[number] / "a", dicom(scan(number), StudyInstanceUID=f"1.2.{number}"))
    for number in range(8):
        put(tmp_path / "names" / f"DOE_Jane{'abcdefgh'[number]}" / "a.png", b"")
        put(tmp_path / "numbers" / f"440123{number}" / "a.png", b"")
    for name in ("photos", "anonymous", "names", "numbers"):
        train(tmp_path / name).refused("one patient", "--labels")


@pytest.mark.parametrize("match", ["no=folder", "no=AccessionNumber"])
def test_the_scans_of_one_row_stay_together_in_an_anonymized_export(run, tmp_path, match):
    for number in range(12):
        put(
            tmp_path / f"data/{number // 3}/{number}",
            dicom(scan(number), PatientID="X", AccessionNumber=f"{number // 3}"),
        )
    put(tmp_path / "data/0/form", dicom(scan(99), ConversionType="SD", AccessionNumber="0"))
    sheet = put(tmp_path / "t.csv", b"no,label\n0,a\n1,b\n2,a\n3,b")
    found = run("check", tmp_path / "data", "--labels", sheet, "--match", match, "--json").json
    assert (found["splits"], found["groups"]) == ({"train": {"a": 6, "b": 6}}, 4)


def test_failed_downloads_with_dicom_names_stop_training(run, train, export, tmp_path):
    data = shutil.copytree(export[0], tmp_path / "data")
    bad = [put(data / "x" / name, content) for name, content in (("IM1", b""), ("1.2.840.5", b"<html>"))]
    put(data / "README", b"")
    train(data, "--labels", export[1], "--match", "Accession=AccessionNumber").refused("2 training images", *bad)


def test_a_flat_export_goes_through_its_manifest_with_each_header_read_a_few_times(run, tmp_path, monkeypatch):
    for number in range(12):
        slices, same = np.stack([scan([number, z]) * 1.0 for z in range(2)]), {"SeriesInstanceUID": "1.2.3"}
        write_series(tmp_path / "data", slices, prefix=f"{number}-", PatientID=str(number), **same)
    sheet = put(tmp_path / "t.csv", "".join(["id,label\n", *(f"{n},{'ab'[n % 2]}\n" for n in range(12))]).encode())
    run("check", tmp_path / "data", "--labels", sheet, "--match", "id=PatientID", "--manifest", tmp_path / "m.csv")
    reads, real = [], whyscan.images.series.read_header
    monkeypatch.setattr("whyscan.images.series.read_header", lambda path: (reads.append(path), real(path))[1])
    assert run("check", tmp_path / "m.csv", "--json").json["splits"] == {"train": {"a": 6, "b": 6}}
    assert len(reads) == 24


def test_a_partly_filled_patient_column_does_not_part_a_patient(run, tmp_path):
    for number, patient in enumerate("1122"):
        put(tmp_path / f"{number}.dcm", dicom(scan(number), PatientID=patient))
    sheet = put(tmp_path / "t.csv", b"file,label,patient\n0.dcm,a,Ann\n1.dcm,b,\n2.dcm,a,bob\n3.dcm,b,BOB")
    assert run("check", sheet, "--json").json["groups"] == 2


def test_a_manifest_of_an_unlabelled_export_can_be_filled_in_and_trained_on(run, train, export, tmp_path):
    manifest = tmp_path / "m.csv"
    assert run("check", export[0], "--manifest", manifest).status == 0
    rows = list(csv.DictReader(manifest.read_text().splitlines()))
    assert (len(rows), {row["label"] for row in rows}) == (40, {""})
    with manifest.open("w", newline="") as file:
        (table := csv.DictWriter(file, rows[0])).writeheader()
        table.writerows(row | {"label": ["well", "sick"][int(row["patient"]) % 2]} for row in rows[:12])
    train(manifest)
    assert sum(described(tmp_path / "model")["training"]["images"]) == 12


def test_the_model_keeps_its_series_slice_and_window(run, train, tmp_path):
    for number in range(8):
        folder = tmp_path / "data" / "ab"[number % 2] / str(number)
        for name in ("Arterial", "Venous"):
            slices = [scan([number, len(name), z]) * 1.0 for z in range(3)]
            write_series(folder, np.stack(slices), prefix=name, SeriesDescription=name, PatientID=str(number))
    train(tmp_path / "data", "--series", "portal").refused("'Arterial'", "'Venous'", "--series")
    train(tmp_path / "data", "--series", "venous", "--slice", 1, "--window", "brain")
    assert described(tmp_path / "model")["reading"] == {"series": "venous", "slice": 1, "window": [40, 80]}
    [usual] = run("predict", tmp_path / "model", folder, "--json").json
    assert usual["slice"] == 1
    picture = whyscan.read_image(folder, series="venous", slice=1, window="brain")
    assert whyscan.load(tmp_path / "model").predict_proba([picture]).max() == pytest.approx(usual["probability"])
    for option in (["--slice", 2], ["--window", "bone"]):
        [other] = run("predict", tmp_path / "model", folder, "--json", *option).json
        assert other["probability"] != usual["probability"]


def test_ct_in_nifti_gets_one_window_and_its_masks_are_left_out(run, tmp_path):
    for number in range(4):
        units = np.stack([scan(number).astype(np.int16) * (6 + 2 * (number == 3)) - 1000] * 3, axis=2)
        units[0, 0] = -3024 if number else -1024  # padding
        for name in (f"{number}_ct.nii", f"{number}_seg.nii"):
            put(tmp_path / "ab"[number % 2] / name, nibabel.Nifti1Image(units, np.eye(4)).to_bytes())
    found = run("check", tmp_path, "--json").json
    assert (found["kinds"], found["window"]) == ({"CT NIfTI": 4}, [-247, 1554])
    assert [item["reason"] for item in found["left_out"]] == ["a segmentation mask"] * 4


@pytest.mark.parametrize(("ids", "patients"), [("112233", 3), ("111111", None), ([""] * 6, None)])
def test_an_empty_or_constant_patient_id_is_unknown(run, siglip, tmp_path, ids, patients):
    paths = [put(tmp_path / "ab"[n % 2] / f"{n}.dcm", dicom(scan(n), PatientID=who)) for n, who in enumerate(ids)]
    found = run("check", tmp_path, "--json").json
    assert (found["patients"], found["groups"]) == (patients, patients or 6)
    assert ("patients are unknown" in found["grouped_by"]) == (patients is None)
    fitted = whyscan.Classifier("probe", backbone=siglip).fit(paths, list("ababab"))
    assert fitted.model_.description.training.groups == (patients or 6)


def test_a_damaged_slice_is_named_and_does_not_cost_its_series(run, export, tmp_path):
    series = shutil.copytree(export[0] / f"{NAME}_0/study/2", tmp_path / "a" / "series")
    put(tmp_path / "b" / "x.dcm", dicom(scan(0)))
    put(series / "IM9", (series / "IM0").read_bytes()[:300])
    found = run("check", tmp_path, "--json").json
    assert [item["path"] for item in found["unreadable"]] == [str(series / "IM9")]
    assert found["kinds"]["CT DICOM series"] == 1
