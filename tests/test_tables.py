import csv
import io
import json
import re
from pathlib import Path

import openpyxl
import pytest
from dicoms import put
from hypothesis import given
from hypothesis import strategies as st
from tiny import picture

from whyscan import WhyscanError
from whyscan.data.layouts import read_dataset
from whyscan.data.records import Layout

HEADER = ["file", "label", "split", "patient", "effusion"]
ROWS = [
    ["img/a.png", "None", "train", "007", "yes"],
    ["img/b.png", "NA", "train", "7", "0"],
    ["img/c é.png", "007", "train", "007", ""],
    ["img/d.png", "œdème, NOS", "train", "8", "no"],
    ["img/e.png", "None", "test", "9", "1"],
    ["img/f.png", "NA", "train", "9", "1"],
]
CLEAN = [
    ("a.png", "None", "train", "007", {"effusion": True}),
    ("b.png", "NA", "train", "7", {"effusion": False}),
    ("c é.png", "007", "train", "007", {}),
    ("d.png", "œdème, NOS", "train", "8", {"effusion": False}),
    ("e.png", "None", "test", "9", {"effusion": True}),
    ("f.png", "NA", "train", "9", {"effusion": True}),
]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "img").mkdir()
    for number, row in enumerate(ROWS):
        picture("red", number).save(tmp_path / row[0])
    return tmp_path


def text(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def read(place, **layout):
    cases = read_dataset(place, Layout(**layout)).cases
    assert all(case.source.is_file() for case in cases)
    return [(case.source.name, case.label, case.split, case.patient, case.concepts) for case in cases]


@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Labels"]], [["Audit, 2024", "", "", "", ""], []], [["Patient", "list"], ["", ""]]]),
    header=st.sampled_from([HEADER[:4], [" File Name ", "DIAGNOSIS", "Set", "Patient_ID"]]),
    gaps=st.sampled_from([[], [[]], [[""] * 5]]),
    padding=st.sampled_from(["", " ", "\xa0"]),
    path=st.sampled_from([str, str.upper, lambda path: path.replace("/", "\\"), lambda path: path[4:-4]]),
)
def test_a_table_saved_in_any_usual_way_gives_the_clean_result(
    root, encoding, delimiter, ending, quoting, title, header, gaps, padding, path
):
    rows = [[path(row[0]), *(f"{padding}{cell}{padding}" for cell in row[1:])] for row in ROWS]
    lines = [*title, [*header, "effusion"], *rows[:2], *gaps, *rows[2:], *gaps]
    put(root / "t.csv", text(lines, delimiter=delimiter, lineterminator=ending, quoting=quoting).encode(encoding))
    assert read(root / "t.csv") == CLEAN


def test_json_lines_absolute_paths_and_a_table_elsewhere(root):
    lines = [json.dumps(dict(zip(HEADER, [str(root / row[0]), *row[1:]], strict=True))) for row in ROWS]
    assert read(put(root / "else" / "t.jsonl", "\n".join(lines).encode())) == CLEAN
    assert read(root, labels=put(root / "else" / "t.csv", text([HEADER, *ROWS]).encode())) == CLEAN


def test_a_folder_without_classes_is_read_by_its_table_but_never_by_predictions(root):
    put(root / "out.csv", b"path,status,label,probability\nimg/a.png,ok,x,0.9\n")
    assert {case[1] for case in read(root)} == {"img"}
    put(root / "labels.csv", text([HEADER, *ROWS]).encode())
    assert read(root) == CLEAN


def test_a_workbook_is_read_as_it_is_shown(root):
    book = workbook(root / "t.xlsx", notes=[["Read me"]], labels=[["Audit"], [], HEADER, *ROWS])
    sheet = book["labels"]
    sheet["D4"], sheet["D5"], sheet["D7"], sheet["E4"] = 7, 7, 8.0, True
    sheet["D4"].number_format = "000"
    sheet.merge_cells("C4:C7")
    sheet["Z1048576"].number_format = "0"
    book.save(root / "t.xlsx")
    assert read(root / "t.xlsx") == CLEAN


def test_two_sheets_of_labels_need_a_choice(root):
    workbook(root / "t.xlsx", first=[HEADER, *ROWS[:2]], second=[HEADER, *ROWS])
    with pytest.raises(WhyscanError, match="--sheet from: first, second"):
        read(root / "t.xlsx")
    assert read(root / "t.xlsx", sheet="Second") == CLEAN


def test_columns_that_are_not_obvious_are_listed_and_can_be_chosen(root):
    table = put(root / "t.csv", text([["Bild", "Befund", "split", "Wer", "effusion"], *ROWS]).encode())
    with pytest.raises(WhyscanError, match="--image-column from: Bild, Befund, split, Wer"):
        read(table)
    assert read(table, image_column="bild", label_column="Befund", group="Wer") == CLEAN


def test_empty_labels_and_repeated_rows_are_left_out_and_named(root):
    table = put(root / "t.csv", text([HEADER, *ROWS[:3], ROWS[0], ["img/d.png", "#N/A", "train"]]).encode())
    assert [(Path(item.what).name, item.reason) for item in read_dataset(table).left_out] == [
        ("row 5", "it repeats an earlier row"),
        ("d.png", "its label is empty"),
        ("e.png", "no row names it"),
        ("f.png", "no row names it"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"file,label\n", "no rows"),
        (b'file,label\nimg/a.png,"effusion; nodule"', "Row 2 .* An image has one label"),
        (b"file;label\nimg/a.png;x\nimg/b.png;y\nimg/d.png;x, y", "Row 4 .* several labels"),
        (b"file,label\nimg/a.png,x\nimg\\A.png,y", "Rows 2 and 3 .* x and y"),
        (b"file,label\nimg/a.png,x\nimg/b.png,x\nimg/d.png,carcinoma, NOS", "Row 4 .* more cells"),
        (b'file,label\nimg/a.png,"x\nimg/b.png,y\n', "row 2 that is not closed"),
        (b'file,label,note\nimg/a.png,x,"\nimg/b.png,y,\nimg/d.png,y,"\n', "row 2 that is not closed"),
        (b"file,label\nimg/a.png,x\nlabel,file\ny,img/b.png", "Row 3 .* second header"),
        (b"file,label\nimg/a.png,x\nimg/d.png,x\nfile,label,patient\nimg/b.png,y,1", "Row 4 .* second header"),
        (b"file,label\nimg/a.png,x\nimg/b.png,y\nimg/d.png,x and y", "several labels"),
        (b"file,label,diagnosis\nimg/a.png,x,y", "--label-column from: label, diagnosis"),
        (b"file,label,label\nimg/a.png,x,y", "more than one column called label"),
        (b"file,label,split\nimg/a.png,x,holdout", "Row 2 .* the split holdout"),
        (b"file,label\ngone/a.png,x", "such as gone/a.png"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        (b"PK\3\4 cut short", "Save it as xlsx"),
        ("file,label".encode("utf-16-le"), "CSV UTF-8"),
        (b'{"file": "img/a.png", "label": "x"}\n[1]', "Line 2"),
    ],
)
def test_an_ambiguous_or_broken_table_gets_a_message_with_the_cause(root, content, message):
    with pytest.raises(WhyscanError, match=message) as refusal:
        read(put(root / "t.csv", content))
    assert "t.csv" in str(refusal.value)


def test_splits_are_found_under_any_name_or_in_the_paths(root):
    table = put(
        root / "t.csv", b'file,label,Train/Test,note\nimg/a.png,x,Training,"two\nlines, here"\nimg/b.png,x,test,'
    )
    assert [case[2] for case in read(table)] == ["train", "test"]
    for split in ("train", "test"):
        put(root / split / "a.png", b"")
    assert [case[2] for case in read(put(table, b"file,label\ntrain/a.png,x\ntest\\a.png,x"))] == ["train", "test"]


def test_a_row_that_names_a_folder_leaves_its_masks_out(root):
    for name in ("1/x.png", "1/x_mask.png", "2/x.png", "2/x_gt.png", "2/masks/x.png", "3/x.png"):
        put(root / "cases" / name, b"")
    dataset = read_dataset(put(root / "t.csv", b"file,label\ncases/1,a\ncases/2,b"))
    assert [case.source for case in dataset.cases] == [root / "cases/1/x.png", root / "cases/2/x.png"]
    assert [item.reason for item in dataset.left_out] == ["a segmentation mask"] * 3 + ["no row names it"]


def test_a_name_that_fits_two_files_is_not_guessed(root):
    picture("red", 0).save(root / "img/a.jpg")
    with pytest.raises(WhyscanError, match=r"a\.jpg, a\.png"):
        read(put(root / "t.csv", b"file,label\nimg/a,x"))


def test_a_missing_file_is_reported_and_does_not_cost_the_rest(run, root):
    checked = run("check", put(root / "t.csv", text([HEADER, *ROWS, ["x" * 300, "NA", "train"]]).encode()), "--json")
    assert (checked.status, len(checked.json["unreadable"]), checked.json["kinds"]) == (1, 1, {"PNG": 6})


def test_the_manifest_gives_back_the_same_cases(run, root):
    rows = [*ROWS[:5], ["img/f.png", "+ve", *ROWS[5][2:]]]
    table = put(root / "t.csv", text([HEADER, *rows]).encode())
    run("check", table, "--manifest", root / "out" / "m.csv")
    assert "'+ve" in (root / "out" / "m.csv").read_text("utf-8")
    assert read(root / "out" / "m.csv") == read(table)
    run("check", table, "--manifest", table, "--force").refused("contains the input")


def recipe(name, folder, monkeypatch):
    """Runs a recipe as the manual prints it."""
    manual = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text("utf-8")
    monkeypatch.chdir(folder)
    exec(re.search(rf"## {name}\n.*?```python\n(.*?)```", manual, re.S)[1], {})
    return read(folder / "labels.csv")


def test_the_aircraft_recipe(tmp_path, monkeypatch):
    for number, split in enumerate(["train", "val", "test"]):
        put(tmp_path / f"images/00{number}.jpg", b"")
        put(tmp_path / f"images_variant_{split}.txt", f"00{number} Cessna 172\n".encode())
    assert [case[:3] for case in recipe("FGVC-Aircraft", tmp_path, monkeypatch)] == [
        ("000.jpg", "Cessna 172", "train"),
        ("001.jpg", "Cessna 172", "val"),
        ("002.jpg", "Cessna 172", "test"),
    ]


def test_the_derm7pt_recipe(tmp_path, monkeypatch):
    signs = ["pigment_network", "streaks", "pigmentation", "regression_structures", "dots_and_globules"]
    signs += ["blue_whitish_veil", "vascular_structures"]
    rows = [[f"FCl/{n}.jpg", "x", score, "absent", "irregular", *["absent"] * 5] for n, score in enumerate([0, 1, 4])]
    put(tmp_path / "meta/meta.csv", text([["derm", "diagnosis", "seven_point_score", *signs], *rows]).encode())
    for number, split in enumerate(["test", "train", "valid"]):
        put(tmp_path / f"images/FCL/{number}.jpg", b"")
        put(tmp_path / f"meta/{split}_indexes.csv", f"indexes\n{number}\n".encode())
    assert sorted(recipe("Derm7pt", tmp_path, monkeypatch)) == [
        (f"{number}.jpg", label, split, None, {"irregular streaks": True})
        for number, (label, split) in enumerate([("benign", "test"), ("suspicious", "train"), ("suspicious", "val")])
    ]


def test_the_open_i_recipe(tmp_path, monkeypatch):
    problems = ["normal", "Opacity;Spine", "Cardiomegaly", "Cardiomegaly;Opacity", "Nodule", "normal"]
    reports = [[n, "", found] for n, found in enumerate(problems)]
    views = [[n, f"{n}{view}.png", view] for n in range(6) for view in ("Frontal", "Lateral")]
    put(tmp_path / "indiana_reports.csv", text([["uid", "MeSH", "Problems"], *reports]).encode())
    put(tmp_path / "indiana_projections.csv", text([["uid", "filename", "projection"], *views]).encode())
    for _, name, _ in views:
        put(tmp_path / "images/images_normalized" / name, b"")
    assert [(case[0], case[1], case[3]) for case in recipe("Open-i", tmp_path, monkeypatch)] == [
        ("0Frontal.png", "normal", "0"),
        ("1Frontal.png", "opacity", "1"),
        ("2Frontal.png", "cardiomegaly", "2"),
        ("5Frontal.png", "normal", "5"),
    ]
