import json
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import picture, write_classes

from whyscan import WhyscanError
from whyscan.data.groups import join
from whyscan.data.layouts import read_dataset
from whyscan.data.records import Case, Layout
from whyscan.data.sampling import sample


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture("red", len(name)).save(root / name, "PNG")


def found(root):
    return Counter((case.split, case.label) for case in read_dataset(root).cases)


def test_split_folders_go_by_any_usual_name_and_classes_by_name(tmp_path):
    put(tmp_path, "Training/Cat/1.png", "Training/dog/deep/2.png", "VALID/dog/3.png", "Testing/cat /4.png")
    assert found(tmp_path) == {("train", "Cat"): 1, ("train", "dog"): 1, ("val", "dog"): 1, ("test", "Cat"): 1}


def test_splits_with_longer_names_are_not_classes(tmp_path):
    put(tmp_path, "train_set/a/1.png", "train_set/b/2.png", "seg_test/a/3.png", "ValidationSet/b/4.png")
    assert found(tmp_path) == {("train", "a"): 1, ("train", "b"): 1, ("test", "a"): 1, ("val", "b"): 1}


def test_folders_inside_class_folders_are_patients_if_each_class_has_three(tmp_path):
    put(tmp_path, *(f"{label}/{label}{number}/{image}.png" for label in "ab" for number in range(3) for image in "12"))
    dataset = read_dataset(tmp_path)
    assert Counter(Counter(case.patient for case in dataset.cases).values()) == {2: 6}
    assert dataset.grouped_by(dataset.cases) == "folder and copies"
    shutil.rmtree(tmp_path / "a" / "a0")
    assert {case.patient for case in read_dataset(tmp_path).cases} == {None}
    assert len({case.patient for case in read_dataset(tmp_path, Layout(group="folder")).cases}) == 5


def test_a_class_may_be_called_like_a_split(tmp_path):
    put(tmp_path, "valid/1.png", "invalid/2.png")
    assert found(tmp_path) == {("train", "valid"): 1, ("train", "invalid"): 1}


def test_litter_is_skipped_and_all_else_that_is_left_out_is_named(tmp_path):
    put(tmp_path, "a/1.png", "a/IM0001", "a/._1.png", "__MACOSX/a/1.png", "a/.ipynb_checkpoints/1.png", "loose.png")
    put(tmp_path, "a/1_mask.png", "a/1_mask_1.png", "b/with_mask_1.png")
    (tmp_path / "a" / "notes.txt").write_text("hello")
    dataset = read_dataset(tmp_path)
    assert [case.source.name for case in dataset.cases] == ["1.png", "IM0001", "with_mask_1.png"]
    assert {item.what.name: item.reason for item in dataset.left_out} == {
        "notes.txt": "not an image",
        "loose.png": "in no class folder",
        "1_mask.png": "a segmentation mask",
        "1_mask_1.png": "a segmentation mask",
    }


def test_linked_folders_are_followed_but_not_in_a_circle(tmp_path):
    write_classes(tmp_path / "store", {"red": 2})
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "red").symlink_to(tmp_path / "store" / "red")
    (tmp_path / "store" / "red" / "back").symlink_to(tmp_path / "data")
    assert found(tmp_path / "data") == {("train", "red"): 2}


def test_a_coop_split_file_finds_its_image_folder(tmp_path):
    put(tmp_path, "jpg/x/1.jpg", "jpg/x/2.jpg", "jpg/y/3.jpg", "jpg/y/unlisted.jpg")
    rows = {"train": [["x/1.jpg", 0, "rose"], ["y\\3.jpg", 1, "iris"]], "val": [], "test": [["x/2.jpg", 0, "rose"]]}
    (tmp_path / "split_zhou_Flowers.json").write_text(json.dumps(rows))
    assert found(tmp_path) == {("train", "rose"): 1, ("train", "iris"): 1, ("test", "rose"): 1}
    assert all(case.source.is_file() for case in read_dataset(tmp_path).cases)


@pytest.mark.parametrize("text", ["", "[]", '{"train": [["a.jpg"]]}', '{"train": []}', '{"train": [["a", 0, "b"]]}'])
def test_a_broken_coop_file_is_named(tmp_path, text):
    (tmp_path / "split_zhou_X.json").write_text(text)
    with pytest.raises(WhyscanError, match="split_zhou_X"):
        read_dataset(tmp_path)


@given(st.lists(st.integers(3, 30), min_size=2, max_size=4), st.integers(0, 1000))
def test_a_sample_has_the_size_asked_for_and_is_part_of_a_larger_one(sizes, seed):
    cases = [Case(f"{label}/{number}", str(label)) for label, size in enumerate(sizes) for number in range(size)]
    two, three = (sample(cases, shots, None, seed) for shots in (2, 3))
    assert set(Counter(case.label for case in two).values()) == {2}
    assert set(two) < set(three)
    tenth = Counter(case.label for case in sample(cases, None, 0.1, seed))
    assert list(tenth.values()) == [max(1, round(size * 0.1)) for size in sizes]


def test_seeds_draw_different_samples():
    cases = [Case(str(number), str(number % 2)) for number in range(100)]
    assert sample(cases, 4, None, 0) == sample(cases, 4, None, 0) != sample(cases, 4, None, 1)


def test_groups_follow_chains_of_patients_and_copies():
    groups = join(["ann", "ann", "bob", None, None], ["x", "y", "y", "z", "w"])
    assert groups[0] == groups[1] == groups[2]
    assert len(set(groups)) == 3
